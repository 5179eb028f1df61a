#include "daemon/core/lifecycle.h"

#include <algorithm>

#include "daemon/core/limits.h"

namespace barlease::core {
namespace {

// A cut takes milliseconds, unless the holder stalls its VFIO container.
constexpr Duration kCutPatience = std::chrono::seconds(1);
// After a restart, no deadline comes before the holders have had this long to find the broker.
constexpr Duration kTimeToReconnect = std::chrono::seconds(1);

bool IsByHolder(EndCause cause) {
  return cause == EndCause::kReleased || cause == EndCause::kAbandoned;
}

// Whether the lease is taken from a holder that still wants it.
bool IsRevocation(EndCause cause) {
  using enum EndCause;
  return cause == kExpired || cause == kRevoked || cause == kRightWithdrawn ||
         cause == kBufferDeleted || cause == kDeviceDrained || cause == kDeviceFailed;
}

// A holder that has not let go still knows the addresses. It may be about to open its peer, or to
// open it again, so only the unbinding of the driver that it went through stops it.
bool ShowsPeerStopped(const JobOrder& order, Mastering mastering, const Dma& dma) {
  if (order.holder_gone) return StaysOff(mastering);
  return mastering == Mastering::kOffAndUnbound && dma->view && dma->view->has_driver;
}

}  // namespace

Lease& Lifecycle::Grant(Session& session, Buffer& buffer, Range range, const LeaseSpec& spec,
                        const std::string& request_id, Lease* predecessor) {
  LeaseRecord record{.id = LeaseId{++ledger_.counters.lease},
                     .fencing_number = ++ledger_.counters.serial,
                     .session = session->id,
                     .buffer = buffer->id,
                     .range = range,
                     .access = spec.access,
                     .terms = spec.terms,
                     .request_id = request_id,
                     .since = now()};
  record.terms.resident_loop &= buffer.device.identity.kind == DeviceKind::kCuda;
  if (spec.terms.time_to_live) record.deadline = now() + *spec.terms.time_to_live;
  DmaHandles handles;
  if (predecessor != nullptr) {
    record.dma = (*predecessor)->dma.ForSuccessor();
    handles = predecessor->handles();
    PeerViewGone(*predecessor);
  }
  Lease& lease = ledger_.AddLease(std::move(record), std::move(handles));
  if (predecessor != nullptr) Erase(*predecessor, EndCause::kTakenOver);
  Renew(lease);
  watchers_.Publish(lease, now(), /*own_change=*/true);
  return lease;
}

void Lifecycle::Resume(LeaseRecord record, DmaHandles handles) {
  const Time soonest = now() + kTimeToReconnect;
  if (record.phase == Phase::kGrace) record.deadline = std::max(record.deadline, soonest);
  if (record.phase == Phase::kQuarantined) record.deadline = kNever;
  Lease& lease = ledger_.AddLease(std::move(record), std::move(handles));
  if (lease->phase != Phase::kActive) {
    schedule_.SetAlarm(lease, lease->phase == Phase::kGrace ? lease->deadline : now());
  } else if (lease->terms.time_to_live) {
    schedule_.SetAlarm(lease, std::max(now() + *lease->terms.time_to_live, soonest));
  }
  // The last broker died before this lease's slice came.
  if (lease.Doomed()) {
    Revoke(lease, lease.holder->closed ? EndCause::kSessionClosed : EndCause::kBufferDeleted,
           kTimeToReconnect);
  }
}

void Lifecycle::Renew(Lease& lease) {
  // A restart renews every lease, so nothing is stored.
  if (lease->phase == Phase::kActive && lease->terms.time_to_live)
    schedule_.SetAlarm(lease, now() + *lease->terms.time_to_live);
}

void Lifecycle::Unmapped(Lease& lease, View view) {
  if (lease->windows.AwaitWord()) lease.Edit().windows.WordGiven(view);
  lease.ForgetWindows(
      [&](const WindowRecord& window) { return window.on_holders_word && window.view == view; });
}

void Lifecycle::PruneWindows(Lease& lease) {
  // Looking at one window takes longer the more of them are watched.
  schedule_.Spend(lease.target.watched_windows.used() / (2 * limits::kWatchedWindowsPerHostBuffer));
  lease.ForgetWindows([&](const WindowRecord& window) {
    return !window.on_holders_word && !window.awaits_word &&
           !lease.target.memory->WindowOpen(window.id);
  });
}

void Lifecycle::PeerViewGone(Lease& lease) {
  effects_.garbage.push_back(std::make_shared<DmaHandles>(lease.RemovePeerView()));
  ledger_.tickets.Drop(lease->id, AnchorOf::kPeerView);
}

LeaseInfo Lifecycle::Release(Lease& lease, bool on_purpose, KeptViews kept) {
  if (!kept.window) Unmapped(lease, View::kCpu);
  if (!kept.gpu_view) {
    Unmapped(lease, View::kGpu);
    lease.Edit().gpu.GivenBack();
  }
  if (on_purpose) lease.Edit().dma.ReleasedOnPurpose();
  lease.Edit().holder_gone = true;
  lease.jobs.HolderLeft();
  return Advance(lease, on_purpose ? EndCause::kReleased : EndCause::kAbandoned);
}

void Lifecycle::HolderExited(Lease& lease) {
  lease.ForgetWindows(&WindowRecord::on_holders_word);
  lease.Edit().windows.WordGiven(View::kCpu);
  lease.Edit().gpu.HolderExited();
  lease.Edit().holder_gone = true;
  lease.jobs.HolderLeft();
  Advance(lease, EndCause::kHolderExited);
}

LeaseInfo Lifecycle::Revoke(Lease& lease, EndCause cause, Duration grace) {
  if (lease.state() == LeaseState::kQuarantined) return lease.Describe(now());
  if (grace == Duration::zero()) return Advance(lease, cause);
  if (lease->phase == Phase::kActive) {
    Enter(lease, Phase::kGrace, cause, now() + grace);
  } else if (lease->phase == Phase::kGrace && now() + grace < lease->deadline) {
    Enter(lease, Phase::kGrace, lease->end_cause, now() + grace);
    watchers_.Publish(lease, now(), /*own_change=*/false);
  }
  return lease.Describe(now());
}

void Lifecycle::AlarmRang(Lease& lease) {
  if (lease->phase == Phase::kActive) {
    Revoke(lease, EndCause::kExpired, ledger_.policy.grace_period);
  } else {
    Advance(lease);
  }
}

void Lifecycle::JobDone(const JobOrder& order, JobOrder::Result result) {
  Lease* found = FindRow(ledger_.leases, order.lease);
  if (found == nullptr) return;
  Lease& lease = *found;
  lease.jobs.Finished(order.job);
  const bool stopped = lease->dma->may_run && ShowsPeerStopped(order, result.mastering, lease->dma);
  if (stopped) lease.Edit().dma.PeerSeenStopped();
  if (order.job != Job::kLook) lease.Edit().windows.CutFinished();
  if (order.view) {
    if (result.view_is_cut || lease->dma->released_on_purpose || !lease->dma->view->revocable()) {
      PeerViewGone(lease);
    } else {
      lease.Edit().dma.ViewOutlastedCut();
    }
  }
  if (order.job != Job::kLook || stopped) Advance(lease);
}

LeaseInfo Lifecycle::Advance(Lease& lease, EndCause cause) {
  if (lease->phase != Phase::kActive) cause = lease->end_cause;
  PruneWindows(lease);
  const Step step = NextStep(lease.SituationAt(now()));
  if (step.phase == Phase::kEnded) return Erase(lease, cause);

  if (step.job != Job::kNone) {
    lease.jobs.Started(step.job);
    effects_.jobs.push_back(OrderFor(lease, step.job, lease->dma.ViewMayBeCut()));
  }
  if (step.phase != lease->phase)
    Enter(lease, step.phase, cause, AwaitsCut(step.phase) ? now() + kCutPatience : kNever);
  if (!AwaitsCut(step.phase)) {
    const Time poll = lease.jobs.PlanPoll(now(), now() - lease->since);
    schedule_.SetAlarm(lease, step.polls ? poll : kNever);
    // A request that waits to take the lease over may now be able to.
    if (lease->windows.list().empty()) effects_.buffers_to_recheck.insert(lease->buffer);
    AnswerCutWaiters(lease);
  }
  return lease.Describe(now());
}

void Lifecycle::Enter(Lease& lease, Phase phase, EndCause cause, Time deadline) {
  const LeaseState from = lease.state();
  const LeaseState to = StateOf(phase);
  LeaseRecord& record = lease.Edit();
  record.phase = phase;
  record.deadline = deadline;
  schedule_.SetAlarm(lease, deadline);
  ledger_.PhaseChanged(lease);
  if (from == to) return;

  if (IsRevocation(cause) && from != LeaseState::kQuarantined && to != LeaseState::kRevoking) {
    effects_.spans.emplace_back(
        to == LeaseState::kEnded ? Span::kRevocationEnded : Span::kRevocationQuarantined,
        from == LeaseState::kRevoking ? now() - record.since : Duration::zero());
  }
  record.end_cause = cause;
  record.since = now();
  ledger_.tickets.DropAll(record.id);
  if (to == LeaseState::kQuarantined) lease.target.quarantines.insert(record.id);
  watchers_.Publish(lease, now(), IsByHolder(cause));
}

JobOrder Lifecycle::OrderFor(const Lease& lease, Job job, bool with_peer_view) const {
  const Tenant* tenant = ledger_.policy.Find(lease.holder->tenant);
  JobOrder order{.job = job,
                 .lease = lease->id,
                 .tenant = lease.holder->tenant,
                 .memory = lease.target.memory,
                 .view_anchor = lease.handles().view_anchor,
                 .view = with_peer_view ? lease.handles().view : nullptr,
                 .peer_stopped = lease->dma->released_on_purpose,
                 .peer = lease->terms.peer,
                 .stop_mastering = job == Job::kCutAndFirstLook && tenant != nullptr &&
                                   tenant->clear_bus_master && tenant->Owns(lease->terms.peer),
                 .holder_gone = lease->holder_gone};
  for (const WindowRecord& window : lease->windows.list()) {
    if (window.revocable) order.windows.push_back(window.id);
  }
  return order;
}

void Lifecycle::AnswerCutWaiters(Lease& lease) {
  for (auto& waiter : std::exchange(lease.cut_waiters, {})) {
    effects_.outbox.emplace_back(
        [waiter = std::move(waiter), info = lease.Describe(now())] { waiter(info); });
  }
}

LeaseInfo Lifecycle::Erase(Lease& lease, EndCause cause) {
  // A holder that is cut off from the broker just now learns the cause when it is back.
  if (!lease->holder_gone && !lease.holder->closed) {
    std::map<LeaseId, EndCause>& causes = lease.holder.Edit().end_causes;
    while (causes.size() >= limits::kEndCausesPerSession) causes.erase(causes.begin());
    causes[lease->id] = lease->phase == Phase::kActive ? cause : lease->end_cause;
  }
  Enter(lease, Phase::kEnded, cause, kNever);
  AnswerCutWaiters(lease);
  // Only an admin's clear comes here with a peer view.
  if (lease->dma->view)
    effects_.jobs.push_back(OrderFor(lease, Job::kCut, /*with_peer_view=*/true));
  LeaseInfo info = lease.Describe(now());
  ledger_.EraseLease(lease);
  return info;
}

}  // namespace barlease::core
