// Getting leases and ending them.

#include <absl/time/time.h>

#include "daemon/core/broker.h"
#include "daemon/core/limits.h"
#include "daemon/core/lookup.h"

namespace barlease::core {
namespace {

absl::Status CheckForm(const AcquireRequest& request) {
  if (request.specs.empty() || request.specs.size() > limits::kBatchRanges) {
    return Error(Reason::kBadRequest, "the request has %d ranges; give 1 to %d",
                 request.specs.size(), limits::kBatchRanges);
  }
  for (const LeaseSpec& spec : request.specs) {
    if (std::set(spec.views.begin(), spec.views.end()).size() != spec.views.size()) {
      return Error(Reason::kBadRequest, "the request names a view twice; name each once");
    }
    if (spec.time_to_live && *spec.time_to_live < limits::kShortestTimeToLive) {
      return Error(Reason::kBadRequest,
                   "a time to live of %s is too short to renew; give at least %dms, or none",
                   absl::FormatDuration(absl::FromChrono(*spec.time_to_live)),
                   limits::kShortestTimeToLive.count());
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::optional<WaiterId> Broker::Acquire(const Caller& caller, const AcquireRequest& request,
                                        const AcquireCallback& done) {
  auto outcome = [&]() -> std::variant<AcquireResult, WaiterId> {
    RETURN_IF_ERROR(CheckForm(request));
    const Transaction transaction(*this);
    ASSIGN_OR_RETURN(Session * session, FindSession(ledger_, caller, request.session));
    RETURN_IF_ERROR(journal_.CheckRoom());
    return admission_.Acquire(*session, request, done);
  }();
  if (const auto* id = std::get_if<WaiterId>(&outcome)) return *id;
  done(std::get<AcquireResult>(std::move(outcome)));
  return std::nullopt;
}

void Broker::CancelWait(WaiterId id, const absl::Status& status) {
  const Transaction transaction(*this);
  admission_.Cancel(id, status);
}

absl::Status Broker::RenewLeases(const Caller& caller, SessionId id) {
  const Transaction transaction(*this);
  ASSIGN_OR_RETURN(const Session* session, FindSession(ledger_, caller, id));
  for (const LeaseId lease : session->leases) ledger_.Renew(ledger_.leases.at(lease));
  return absl::OkStatus();
}

absl::StatusOr<LeaseInfo> Broker::Release(const Caller& caller, LeaseRef ref, bool on_purpose,
                                          bool keep_gpu_view) {
  const Transaction transaction(*this);
  ASSIGN_OR_RETURN(Lease * lease, FindOwnLease(ledger_, caller, ref));
  ledger_.ForgetPrivateWindows(*lease, View::kCpu);
  if (!keep_gpu_view) {
    ledger_.ForgetPrivateWindows(*lease, View::kGpu);
    lease->gpu_view = false;
  }
  if (on_purpose) lease->device_may_run = false;
  lease->released_on_purpose |= on_purpose;
  lease->holder_gone = true;
  lease->next_look = ledger_.now;
  ledger_.Touch(*lease);
  return ledger_.Finish(*lease, on_purpose ? EndCause::kReleased : EndCause::kAbandoned);
}

absl::StatusOr<Page<LeaseInfo>> Broker::ListLeases(const Caller& caller, const std::string& buffer,
                                                   std::optional<LeaseState> state,
                                                   PageRequest page) {
  const Transaction transaction(*this);
  ASSIGN_OR_RETURN(const Tenant* tenant, ledger_.policy.Authenticate(caller));
  const Buffer* only = nullptr;
  if (!buffer.empty()) {
    ASSIGN_OR_RETURN(only, FindBuffer(ledger_, *tenant, buffer));
  }
  return Paginate<LeaseInfo>(ledger_.leases, page, [&](const Lease& lease) {
    const bool wanted = (only == nullptr || lease.target == only) &&
                        (!state || lease.state == state) && lease.VisibleTo(*tenant);
    return wanted ? std::optional(lease.Describe(ledger_.now)) : std::nullopt;
  });
}

absl::StatusOr<LeaseInfo> Broker::RevokeLease(const Caller& caller, LeaseId id,
                                              std::optional<Duration> grace) {
  const Transaction transaction(*this);
  ASSIGN_OR_RETURN(const Tenant* tenant, ledger_.policy.Authenticate(caller));
  ASSIGN_OR_RETURN(Lease * lease, FindVisibleLease(ledger_, *tenant, id));
  const BufferName& buffer = lease->target->name;
  if (!tenant->admin && tenant->name != buffer.tenant) {
    return Error(Reason::kRightMissing,
                 "tenant %s may not revoke leases on \"%s\"; ask tenant %s, or an admin",
                 tenant->name, buffer.Full(), buffer.tenant);
  }
  return ledger_.Revoke(*lease, EndCause::kRevoked, grace.value_or(ledger_.policy.grace_period));
}

void Broker::AfterCut(LeaseInfo lease, std::function<void(const LeaseInfo&)> done) {
  {
    const Transaction transaction(*this);
    const auto found = ledger_.leases.find(lease.id);
    if (found == ledger_.leases.end()) {
      lease.state = LeaseState::kEnded;
      lease.views.clear();
      lease.awaited_proofs.clear();
      lease.time_left.reset();
    } else if (found->second.cutting() && ledger_.now < found->second.cut_overdue) {
      found->second.cut_waiters.push_back(std::move(done));
      return;
    } else {
      lease = found->second.Describe(ledger_.now);
    }
  }
  done(lease);
}

absl::Status Broker::ClearQuarantine(const Caller& caller, LeaseId id) {
  const Transaction transaction(*this);
  ASSIGN_OR_RETURN(const Tenant* tenant, AuthenticateAdmin(caller, "clear a quarantine"));
  ASSIGN_OR_RETURN(Lease * lease, FindVisibleLease(ledger_, *tenant, id));
  if (lease->state != LeaseState::kQuarantined) {
    return Error(Reason::kWrongState,
                 "lease %d is not quarantined; end it with `barlease lease revoke %d`", Raw(id),
                 Raw(id));
  }
  ledger_.Erase(*lease, EndCause::kCleared);
  return absl::OkStatus();
}

}  // namespace barlease::core
