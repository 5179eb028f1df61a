#include "daemon/core/watchers.h"

#include <algorithm>
#include <utility>

#include "daemon/core/limits.h"

namespace barlease::core {

absl::Status Watchers::Add(const Caller& caller, WatchScope scope, std::shared_ptr<Watcher> watcher,
                           WatchStart start) {
  const SessionId key = scope.session.value_or(kEverything);
  const size_t limit = scope.session ? limits::kWatchesPerSession : limits::kWatchesPerUid;
  const auto [first, end] = entries_.equal_range(key);
  const auto of_uid = [&](auto& row) {
    return row.second.caller.identity.uid == caller.identity.uid;
  };
  if (std::cmp_greater_equal(std::count_if(first, end, of_uid), limit)) {
    return Error(Reason::kLimitExceeded, "this %s has %d watches, the most allowed; cancel one",
                 scope.session ? "session" : "uid", limit);
  }
  effects_.outbox.emplace_back([watcher, start = std::move(start)] { watcher->OnStart(start); });
  entries_.emplace(key, Entry{caller, scope.own_changes, std::move(watcher)});
  return absl::OkStatus();
}

void Watchers::Remove(WatchScope scope, const Watcher& watcher) {
  const auto [first, end] = entries_.equal_range(scope.session.value_or(kEverything));
  const auto found =
      std::find_if(first, end, [&](auto& row) { return row.second.watcher.get() == &watcher; });
  if (found != end) entries_.erase(found);
}

Watchers::Entries::iterator Watchers::End(Entries::iterator it, const absl::Status& status) {
  effects_.outbox.emplace_back([watcher = it->second.watcher, status] { watcher->OnEnd(status); });
  return entries_.erase(it);
}

void Watchers::EndSession(SessionId session, const absl::Status& status) {
  for (auto [it, end] = entries_.equal_range(session); it != end;) it = End(it, status);
}

void Watchers::EndUnauthorized() {
  for (auto [it, end] = entries_.equal_range(kEverything); it != end;) {
    const absl::Status status = policy_.Authenticate(it->second.caller).status();
    it = status.ok() ? std::next(it) : End(it, status);
  }
}

template <class Subject>
void Watchers::Send(const Subject& subject, Event event, Audience audience) {
  for (auto [it, end] = entries_.equal_range(kEverything); it != end; ++it) {
    const auto tenant = policy_.Authenticate(it->second.caller);
    if (tenant.ok() && subject.VisibleTo(**tenant)) audience.push_back(it->second.watcher);
  }
  if (!audience.empty()) {
    effects_.outbox.emplace_back([event, audience = std::move(audience)] {
      for (const auto& watcher : audience) watcher->OnEvent(event);
    });
  }
  effects_.events.push_back(std::move(event));
}

void Watchers::Publish(const Lease& lease, Time now, bool own_change) {
  Audience audience;
  for (auto [it, end] = entries_.equal_range(lease->session); it != end; ++it) {
    if (!own_change || it->second.own_changes) audience.push_back(it->second.watcher);
  }
  Send(lease, lease.Describe(now), std::move(audience));
}

void Watchers::Publish(const DeviceEntry& device) { Send(device, device.Describe(), {}); }

}  // namespace barlease::core
