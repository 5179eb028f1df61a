// Who is told of which change. Calls to watchers are queued, and made once the lock is let go.

#pragma once

#include <map>
#include <memory>
#include <vector>

#include "daemon/core/effects.h"
#include "daemon/core/lease.h"

namespace barlease::core {

class Watchers {
 public:
  Watchers(const Policy& policy, Effects& effects) : policy_(policy), effects_(effects) {}

  absl::Status Add(const Caller& caller, WatchScope scope, std::shared_ptr<Watcher> watcher,
                   WatchStart start);
  void Remove(WatchScope scope, const Watcher& watcher);
  void EndSession(SessionId session, const absl::Status& status);
  // Ends the watches of callers that the policy no longer lets in.
  void EndUnauthorized();

  // `own_change` means that the holder asked for the change, and so has it in the reply.
  void Publish(const Lease& lease, Time now, bool own_change);
  void Publish(const DeviceEntry& device);

 private:
  struct Entry {
    Caller caller;
    bool own_changes = false;
    std::shared_ptr<Watcher> watcher;
  };
  using Entries = std::multimap<SessionId, Entry>;
  using Audience = std::vector<std::shared_ptr<Watcher>>;
  // Watches with no session stand under this key.
  static constexpr SessionId kEverything{};

  Entries::iterator End(Entries::iterator it, const absl::Status& status);
  // Tells `audience`, and each watcher with no session who may see `subject`.
  template <class Subject>
  void Send(const Subject& subject, Event event, Audience audience);

  const Policy& policy_;
  Effects& effects_;
  Entries entries_;
};

}  // namespace barlease::core
