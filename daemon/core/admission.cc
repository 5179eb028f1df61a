#include "daemon/core/admission.h"

#include <absl/strings/str_cat.h>
#include <absl/time/time.h>

#include <algorithm>

#include "daemon/core/limits.h"
#include "daemon/core/lookup.h"

namespace barlease::core {
namespace {

absl::StatusOr<Range> RangeOf(const LeaseSpec& spec, const Buffer& buffer) {
  if (spec.length == 0) {
    return Error(Reason::kBadSize, "a lease of 0 bytes is no lease; ask for at least 1");
  }
  if (spec.length && *spec.length > kUnlimited - spec.offset) {
    return Error(Reason::kBadSize,
                 "offset %d plus length %d overflows 64 bits; \"%s\" has %d bytes, so stay below "
                 "that",
                 spec.offset, *spec.length, buffer->name.Full(), buffer->size);
  }
  if (spec.offset >= buffer->size || spec.length.value_or(0) > buffer->size - spec.offset) {
    return Error(Reason::kRangePastEnd,
                 "%s past the end of \"%s\", which has %d bytes; stay within bytes 0-%d",
                 spec.length ? absl::StrFormat("bytes %d-%d reach", spec.offset,
                                               spec.offset + *spec.length - 1)
                             : absl::StrFormat("offset %d is", spec.offset),
                 buffer->name.Full(), buffer->size, buffer->size - 1);
  }
  return Range{spec.offset, spec.length.value_or(buffer->size - spec.offset)};
}

// What would free a quarantined range for a request of `tenant`.
std::string WayOutOfQuarantine(const Lease& lease, const std::string& tenant) {
  if (IsCutting(lease->phase)) return "its views are being cut off; wait for that";
  if (!lease->windows.list().empty()) {
    return "a window of it is still open in some process; close that, or wait";
  }
  if (lease->gpu.held()) return "its GPU view is not released; wait for that, or for its exit";
  return absl::StrCat(
      "a peer was given its address and may still run; ",
      lease.holder->tenant == tenant
          ? absl::StrFormat(
                "ask with take_over for %s on bytes %d-%d, with %s, all of which must match, or ",
                Phrase(lease->access), lease->range.offset, lease->range.end() - 1,
                lease->terms.peer.empty() ? "no peer" : "peer " + lease->terms.peer)
          : "",
      lease->terms.peer.empty()
          ? ""
          : "end every process that drives " + lease->terms.peer +
                " through UIO or VFIO, or unbind its driver, and leave its bus mastering off, or ",
      "stop the peer and have an admin run `barlease quarantine clear ", Raw(lease->id), "`");
}

}  // namespace

std::variant<AcquireResult, WaiterId> Admission::Acquire(Session& session,
                                                         const AcquireRequest& request,
                                                         const AcquireCallback& done) {
  if (std::optional<AcquireResult> earlier = Replay(session, request)) return *std::move(earlier);

  absl::StatusOr<std::vector<Claim>> claims;
  std::optional<Obstacle> obstacle;
  for (;;) {
    claims = Resolve(session, request);
    if (!claims.ok()) return claims.status();
    obstacle = FindObstacle(*claims, waiters_.end());
    if (!obstacle) return Grant(session, request, *claims);
    // A quarantine's windows may have closed since it was last polled.
    const Lease* blocker = obstacle->lease;
    if (blocker == nullptr || blocker->state() != LeaseState::kQuarantined) break;
    if (lifecycle_.Advance(ledger_.leases.at((*blocker)->id)).state != LeaseState::kEnded) break;
  }
  if (request.wait == Duration::zero()) return Explain(session, *obstacle, request.wait);

  Charge charge = ledger_.uid_accounts[session->identity.uid].waiters.Take(claims->size(),
                                                                           limits::kWaitersPerUid);
  if (!charge) {
    return Error(
        Reason::kLimitExceeded,
        "uid %d may wait for %d ranges at a time, and this would be more; let some waits finish",
        session->identity.uid, limits::kWaitersPerUid);
  }
  const WaiterId id{++last_waiter_};
  const Time deadline = schedule_.now() + request.wait;
  waiters_.emplace(id, Waiter{request, *std::move(claims), deadline, done, std::move(charge)});
  deadlines_.insert(deadline);
  return id;
}

std::optional<AcquireResult> Admission::Replay(const Session& session,
                                               const AcquireRequest& request) {
  auto it = session.leases_by_request.lower_bound({request.request_id, LeaseId{}});
  const auto end = session.leases_by_request.upper_bound({request.request_id, LeaseId{kUnlimited}});
  if (it == end) return std::nullopt;
  const Tenant& tenant = TenantOf(ledger_, session);
  std::vector<Lease*> leases;
  for (const LeaseSpec& spec : request.specs) {
    if (it == end) break;
    Lease& lease = ledger_.leases.at((it++)->second);
    const absl::StatusOr<Claim> claim = Resolve(tenant, spec);
    if (!claim.ok()) return claim.status();
    if (lease.state() == LeaseState::kActive && claim->buffer == lease->buffer &&
        claim->range == lease->range && claim->access == lease->access &&
        spec.terms.peer == lease->terms.peer) {
      leases.push_back(&lease);
    }
  }
  if (it != end || leases.size() != request.specs.size()) {
    return Error(Reason::kLeaseLost,
                 "this request id was used for leases that are ending, or for other ranges; ask "
                 "again with a new id");
  }
  std::vector<Acquired> acquired;
  acquired.reserve(leases.size());
  for (Lease* lease : leases)
    acquired.push_back(WithTickets(*lease, request.specs[acquired.size()]));
  return acquired;
}

absl::StatusOr<std::vector<Admission::Claim>> Admission::Resolve(const Session& session,
                                                                 const AcquireRequest& request) {
  const Tenant& tenant = TenantOf(ledger_, session);
  std::vector<Claim> claims;
  for (const LeaseSpec& spec : request.specs) {
    ASSIGN_OR_RETURN(Claim claim, Resolve(tenant, spec));
    for (size_t i = 0; i < claims.size(); ++i) {
      if (claim.ConflictsWith(claims[i])) {
        return Error(Reason::kBadRequest,
                     "ranges %d and %d of the request conflict on a page of \"%s\"; join them, or "
                     "move them onto separate %d-byte pages",
                     i + 1, claims.size() + 1, spec.buffer, ledger_.page_size);
      }
    }
    // The addresses that come with a take-over cannot be cut off.
    if (spec.take_over && !spec.terms.require_revocable)
      FindPredecessor(session, spec.terms.peer, claim, claims);
    claims.push_back(claim);
  }
  return claims;
}

absl::StatusOr<Admission::Claim> Admission::Resolve(const Tenant& tenant, const LeaseSpec& spec) {
  ASSIGN_OR_RETURN(const Buffer& buffer, FindBuffer(ledger_, tenant, spec.buffer));
  RETURN_IF_ERROR(
      buffer.CheckRight(tenant, spec.access, std::ranges::any_of(spec.views, AlwaysWritable)));
  if (!spec.terms.peer.empty() || std::ranges::count(spec.views, View::kPeer) != 0) {
    RETURN_IF_ERROR(CheckPeer(tenant, spec.terms.peer));
  }
  ASSIGN_OR_RETURN(const Range range, RangeOf(spec, buffer));
  RETURN_IF_ERROR(buffer.device.CheckReady());
  for (const View view : spec.views) {
    RETURN_IF_ERROR(buffer.device.CheckView(view, spec.terms.require_revocable));
  }
  // With no peer, nothing but a CPU view could serve such a lease.
  if (spec.terms.require_revocable && spec.terms.peer.empty()) {
    RETURN_IF_ERROR(buffer.device.CheckView(View::kCpu, /*require_revocable=*/true));
  }
  return Claim{buffer->id, range, range.RoundedOut(ledger_.page_size), spec.access};
}

void Admission::FindPredecessor(const Session& session, const std::string& peer, Claim& claim,
                                const std::vector<Claim>& earlier) {
  for (const LeaseId id : ledger_.buffers.at(claim.buffer).quarantines) {
    Lease& lease = ledger_.leases.at(id);
    // With other pages or a weaker mode, part of what the peer may touch would come free.
    if (lease.holder->tenant != session->tenant || lease.pages != claim.pages ||
        lease->access != claim.access || lease->terms.peer != peer || IsCutting(lease->phase) ||
        std::ranges::count(earlier, std::optional(id), &Claim::predecessor) != 0) {
      continue;
    }
    lifecycle_.PruneWindows(lease);
    if (lease.AwaitedProofs() == std::vector{Proof::kDeviceStopped} && !lease->dma.ViewMayBeCut()) {
      claim.predecessor = id;
      return;
    }
  }
}

std::optional<Admission::Obstacle> Admission::FindObstacle(const std::vector<Claim>& claims,
                                                           Queue::iterator place) {
  for (const Claim& claim : claims) {
    if (claim.predecessor) continue;
    const RangeIndex& index = ledger_.buffers.at(claim.buffer).index;
    if (const std::optional<LeaseId> id = index.FindConflict(claim.pages, claim.access)) {
      return Obstacle{.claim = &claim, .lease = &ledger_.leases.at(*id)};
    }
    for (auto it = waiters_.begin(); it != place; ++it) {
      for (const Claim& ahead : it->second.claims) {
        if (claim.ConflictsWith(ahead)) return Obstacle{.claim = &claim};
      }
    }
  }
  return std::nullopt;
}

absl::Status Admission::Explain(const Session& session, const Obstacle& obstacle,
                                Duration waited) const {
  const Claim& claim = *obstacle.claim;
  const BufferName& name = ledger_.buffers.at(claim.buffer)->name;
  const auto bytes = [&](Range range) {
    return absl::StrFormat(
        "%sbytes %d-%d of \"%s\"",
        waited == Duration::zero()
            ? ""
            : absl::StrCat("after ", absl::FormatDuration(absl::FromChrono(waited)),
                           " of waiting, "),
        range.offset, range.end() - 1, name.tenant == session->tenant ? name.name : name.Full());
  };
  if (obstacle.lease == nullptr) {
    return Error(Reason::kRangeConflict,
                 "%s are promised to a request that has waited longer; wait behind it, or ask for "
                 "another range",
                 bytes(claim.range));
  }
  const Lease& lease = *obstacle.lease;
  const std::string holder = absl::StrFormat(
      "pid %d (tenant %s, lease %d)%s", lease.holder->identity.process.pid, lease.holder->tenant,
      Raw(lease->id),
      lease->range.Overlaps(claim.range)
          ? ""
          : absl::StrFormat(", and share a %d-byte page with bytes %d-%d", ledger_.page_size,
                            claim.range.offset, claim.range.end() - 1));
  if (lease.state() == LeaseState::kQuarantined) {
    return Error(Reason::kRangeQuarantined, "%s are quarantined after %s: %s", bytes(lease->range),
                 holder, WayOutOfQuarantine(lease, session->tenant));
  }
  if (lease->membership && !lease->membership->policy) {
    return Error(Reason::kRangeConflict,
                 "the stream \"%s\" has a writer already, in %s; %s, or wait for its end",
                 lease.target->name.Full(), holder,
                 lease.holder->identity.process == session->identity.process
                     ? "it is this process's, so use it, close it"
                     : "stop that one");
  }
  return Error(Reason::kRangeConflict,
               "%s are leased for %s by %s; wait for it, or ask for another range%s",
               bytes(lease->range), Phrase(lease->access), holder,
               lease.holder->identity.process == session->identity.process
                   ? ", or, as this process holds it, release it"
                   : "");
}

AcquireResult Admission::Grant(Session& session, const AcquireRequest& request,
                               const std::vector<Claim>& claims) {
  const Tenant& tenant = TenantOf(ledger_, session);
  const uint64_t held = ledger_.tenant_accounts[tenant.name].leases.used();
  const auto added =
      static_cast<uint64_t>(std::ranges::count_if(claims, [](auto& c) { return !c.predecessor; }));
  if (added != 0 && held + added > tenant.max_leases) {
    return Error(Reason::kQuotaExceeded,
                 "tenant %s holds %d leases, quarantines included, and %d more would pass its "
                 "max_leases of %d; release some, or ask an admin for more",
                 tenant.name, held, added, tenant.max_leases);
  }
  RETURN_IF_ERROR(ledger_.shares.Take(Pool::kRecords, {tenant.name}, added).status());
  std::vector<Acquired> acquired;
  for (const Claim& claim : claims) {
    const LeaseSpec& spec = request.specs[acquired.size()];
    Lease* predecessor = claim.predecessor ? &ledger_.leases.at(*claim.predecessor) : nullptr;
    acquired.push_back(
        WithTickets(lifecycle_.Grant(session, ledger_.buffers.at(claim.buffer), claim.range, spec,
                                     request.request_id, predecessor),
                    spec));
  }
  return acquired;
}

Acquired Admission::WithTickets(Lease& lease, const LeaseSpec& spec) {
  Acquired acquired{.lease = lease.Describe(schedule_.now())};
  for (const View view : spec.views) {
    acquired.tickets.push_back(ledger_.tickets.Issue(lease->id, view));
  }
  if (!lease->terms.resident_loop) return acquired;
  // One process's kernels share its context, and so run side by side.
  std::set<Process> processes;
  for (const LeaseId id : lease.target.device.leases_of_loops) {
    const Lease& loop = ledger_.leases.at(id);
    if (loop.state() != LeaseState::kQuarantined || loop->gpu.held())
      processes.insert(loop.holder->identity.process);
  }
  acquired.other_resident_loops = processes.size() - 1;
  return acquired;
}

void Admission::Cancel(WaiterId id, const absl::Status& status) {
  if (const auto place = waiters_.find(id); place != waiters_.end()) Answer(place, status);
}

void Admission::Serve() {
  const std::set<SessionId> closed = std::exchange(effects_.closed_sessions, {});
  if (effects_.buffers_to_recheck.empty() && closed.empty() && NextDeadline() > schedule_.now())
    return;
  // An answer marks more buffers to recheck, but only later waiters can have stood behind it.
  for (auto next = waiters_.begin(); next != waiters_.end();) {
    const auto place = next++;
    const Waiter& waiter = place->second;
    if (waiter.deadline <= schedule_.now() || closed.contains(waiter.request.session) ||
        std::ranges::any_of(waiter.claims, [&](const Claim& claim) {
          return effects_.buffers_to_recheck.contains(claim.buffer);
        })) {
      if (std::optional<AcquireResult> result = Retry(place)) Answer(place, *std::move(result));
    }
  }
  effects_.buffers_to_recheck.clear();
}

std::optional<AcquireResult> Admission::Retry(Queue::iterator place) {
  const AcquireRequest& request = place->second.request;
  const auto found = ledger_.sessions.find(request.session);
  if (found == ledger_.sessions.end() || found->second->closed) {
    return Error(Reason::kSessionLost, "session %d ended while the request waited; open a new one",
                 Raw(request.session));
  }
  Session& session = found->second;
  if (std::optional<AcquireResult> earlier = Replay(session, request)) return earlier;
  const absl::StatusOr<std::vector<Claim>> claims = Resolve(session, request);
  if (!claims.ok()) return claims.status();
  const std::optional<Obstacle> obstacle = FindObstacle(*claims, place);
  if (!obstacle) return Grant(session, request, *claims);
  if (place->second.deadline <= schedule_.now()) return Explain(session, *obstacle, request.wait);
  return std::nullopt;
}

void Admission::Answer(Queue::iterator place, AcquireResult result) {
  Waiter& waiter = place->second;
  effects_.spans.emplace_back(result.ok() ? Span::kWaitGranted : Span::kWaitRefused,
                              schedule_.now() - (waiter.deadline - waiter.request.wait));
  for (const Claim& claim : waiter.claims) effects_.buffers_to_recheck.insert(claim.buffer);
  effects_.outbox.emplace_back(
      [done = std::move(waiter.done), result = std::move(result)] { done(result); });
  deadlines_.erase(deadlines_.find(waiter.deadline));
  waiters_.erase(place);
}

}  // namespace barlease::core
