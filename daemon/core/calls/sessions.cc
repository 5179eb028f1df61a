#include <ranges>

#include "daemon/core/calls.h"

#include "daemon/core/limits.h"
#include "daemon/core/lookup.h"
#include "daemon/core/teardown.h"

namespace barlease::core {

absl::StatusOr<SessionRecord> OpenSession(Broker& broker, const Caller& caller) {
  const Transaction tx(broker);
  ASSIGN_OR_RETURN(const Tenant* tenant, tx->ledger.policy.Authenticate(caller));
  if (caller.identity.process.pid == 0) {
    return Error(Reason::kRightMissing,
                 "the broker cannot see the calling process, and so would miss its exit; run the "
                 "broker in the host's PID namespace");
  }
  if (tx->ledger.uid_accounts[caller.identity.uid].sessions.used() >= limits::kSessionsPerUid) {
    return Error(Reason::kLimitExceeded, "uid %d has %d sessions, the most allowed; close some",
                 caller.identity.uid, limits::kSessionsPerUid);
  }
  // It takes a session to free anything, so an admin gets one for as long as it can be stored.
  if (tenant->admin || caller.identity.uid == 0) {
    RETURN_IF_ERROR(tx->world.journal.CheckRoomForAdmin());
  } else {
    RETURN_IF_ERROR(tx->ledger.shares.Take(Pool::kRecords, {tenant->name}).status());
    RETURN_IF_ERROR(tx->world.journal.CheckRoom());
  }
  const SessionId id{++tx->ledger.counters.serial};
  return *tx->ledger.AddSession({.id = id, .identity = caller.identity, .tenant = tenant->name});
}

absl::StatusOr<SessionRecord> GetSession(Broker& broker, const Identity& identity, SessionId id) {
  const Locked tx(broker);
  ASSIGN_OR_RETURN(const Session& session, FindSession(tx->ledger, {identity, ""}, id));
  return *session;
}

absl::Status CloseSession(Broker& broker, const Caller& caller, SessionId id) {
  const Transaction tx(broker);
  ASSIGN_OR_RETURN(Session & session, FindSession(tx->ledger, caller, id));
  EndSession(*tx, session, EndCause::kSessionClosed, Duration::zero());
  return absl::OkStatus();
}

void AfterCuts(Broker& broker, SessionId id, const std::function<void()>& done) {
  if (const Locked tx(broker); const Session* session = FindRow(tx->ledger.sessions, id)) {
    const auto ask_again = [=, &broker] { AfterCuts(broker, id, done); };
    // Slices end the leases from the first, so a lease that still waits is found soonest at the
    // end.
    for (const LeaseId each : std::views::reverse(session->leases)) {
      Lease& lease = tx->ledger.leases.at(each);
      if (lease.Doomed()) return tx->schedule.AfterSlices(ask_again);
      if (!AwaitsCut(lease->phase)) continue;
      lease.cut_waiters.emplace_back([ask_again](const LeaseInfo& /*lease*/) { ask_again(); });
      return;
    }
  }
  done();
}

void ProcessExited(Broker& broker, Process process) {
  const Transaction tx(broker);
  EndProcess(*tx, process);
}

absl::Status Watch(Broker& broker, const Caller& caller, WatchScope scope,
                   std::shared_ptr<Watcher> watcher) {
  const Transaction tx(broker);
  WatchStart start;
  if (scope.session) {
    RETURN_IF_ERROR(CheckNotShutOut(tx->ledger, caller, *scope.session));
    ASSIGN_OR_RETURN(const Session& session, FindSession(tx->ledger, caller, *scope.session));
    start.end_causes = session->end_causes;
    start.last_lease = LeaseId{tx->ledger.counters.lease};
    for (const LeaseId id : session.leases) {
      const Lease& lease = tx->ledger.leases.at(id);
      if (lease.state() == LeaseState::kActive) {
        start.active.push_back(id);
      } else {
        start.ending.push_back(lease.Describe(tx->now()));
      }
    }
  } else {
    RETURN_IF_ERROR(tx->ledger.policy.Authenticate(caller).status());
  }
  return tx->watchers.Add(caller, scope, std::move(watcher), std::move(start));
}

void Unwatch(Broker& broker, WatchScope scope, const Watcher& watcher) {
  const Transaction tx(broker);
  tx->watchers.Remove(scope, watcher);
}

}  // namespace barlease::core
