// Who is told of which change. Calls to watchers are queued, and made once the lock is let go.

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "daemon/core/entries.h"

namespace barlease::core {

// Work that must not run under the core's lock, in order.
using Outbox = std::vector<std::function<void()>>;

class Watchers {
 public:
  Watchers(const Policy& policy, Outbox& outbox) : policy_(policy), outbox_(outbox) {}

  absl::Status Add(const Caller& caller, WatchScope scope, std::shared_ptr<Watcher> watcher,
                   WatchStart start);
  void Remove(WatchScope scope, const Watcher& watcher);
  void EndSession(SessionId session, const absl::Status& status);
  // Ends the watches of callers that the policy no longer lets in.
  void EndUnauthorized();

  // `own_change`: the holder asked for it, and has the reply.
  void Publish(const Lease& lease, Time now, bool own_change);
  void Publish(const DeviceEntry& device);
  // Every event since the last call.
  std::vector<Event> TakeEvents() { return std::exchange(events_, {}); }

 private:
  struct Entry {
    Caller caller;
    bool own_changes = false;
    std::shared_ptr<Watcher> watcher;
  };
  // Watches with no session stand under this key.
  static constexpr SessionId kEverything{};

  void Send(Event event, std::vector<std::shared_ptr<Watcher>> audience);

  const Policy& policy_;
  Outbox& outbox_;
  std::vector<Event> events_;
  std::multimap<SessionId, Entry> entries_;
};

}  // namespace barlease::core
