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
  if (std::cmp_greater_equal(std::count_if(first, end,
                                           [&](const auto& entry) {
                                             return entry.second.caller.identity.uid ==
                                                    caller.identity.uid;
                                           }),
                             limit)) {
    return Error(Reason::kLimitExceeded, "this %s has %d watches, the most allowed; cancel one",
                 scope.session ? "session" : "uid", limit);
  }
  effects_.outbox.emplace_back([watcher, start = std::move(start)] { watcher->OnStart(start); });
  entries_.emplace(key, Entry{caller, scope.own_changes, std::move(watcher)});
  return absl::OkStatus();
}

void Watchers::Remove(WatchScope scope, const Watcher& watcher) {
  for (auto [it, end] = entries_.equal_range(scope.session.value_or(kEverything)); it != end;
       ++it) {
    if (it->second.watcher.get() == &watcher) {
      entries_.erase(it);
      return;
    }
  }
}

void Watchers::EndSession(SessionId session, const absl::Status& status) {
  for (auto [it, end] = entries_.equal_range(session); it != end; it = entries_.erase(it)) {
    effects_.outbox.emplace_back(
        [watcher = it->second.watcher, status] { watcher->OnEnd(status); });
  }
}

void Watchers::EndUnauthorized() {
  for (auto [it, end] = entries_.equal_range(kEverything); it != end;) {
    const absl::Status status = policy_.Authenticate(it->second.caller).status();
    if (status.ok()) {
      ++it;
    } else {
      effects_.outbox.emplace_back(
          [watcher = it->second.watcher, status] { watcher->OnEnd(status); });
      it = entries_.erase(it);
    }
  }
}

void Watchers::Publish(const Lease& lease, Time now, bool own_change) {
  std::vector<std::shared_ptr<Watcher>> audience;
  for (auto [it, end] = entries_.equal_range(lease->session); it != end; ++it) {
    if (!own_change || it->second.own_changes) audience.push_back(it->second.watcher);
  }
  for (auto [it, end] = entries_.equal_range(kEverything); it != end; ++it) {
    const auto tenant = policy_.Authenticate(it->second.caller);
    if (tenant.ok() && lease.VisibleTo(**tenant)) audience.push_back(it->second.watcher);
  }
  Send(lease.Describe(now), std::move(audience));
}

void Watchers::Publish(const DeviceEntry& device) {
  std::vector<std::shared_ptr<Watcher>> audience;
  for (auto [it, end] = entries_.equal_range(kEverything); it != end; ++it) {
    const auto tenant = policy_.Authenticate(it->second.caller);
    if (tenant.ok() && device.VisibleTo(**tenant)) audience.push_back(it->second.watcher);
  }
  Send(device.Describe(), std::move(audience));
}

void Watchers::Send(Event event, std::vector<std::shared_ptr<Watcher>> audience) {
  if (!audience.empty()) {
    effects_.outbox.emplace_back([event, audience = std::move(audience)] {
      for (const auto& watcher : audience) watcher->OnEvent(event);
    });
  }
  effects_.events.push_back(std::move(event));
}

}  // namespace barlease::core
