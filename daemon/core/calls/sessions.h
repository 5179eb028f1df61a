// Sessions, and the watches through which callers hear of changes.

#pragma once

#include "daemon/core/broker.h"

namespace barlease::core {

absl::StatusOr<SessionInfo> OpenSession(Broker& broker, const Caller& caller);
absl::StatusOr<SessionInfo> GetSession(Broker& broker, const Identity& identity, SessionId id);
absl::Status CloseSession(Broker& broker, const Caller& caller, SessionId id);
// Calls `done`, without the lock, once no lease of the session waits for a cut.
void AfterCuts(Broker& broker, SessionId id, const std::function<void()>& done);
void ProcessExited(Broker& broker, Process process);

absl::Status Watch(Broker& broker, const Caller& caller, WatchScope scope,
                   std::shared_ptr<Watcher> watcher);
// Events that were already queued still reach the watcher.
void Unwatch(Broker& broker, WatchScope scope, const Watcher& watcher);

}  // namespace barlease::core
