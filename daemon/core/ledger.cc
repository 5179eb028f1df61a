#include "daemon/core/ledger.h"

#include <algorithm>

namespace barlease::core {
namespace {

// Nothing announces that a window has closed, so a quarantine polls: soon at first, as most end at
// once, and then at intervals that grow with its age.
constexpr Duration kFirstPoll = std::chrono::milliseconds(2);
constexpr Duration kSlowestPoll = std::chrono::milliseconds(250);

// A poll can take tens of microseconds under the lock, so thousands must take turns with calls.
constexpr int kPollsPerRound = 8;

// A cut takes milliseconds, unless the holder stalls its VFIO container.
constexpr Duration kCutPatience = std::chrono::seconds(1);

Time First(const std::set<std::pair<Time, LeaseId>>& alarms) {
  return alarms.empty() ? kNever : alarms.begin()->first;
}

bool ByHolder(EndCause cause) {
  return cause == EndCause::kReleased || cause == EndCause::kAbandoned;
}

template <class Table, class Id, class Record>
void Collect(const Table& table, std::set<Id>& dirty, std::map<Id, std::optional<Record>>& out) {
  for (const Id id : dirty) {
    const auto found = table.find(id);
    out[id] = found == table.end() ? std::nullopt : std::optional<Record>(found->second);
  }
  dirty.clear();
}

}  // namespace

template <class Predicate>
void Ledger::ForgetWindows(Lease& lease, Predicate is_gone) {
  std::erase_if(lease.windows, [&](const WindowRecord& window) {
    if (!is_gone(window)) return false;
    if (!window.on_holders_word) --lease.target->watched_windows;
    lease.aperture_charges.erase(window.id);
    Touch(lease);
    return true;
  });
}

Buffer& Ledger::AddBuffer(BufferRecord record, DeviceEntry& device,
                          std::shared_ptr<Memory> memory) {
  Buffer& buffer = buffers[record.id];
  static_cast<BufferRecord&>(buffer) = std::move(record);
  buffer.device = &device;
  buffer.memory = std::move(memory);
  buffer.memory_charge = device.memory.Take(buffer.name.tenant, buffer.footprint);
  buffer.memory_charge.stored =
      shares.Force(Pool::kStoredDescriptors, buffer.name.tenant, device.DescriptorsToKeepAlive());
  buffer.record_charge = shares.Force(Pool::kRecords, buffer.name.tenant);
  buffer.count_charge = tenant_accounts[buffer.name.tenant].buffers.Take(1);
  if (!buffer.deleted) {
    buffers_by_name[buffer.name] = &buffer;
    if (buffer.session) sessions.at(*buffer.session).transients.insert(buffer.id);
  }
  Touch(buffer);
  return buffer;
}

void Ledger::DeleteBuffer(Buffer& buffer, EndCause cause, Duration grace) {
  // The end of a deleted buffer's last lease erases it, so the flag is read first and set last.
  const bool was_deleted = buffer.deleted;
  if (buffer.leases.size() != buffer.quarantines.size())
    InSlices(buffer.leases, [=, this](Lease& lease) { Revoke(lease, cause, grace); });
  if (was_deleted) return;
  buffer.deleted = true;
  buffers_by_name.erase(buffer.name);
  if (buffer.session) sessions.at(*buffer.session).transients.erase(buffer.id);
  stirred.insert(buffer.id);
  Touch(buffer);
  EraseIfSpent(buffer);
}

void Ledger::EraseIfSpent(Buffer& buffer) {
  if (!buffer.deleted || !buffer.leases.empty()) return;
  Touch(buffer);
  garbage.push_back(std::move(buffer.memory));
  buffers.erase(BufferId{buffer.id});
}

Session& Ledger::AddSession(SessionRecord record) {
  Session& session = sessions[record.id];
  static_cast<SessionRecord&>(session) = std::move(record);
  if (!session.closed) session.count_charge = uid_accounts[session.identity.uid].sessions.Take(1);
  session.record_charge = shares.Force(Pool::kRecords, session.tenant);
  sessions_by_process_.emplace(session.identity.process, session.id);
  Touch(session);
  return session;
}

void Ledger::CloseSession(Session& session, EndCause cause, Duration grace) {
  if (session.closed) return;
  InSlices(session.leases, [=, this](Lease& lease) { Revoke(lease, cause, grace); });
  ForEach(buffers, session.transients, [&](Buffer& buffer) {
    DeleteBuffer(buffer, EndCause::kBufferDeleted, policy.grace_period);
  });
  session.closed = true;
  session.count_charge = {};
  closed_sessions.insert(session.id);
  watchers.EndSession(session.id, cause == EndCause::kRightWithdrawn
                                      ? policy.Authenticate(session.AsCaller()).status()
                                      : absl::OkStatus());
  Touch(session);
  EraseIfSpent(session);
}

void Ledger::EraseIfSpent(Session& session) {
  if (!session.closed || !session.leases.empty()) return;
  Touch(session);
  sessions_by_process_.erase({session.identity.process, session.id});
  sessions.erase(SessionId{session.id});
}

void Ledger::EraseSpentSessions() {
  ForEach(sessions, [&](Session& session) { EraseIfSpent(session); });
}

void Ledger::ProcessExited(Process process) {
  std::vector<SessionId> ids;
  for (auto it = sessions_by_process_.lower_bound({process, SessionId{}});
       it != sessions_by_process_.end() && it->first == process; ++it) {
    ids.push_back(it->second);
  }
  ForEach(sessions, ids, [&](Session& session) {
    InSlices(session.leases, [this](Lease& lease) {
      ForgetWindows(lease, [](const WindowRecord& window) { return window.on_holders_word; });
      lease.gpu_view = false;
      lease.holder_gone = true;
      lease.next_look = now;
      Touch(lease);
      Finish(lease, EndCause::kHolderExited);
    });
  });
  ForEach(sessions, ids, [&](Session& session) {
    CloseSession(session, EndCause::kHolderExited, Duration::zero());
  });
}

Lease& Ledger::AddLease(LeaseRecord record) {
  Lease& lease = leases[record.id];
  static_cast<LeaseRecord&>(lease) = std::move(record);
  lease.holder = &sessions.at(lease.session);
  lease.target = &buffers.at(lease.buffer);
  lease.pages = lease.range.RoundedOut(page_size);
  lease.count_charge = tenant_accounts[lease.holder->tenant].leases.Take(1);

  lease.record_charge = shares.Force(Pool::kRecords, lease.holder->tenant);
  lease.holder->leases.insert(lease.id);
  if (!lease.request_id.empty())
    lease.holder->leases_by_request.emplace(lease.request_id, lease.id);
  lease.target->leases.insert(lease.id);
  lease.target->index.Insert(lease.pages, lease.access, lease.id);
  if (lease.resident_loop) lease.target->device->resident_loops.insert(lease.id);
  const bool quarantined = lease.state == LeaseState::kQuarantined;
  if (quarantined) lease.target->quarantines.insert(lease.id);
  SetAlarm(lease, quarantined ? now : lease.deadline);
  Touch(lease);
  return lease;
}

Lease& Ledger::Grant(Session& session, Buffer& buffer, Range range, const LeaseSpec& spec,
                     const std::string& request_id, Lease* heir_to) {
  Lease& lease = AddLease(
      {.id = LeaseId{++counters.lease},
       .fencing_number = ++counters.serial,
       .session = session.id,
       .buffer = buffer.id,
       .range = range,
       .access = spec.access,
       .since = now,
       .time_to_live = spec.time_to_live.value_or(Duration::zero()),
       .deadline = spec.time_to_live ? now + *spec.time_to_live : kNever,
       .request_id = request_id,
       .peer = spec.peer,
       .require_revocable = spec.require_revocable,
       .resident_loop = spec.resident_loop && buffer.device->identity.kind == DeviceKind::kCuda});
  if (heir_to != nullptr) {
    // The old holder's device may still run, and now it is the new holder's to stop.
    lease.device_may_run = true;

    if (heir_to->anchor) AddAnchor(lease, *heir_to->anchor, heir_to->pinned);
    if (heir_to->peer_view) {
      AddPeerView(lease, *heir_to->peer_view, heir_to->attached, heir_to->peer_anchor);
      DropPeerView(*heir_to);
    }
    Erase(*heir_to, EndCause::kTakenOver);
  }
  watchers.Publish(lease, now, /*own_change=*/true);
  return lease;
}

void Ledger::AddWindow(Lease& lease, WindowRecord window) {
  lease.aperture_charges[window.id] =
      lease.target->device->aperture.Take(lease.holder->tenant, window.aperture_bytes);
  lease.windows.push_back(window);
  if (!window.on_holders_word) ++lease.target->watched_windows;
  Touch(lease);
}

void Ledger::AddAnchor(Lease& lease, AnchorRecord record, std::shared_ptr<Anchor> anchor) {
  lease.aperture_charges[record.id] =
      lease.target->device->aperture.Take(lease.holder->tenant, record.aperture_bytes);
  lease.aperture_charges[record.id].stored =
      shares.Force(Pool::kStoredDescriptors, lease.holder->tenant,
                   lease.target->device->DescriptorsToKeepAlive());
  lease.aperture_charges[record.id].records = shares.Force(
      Pool::kRecords, lease.holder->tenant, record.extents.size() / limits::kExtentsPerRecord);
  lease.anchor = std::move(record);
  lease.pinned = std::move(anchor);
  Touch(lease);
}

void Ledger::AddPeerView(Lease& lease, PeerRecord record, std::shared_ptr<PeerView> view,
                         std::shared_ptr<Anchor> anchor) {
  lease.aperture_charges[record.id] =
      lease.target->device->aperture.Take(lease.holder->tenant, record.aperture_bytes);
  lease.aperture_charges[record.id].stored =
      shares.Force(Pool::kStoredDescriptors, lease.holder->tenant,
                   (record.anchored ? lease.target->device->DescriptorsToKeepAlive() : 0) +
                       (record.route == PeerRoute::kVfio ? 1 : 0));
  lease.aperture_charges[record.id].records = shares.Force(
      Pool::kRecords, lease.holder->tenant, record.extents.size() / limits::kExtentsPerRecord);
  lease.peer_view = std::move(record);
  lease.attached = std::move(view);
  lease.peer_anchor = std::move(anchor);
  Touch(lease);
}

void Ledger::DropPeerView(Lease& lease) {
  lease.aperture_charges.erase(lease.peer_view->id);
  lease.peer_view.reset();
  garbage.push_back(std::move(lease.attached));
  garbage.push_back(std::move(lease.peer_anchor));
  DropTicket(lease, TicketKind::kPeerAnchor);
  Touch(lease);
}

void Ledger::PruneWindows(Lease& lease) {
  // Looking at one window takes longer the more of them are watched, so it uses up more turns.
  const size_t turns = lease.target->watched_windows / (2 * limits::kWatchedWindowsPerHostBuffer);
  left_of_slice_ -= std::min(left_of_slice_, turns);
  ForgetWindows(lease, [&](const WindowRecord& window) {
    return !window.on_holders_word && !lease.target->memory->WindowOpen(window.id);
  });
}

void Ledger::ForgetPrivateWindows(Lease& lease, View view) {
  ForgetWindows(lease, [&](const WindowRecord& window) {
    return window.on_holders_word && window.view == view;
  });
}

void Ledger::Renew(Lease& lease) {
  if (lease.state != LeaseState::kActive || lease.time_to_live == Duration::zero()) return;
  // Not stored: a restart renews every lease.
  lease.deadline = now + lease.time_to_live;
  SetAlarm(lease, lease.deadline);
}

LeaseInfo Ledger::Revoke(Lease& lease, EndCause cause, Duration grace) {
  if (lease.state == LeaseState::kQuarantined) return lease.Describe(now);
  if (grace == Duration::zero()) return Finish(lease, cause);
  if (lease.state == LeaseState::kActive || now + grace < lease.deadline) {
    if (lease.state == LeaseState::kActive) SetState(lease, LeaseState::kRevoking, cause);
    lease.deadline = now + grace;
    SetAlarm(lease, lease.deadline);
    Touch(lease);
    watchers.Publish(lease, now, /*own_change=*/false);
  }
  return lease.Describe(now);
}

LeaseInfo Ledger::Finish(Lease& lease, EndCause cause) {
  // What began a lease's end stays its cause.
  if (lease.state != LeaseState::kActive) cause = lease.end_cause;
  PruneWindows(lease);
  OrderWhatIsDue(lease);
  if (!lease.cut_running && !lease.attaching) {
    lease.cut_overdue = kNever;
    if (lease.AwaitedProofs().empty()) return Erase(lease, cause);
  } else if (!lease.cutting()) {
    lease.cut_overdue = now + kCutPatience;
    const bool active = lease.state == LeaseState::kActive;
    if (active) SetState(lease, LeaseState::kRevoking, cause);
    if (lease.state == LeaseState::kRevoking) lease.deadline = now;
    if (active) watchers.Publish(lease, now, ByHolder(cause));
  }
  if (lease.cutting() && now < lease.cut_overdue) {
    SetAlarm(lease, lease.cut_overdue);
    return lease.Describe(now);
  }

  if (lease.state != LeaseState::kQuarantined) {
    SetState(lease, LeaseState::kQuarantined, cause);
    lease.target->quarantines.insert(lease.id);
    watchers.Publish(lease, now, ByHolder(cause));
  }
  // A request that waits to take it over may now be able to.
  if (lease.windows.empty()) stirred.insert(lease.buffer);
  const Time poll = now + std::clamp((now - lease.since) / 16, kFirstPoll, kSlowestPoll);
  if (lease.next_look <= now) lease.next_look = poll;
  SetAlarm(lease, !lease.windows.empty() ? poll : kNever);
  if (lease.PeerMayRun()) SetAlarm(lease, std::min(poll, lease.next_look));
  AnswerCutWaiters(lease);
  return lease.Describe(now);
}

LeaseInfo Ledger::Erase(Lease& lease, EndCause cause) {
  if (Session& session = *lease.holder; !lease.holder_gone && !session.closed) {
    while (session.end_causes.size() >= limits::kEndCausesPerSession)
      session.end_causes.erase(session.end_causes.begin());
    session.end_causes[lease.id] = lease.state == LeaseState::kActive ? cause : lease.end_cause;
    Touch(session);
  }
  SetState(lease, LeaseState::kEnded, cause);
  watchers.Publish(lease, now, ByHolder(cause));
  AnswerCutWaiters(lease);
  // Only an admin's clear leaves a peer view to here.
  if (lease.peer_view) cuts.push_back(CutOf(lease, /*with_peer_view=*/true));
  LeaseInfo info = lease.Describe(now);
  Remove(lease);
  return info;
}

void Ledger::Remove(Lease& lease) {
  Buffer& buffer = *lease.target;
  Session& session = *lease.holder;
  SetAlarm(lease, kNever);
  ForgetWindows(lease, [](const WindowRecord&) { return true; });
  buffer.index.Erase(lease.pages, lease.access, lease.id);
  buffer.leases.erase(lease.id);
  buffer.quarantines.erase(lease.id);
  buffer.device->resident_loops.erase(lease.id);
  session.leases.erase(lease.id);
  for (auto [it, end] = session.leases_by_request.equal_range(lease.request_id); it != end; ++it) {
    if (it->second == lease.id) {
      session.leases_by_request.erase(it);
      break;
    }
  }
  stirred.insert(buffer.id);
  if (lease.pinned) garbage.push_back(std::move(lease.pinned));
  leases.erase(LeaseId{lease.id});
  EraseIfSpent(buffer);
  EraseIfSpent(session);
}

void Ledger::SetState(Lease& lease, LeaseState state, EndCause cause) {
  const bool forced = cause >= EndCause::kExpired && cause <= EndCause::kDeviceFailed;
  if (forced && lease.state < LeaseState::kQuarantined && state >= LeaseState::kQuarantined) {
    observe(state == LeaseState::kEnded ? Span::kRevocationEnded : Span::kRevocationQuarantined,
            lease.state == LeaseState::kRevoking ? now - lease.since : Duration::zero());
  }
  lease.state = state;
  lease.end_cause = cause;
  lease.since = now;
  lease.deadline = kNever;
  for (size_t kind = 0; kind < kTicketKinds; ++kind)
    DropTicket(lease, static_cast<TicketKind>(kind));
  Touch(lease);
}

Ticket Ledger::IssueTicket(Lease& lease, TicketKind kind) {
  DropTicket(lease, kind);
  const Ticket ticket{++counters.serial};
  tickets[ticket] = {lease.id, kind};
  lease.tickets.at(Raw(kind)) = ticket;
  return ticket;
}

void Ledger::DropTicket(Lease& lease, TicketKind kind) {
  tickets.erase(std::exchange(lease.tickets.at(Raw(kind)), Ticket{}));
}

void Ledger::SetAlarm(Lease& lease, Time time) {
  deadlines_.erase({lease.alarm, lease.id});
  polls_.erase({lease.alarm, lease.id});
  lease.alarm = time;
  if (time == kNever) return;
  (lease.state == LeaseState::kQuarantined ? polls_ : deadlines_).emplace(time, lease.id);
}

void Ledger::InSlices(const std::set<LeaseId>& ids, std::function<void(Lease&)> visit) {
  Chore chore{{ids.begin(), ids.end()}, std::move(visit)};
  if (!DoSliceOf(chore)) backlog_.push_back(std::move(chore));
}

void Ledger::Recheck(const Buffer& buffer, std::function<void(Lease&)> visit) {
  Chore chore{.leases = {buffer.leases.begin(), buffer.leases.end()},
              .visit = std::move(visit),
              .rechecks = buffer.id};
  const auto earlier = std::ranges::find(backlog_, chore.rechecks, &Chore::rechecks);
  if (earlier != backlog_.end()) {
    // It goes on from where that one stood, so that every lease gets its turn.
    std::ranges::rotate(chore.leases,
                        std::ranges::lower_bound(chore.leases, earlier->leases.front()));
    backlog_.erase(earlier);
  }
  if (!DoSliceOf(chore)) backlog_.push_back(std::move(chore));
}

void Ledger::AfterSlices(std::function<void()> work) {
  backlog_.push_back({.afterwards = std::move(work)});
}

bool Ledger::DoSliceOf(Chore& chore) {
  while (!chore.leases.empty()) {
    if (!TakeTurn()) return false;
    const auto found = leases.find(chore.leases.front());
    chore.leases.pop_front();
    if (found != leases.end()) chore.visit(found->second);
  }
  if (chore.afterwards) outbox.push_back(std::move(chore.afterwards));
  return true;
}

bool Ledger::TakeTurn() {
  if (left_of_slice_ == 0) return false;
  --left_of_slice_;
  return true;
}

Time Ledger::NextAlarm() const {
  const Time due = std::min(First(deadlines_), std::max(First(polls_), next_poll_round_));
  return std::max(backlog_.empty() ? due : now, rest_until_);
}

void Ledger::RunAlarms() {
  if (now < rest_until_) return;
  while (!backlog_.empty() && DoSliceOf(backlog_.front())) backlog_.pop_front();
  // The backlog, the deadlines and the polls each get a slice, so that none starves the others.
  left_of_slice_ = limits::kLeasesPerSlice;
  while (First(deadlines_) <= now && TakeTurn()) {
    Lease& lease = leases.at(deadlines_.begin()->second);
    if (lease.state == LeaseState::kActive) {
      Revoke(lease, EndCause::kExpired, policy.grace_period);
    } else {
      Settle(lease);
    }
  }
  if (now < next_poll_round_ || now < First(polls_)) return;
  next_poll_round_ = now + kFirstPoll;
  left_of_slice_ = limits::kLeasesPerSlice;
  for (int i = 0; i < kPollsPerRound && First(polls_) <= now && TakeTurn(); ++i) {
    Settle(leases.at(polls_.begin()->second));
  }
}

std::optional<Changes> Ledger::TakeChanges() {
  // The next broker's clock goes on from the stored time, and with it each lease's age.
  const bool time_is_old = !leases.empty() && now - stored_at_ >= std::chrono::seconds(10);
  if (!std::exchange(dirty_devices_, false) && dirty_buffers_.empty() && dirty_sessions_.empty() &&
      dirty_leases_.empty() && !time_is_old) {
    return std::nullopt;
  }
  stored_at_ = now;
  Changes changes{.now = now, .counters = counters, .drained = drained};
  Collect(buffers, dirty_buffers_, changes.buffers);
  Collect(sessions, dirty_sessions_, changes.sessions);
  Collect(leases, dirty_leases_, changes.leases);
  return changes;
}

}  // namespace barlease::core
