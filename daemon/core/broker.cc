// Transactions, sessions and watches, and taking up an earlier broker's state.

#include "daemon/core/broker.h"

#include <algorithm>

#include "daemon/core/limits.h"
#include "daemon/core/lookup.h"

namespace barlease::core {
namespace {

// After a restart no deadline comes before the holders have had this long to find the broker.
constexpr Duration kTimeToReconnect = std::chrono::seconds(1);

}  // namespace

Broker::Transaction::Transaction(Broker& broker)
    : broker_(broker), lock_(broker.mutex_, std::defer_lock) {
  Begin();
}

Broker::Transaction::~Transaction() { End(); }

void Broker::Transaction::Begin() {
  lock_.lock();
  broker_.ledger_.BeginTransaction(broker_.clock_.Now());
}

void Broker::Transaction::End() {
  Ledger& ledger = broker_.ledger_;
  broker_.admission_.Serve();
  broker_.StopIdleDevices();
  broker_.StartCuts();
  if (const std::optional<Changes> changes = ledger.TakeChanges())
    broker_.journal_.Append(*changes);
  for (const Event& event : ledger.watchers.TakeEvents()) broker_.audit_(event);
  if (rest_after) ledger.Rest(broker_.clock_.Now());
  const Time wake_at = std::min(ledger.NextAlarm(), broker_.admission_.NextDeadline());
  if (std::exchange(broker_.wake_at_, wake_at) != wake_at) broker_.clock_.WakeAt(wake_at);

  std::vector<std::shared_ptr<void>> garbage = std::exchange(ledger.garbage, {});
  // One thread at a time runs the outbox, which keeps its order, also when its work calls back.
  const bool runner = !ledger.outbox.empty() && !broker_.running_outbox_;
  if (runner) broker_.running_outbox_ = true;
  lock_.unlock();
  garbage.clear();
  while (runner) {
    lock_.lock();
    const Outbox batch = std::exchange(ledger.outbox, {});
    broker_.running_outbox_ = !batch.empty();
    lock_.unlock();
    if (batch.empty()) break;
    for (const auto& work : batch) work();
  }
}

Broker::Broker(Environment environment)
    : clock_(environment.clock),
      journal_(environment.journal),
      peers_(environment.peers),
      in_background_(std::move(environment.in_background)),
      audit_(std::move(environment.audit)),
      warn_(std::move(environment.warn)),
      ledger_(environment.page_size) {
  ledger_.counters.serial = environment.serial_floor;
  ledger_.observe = std::move(environment.observe);
  for (std::shared_ptr<Device>& device : environment.devices) AddDevice(std::move(device));
}

void Broker::StartCuts() {
  for (Cut& ordered : std::exchange(ledger_.cuts, {})) {
    const std::string tenant = ordered.tenant;
    auto job = [this, cut = std::make_shared<Cut>(std::move(ordered))] {
      cut->Run(peers_);
      const Transaction transaction(*this);
      ledger_.CutDone(*cut);
      // Whoever hears that the lease has ended finds its memory free.
      ledger_.garbage.push_back(std::make_shared<Cut>(std::move(*cut)));
    };
    ledger_.outbox.emplace_back(
        [this, tenant, job = std::move(job)] { in_background_(job, tenant); });
  }
}

Restored Broker::Restore(const Changes& state) {
  const Transaction transaction(*this);
  const uint64_t serial_floor = ledger_.counters.serial;
  ledger_.counters = state.counters;
  ledger_.counters.serial = std::max(state.counters.serial, serial_floor);
  ledger_.drained = state.drained;

  Restored restored;
  Changes lost{.now = ledger_.now, .counters = ledger_.counters, .drained = ledger_.drained};
  for (const auto& [id, record] : state.sessions) {
    const Session& session = ledger_.AddSession(record.value());
    restored.processes[session.identity.process] = session.tenant;
  }
  for (const auto& [id, stored] : state.buffers) {
    const BufferRecord& record = stored.value();
    const auto device = std::find_if(ledger_.devices.begin(), ledger_.devices.end(),
                                     [&](const auto& d) { return d.key() == record.device_key; });
    std::shared_ptr<Memory> memory =
        device == ledger_.devices.end()
            ? nullptr
            : device->device->RestoreMemory(id, record.footprint, record.placement);
    if (memory) {
      ledger_.AddBuffer(record, *device, std::move(memory));
    } else {
      lost.buffers[id] = std::nullopt;
    }
  }
  std::vector<LeaseId> unanchored;
  for (const auto& [id, stored] : state.leases) {
    LeaseRecord record = stored.value();
    if (lost.buffers.contains(record.buffer)) {
      lost.leases[id] = std::nullopt;
      if (!record.holder_gone)
        ledger_.sessions.at(record.session).end_causes[id] = EndCause::kBrokerRestarted;
      restored.lost_addresses += record.AddressIsOut() ? 1 : 0;
      continue;
    }
    const std::vector<WindowRecord> windows = std::exchange(record.windows, {});
    const std::optional<AnchorRecord> anchor = std::exchange(record.anchor, std::nullopt);
    const std::optional<PeerRecord> peer_view = std::exchange(record.peer_view, std::nullopt);
    if (record.deadline != kNever) {
      const bool active = record.state == LeaseState::kActive;
      record.deadline = std::max(active ? ledger_.now + record.time_to_live : record.deadline,
                                 ledger_.now + kTimeToReconnect);
    }
    Lease& lease = ledger_.AddLease(std::move(record));
    for (const WindowRecord& window : windows) ledger_.AddWindow(lease, window);
    // The last broker died before this lease's slice came.
    if (lease.Doomed()) {
      ledger_.Revoke(lease,
                     lease.holder->closed ? EndCause::kSessionClosed : EndCause::kBufferDeleted,
                     kTimeToReconnect);
    }
    if (lease.attaching) AbandonAttaching(lease);
    if (peer_view && !RestorePeerView(lease, *peer_view)) unanchored.push_back(id);
    if (!anchor) continue;
    if (std::shared_ptr<Anchor> pinned = lease.target->memory->RestoreAnchor(anchor->id)) {
      ledger_.AddAnchor(lease, *anchor, std::move(pinned));
    } else {
      unanchored.push_back(id);
    }
  }
  // Their addresses can no longer be vouched for, and their holders must hear of that.
  ForEach(ledger_.leases, unanchored,
          [&](Lease& lease) { ledger_.Finish(lease, EndCause::kDeviceFailed); });
  ledger_.EraseSpentSessions();
  restored.lost_buffers = lost.buffers.size();
  restored.lost_leases = lost.leases.size();
  journal_.Append(lost);
  return restored;
}

void Broker::Tick() {
  Transaction transaction(*this);
  transaction.rest_after = true;
  // The clock's request has been used up.
  wake_at_ = kNever;
  ledger_.RunAlarms();
}

void Broker::ProcessExited(Process process) {
  const Transaction transaction(*this);
  ledger_.ProcessExited(process);
}

absl::StatusOr<Charge> Broker::AdmitConnection(const Identity& identity) {
  const Transaction transaction(*this);
  const absl::StatusOr<const Tenant*> found = ledger_.policy.Authenticate({identity, ""});
  // A stranger's calls each get the error that says so.
  if (!found.ok()) return Charge();
  const Tenant& tenant = **found;
  Charge charge = ledger_.tenant_accounts[tenant.name].connections.Take(1, tenant.max_connections);
  if (!charge) {
    return Error(Reason::kQuotaExceeded,
                 "tenant %s has all %d connections of its max_connections open; close one, or ask "
                 "an admin for more",
                 tenant.name, tenant.max_connections);
  }
  return charge;
}

std::vector<std::string> Broker::PayersOf(const Identity& identity) {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> payers;
  for (const Tenant& tenant : ledger_.policy.tenants) {
    if ((payers.empty() || tenant.admin) && tenant.Includes(identity))
      payers.push_back(tenant.name);
  }
  if (identity.uid == 0) payers.emplace_back(Shares::kRoot);
  if (payers.empty()) payers.emplace_back(Shares::kStrangers);
  return payers;
}

absl::Status Broker::CheckAdmin(const Caller& caller, const char* action) {
  const std::lock_guard lock(mutex_);
  return AuthenticateAdmin(caller, action).status();
}

absl::Status Broker::Authenticate(const Caller& caller) {
  const std::lock_guard lock(mutex_);
  return ledger_.policy.Authenticate(caller).status();
}

absl::StatusOr<const Tenant*> Broker::AuthenticateAdmin(const Caller& caller, const char* action) {
  ASSIGN_OR_RETURN(const Tenant* tenant, ledger_.policy.Authenticate(caller));
  if (tenant->admin) return tenant;
  for (const Tenant& other : ledger_.policy.tenants) {
    if (!other.admin || !other.Includes(caller.identity)) continue;
    return Error(
        Reason::kRightMissing,
        "only an admin may %s, and tenant %s is none; act as your tenant %s (`--tenant %s`)",
        action, tenant->name, other.name, other.name);
  }
  return Error(Reason::kRightMissing,
               "only an admin may %s, and tenant %s is none; act as a tenant with `admin = true`",
               action, tenant->name);
}

absl::StatusOr<SessionInfo> Broker::OpenSession(const Caller& caller) {
  const Transaction transaction(*this);
  ASSIGN_OR_RETURN(const Tenant* tenant, ledger_.policy.Authenticate(caller));
  if (caller.identity.process.pid == 0) {
    return Error(Reason::kRightMissing,
                 "the broker cannot see the calling process, and so would miss its exit; run the "
                 "broker in the host's PID namespace");
  }
  if (ledger_.uid_accounts[caller.identity.uid].sessions.used() >= limits::kSessionsPerUid) {
    return Error(Reason::kLimitExceeded, "uid %d has %d sessions, the most allowed; close some",
                 caller.identity.uid, limits::kSessionsPerUid);
  }
  // It takes a session to free anything, so an admin gets one for as long as it can be stored.
  if (tenant->admin || caller.identity.uid == 0) {
    RETURN_IF_ERROR(journal_.CheckRoomForAdmin());
  } else {
    RETURN_IF_ERROR(ledger_.shares.Take(Pool::kRecords, {tenant->name}).status());
    RETURN_IF_ERROR(journal_.CheckRoom());
  }
  const SessionId id{++ledger_.counters.serial};
  ledger_.AddSession({.id = id, .identity = caller.identity, .tenant = tenant->name});
  return SessionInfo{id, tenant->name};
}

absl::Status Broker::CloseSession(const Caller& caller, SessionId id) {
  const Transaction transaction(*this);
  ASSIGN_OR_RETURN(Session * session, FindSession(ledger_, caller, id));
  ledger_.CloseSession(*session, EndCause::kSessionClosed, Duration::zero());
  return absl::OkStatus();
}

void Broker::AfterCuts(SessionId id, const std::function<void()>& done) {
  if (const std::lock_guard lock(mutex_); ledger_.sessions.contains(id)) {
    // From the last, as slices go from the first.
    const std::set<LeaseId>& leases = ledger_.sessions.at(id).leases;
    for (auto it = leases.end(); it != leases.begin();) {
      Lease& lease = ledger_.leases.at(*--it);
      if (lease.Doomed()) return ledger_.AfterSlices([=, this] { AfterCuts(id, done); });
      if (!lease.cutting() || lease.cut_overdue <= ledger_.now) continue;
      lease.cut_waiters.emplace_back([=, this](const LeaseInfo&) { AfterCuts(id, done); });
      return;
    }
  }
  done();
}

absl::Status Broker::Watch(const Caller& caller, WatchScope scope,
                           std::shared_ptr<Watcher> watcher) {
  const Transaction transaction(*this);
  WatchStart start;
  if (scope.session) {
    RETURN_IF_ERROR(CheckNotShutOut(ledger_, caller, *scope.session));
    ASSIGN_OR_RETURN(const Session* session, FindSession(ledger_, caller, *scope.session));
    start.end_causes = session->end_causes;
    start.last_lease = LeaseId{ledger_.counters.lease};
    for (const LeaseId id : session->leases) {
      const Lease& lease = ledger_.leases.at(id);
      if (lease.state == LeaseState::kActive) {
        start.active.push_back(id);
      } else {
        start.ending.push_back(lease.Describe(ledger_.now));
      }
    }
  } else {
    RETURN_IF_ERROR(ledger_.policy.Authenticate(caller).status());
  }
  return ledger_.watchers.Add(caller, scope, std::move(watcher), std::move(start));
}

void Broker::Unwatch(WatchScope scope, const Watcher& watcher) {
  const Transaction transaction(*this);
  ledger_.watchers.Remove(scope, watcher);
}

}  // namespace barlease::core
