#include "daemon/core/calls.h"

#include <absl/time/time.h>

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
    if (spec.terms.time_to_live && *spec.terms.time_to_live < limits::kShortestTimeToLive) {
      return Error(Reason::kBadRequest,
                   "a time to live of %s is too short to renew; give at least %dms, or none",
                   absl::FormatDuration(absl::FromChrono(*spec.terms.time_to_live)),
                   limits::kShortestTimeToLive.count());
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::optional<WaiterId> AcquireLeases(Broker& broker, const Caller& caller,
                                      const AcquireRequest& request, const AcquireCallback& done) {
  auto outcome = [&]() -> std::variant<AcquireResult, WaiterId> {
    RETURN_IF_ERROR(CheckForm(request));
    const Transaction tx(broker);
    ASSIGN_OR_RETURN(Session & session, FindSession(tx->ledger, caller, request.session));
    RETURN_IF_ERROR(tx->world.journal.CheckRoom());
    return tx->admission.Acquire(session, request, done);
  }();
  if (const auto* id = std::get_if<WaiterId>(&outcome)) return *id;
  done(std::get<AcquireResult>(std::move(outcome)));
  return std::nullopt;
}

void CancelWait(Broker& broker, WaiterId id, const absl::Status& status) {
  const Transaction tx(broker);
  tx->admission.Cancel(id, status);
}

absl::Status RenewLeases(Broker& broker, const Caller& caller, SessionId id) {
  const Transaction tx(broker);
  ASSIGN_OR_RETURN(const Session& session, FindSession(tx->ledger, caller, id));
  for (const LeaseId lease : session.leases) tx->lifecycle.Renew(tx->ledger.leases.at(lease));
  return absl::OkStatus();
}

absl::StatusOr<Page<LeaseInfo>> ListLeases(Broker& broker, const Caller& caller,
                                           const std::string& buffer,
                                           std::optional<LeaseState> state, PageRequest page) {
  const Transaction tx(broker);
  ASSIGN_OR_RETURN(const Tenant* tenant, tx->ledger.policy.Authenticate(caller));
  const Buffer* only = nullptr;
  if (!buffer.empty()) {
    ASSIGN_OR_RETURN(const Buffer& found, FindBuffer(tx->ledger, *tenant, buffer));
    only = &found;
  }
  return Paginate<LeaseInfo>(tx->ledger.leases, page, [&](const Lease& lease) {
    const bool wanted = (only == nullptr || &lease.target == only) &&
                        (!state || lease.state() == state) && lease.VisibleTo(*tenant);
    return wanted ? std::optional(lease.Describe(tx->now())) : std::nullopt;
  });
}

absl::StatusOr<LeaseInfo> ReleaseLease(Broker& broker, const Caller& caller, LeaseRef ref,
                                       bool on_purpose, KeptViews kept) {
  const Transaction tx(broker);
  ASSIGN_OR_RETURN(Lease & lease, FindOwnLease(tx->ledger, caller, ref));
  return tx->lifecycle.Release(lease, on_purpose, kept);
}

absl::StatusOr<LeaseInfo> RevokeLease(Broker& broker, const Caller& caller, LeaseId id,
                                      std::optional<Duration> grace) {
  const Transaction tx(broker);
  ASSIGN_OR_RETURN(const Tenant* tenant, tx->ledger.policy.Authenticate(caller));
  ASSIGN_OR_RETURN(Lease & lease, FindVisibleLease(tx->ledger, *tenant, id));
  const BufferName& name = lease.target->name;
  if (!tenant->admin && tenant->name != name.tenant) {
    return Error(Reason::kRightMissing,
                 "tenant %s may not revoke leases on \"%s\"; ask tenant %s, or an admin",
                 tenant->name, name.Full(), name.tenant);
  }
  return tx->lifecycle.Revoke(lease, EndCause::kRevoked,
                              grace.value_or(tx->ledger.policy.grace_period));
}

void AfterCut(Broker& broker, LeaseInfo lease, std::function<void(const LeaseInfo&)> done) {
  if (const Transaction tx(broker); Lease* row = FindRow(tx->ledger.leases, lease.id)) {
    if (AwaitsCut((*row)->phase)) return row->cut_waiters.push_back(std::move(done));
    lease = row->Describe(tx->now());
  } else {
    lease.state = LeaseState::kEnded;
    lease.views.clear();
    lease.awaited_proofs.clear();
    lease.time_left.reset();
  }
  done(lease);
}

absl::Status ClearQuarantine(Broker& broker, const Caller& caller, LeaseId id) {
  const Transaction tx(broker);
  ASSIGN_OR_RETURN(const Tenant* tenant, FindAdmin(tx->ledger, caller, "clear a quarantine"));
  ASSIGN_OR_RETURN(Lease & lease, FindVisibleLease(tx->ledger, *tenant, id));
  if (lease.state() != LeaseState::kQuarantined) {
    return Error(Reason::kWrongState,
                 "lease %d is not quarantined; end it with `barlease lease revoke %d`", Raw(id),
                 Raw(id));
  }
  tx->lifecycle.Clear(lease);
  return absl::OkStatus();
}

}  // namespace barlease::core
