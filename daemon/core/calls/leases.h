// Getting leases, and ending them.

#pragma once

#include "daemon/core/broker.h"

namespace barlease::core {

// Calls `done` exactly once, without the lock: before it returns, or later if it returns an id.
std::optional<WaiterId> AcquireLeases(Broker& broker, const Caller& caller,
                                      const AcquireRequest& request, const AcquireCallback& done);
// Answers a waiting request with `status`, unless it has its answer.
void CancelWait(Broker& broker, WaiterId id, const absl::Status& status);
absl::Status RenewLeases(Broker& broker, const Caller& caller, SessionId id);
absl::StatusOr<Page<LeaseInfo>> ListLeases(Broker& broker, const Caller& caller,
                                           const std::string& buffer,
                                           std::optional<LeaseState> state, PageRequest page);

absl::StatusOr<LeaseInfo> ReleaseLease(Broker& broker, const Caller& caller, LeaseRef ref,
                                       bool on_purpose, bool keep_gpu_view = false);
absl::StatusOr<LeaseInfo> RevokeLease(Broker& broker, const Caller& caller, LeaseId id,
                                      std::optional<Duration> grace);
// Either of those two may return a lease that is `cutting`. This then tells `done`, without the
// lock, how the lease stands once the cut is over or overdue.
void AfterCut(Broker& broker, LeaseInfo lease, std::function<void(const LeaseInfo&)> done);
absl::Status ClearQuarantine(Broker& broker, const Caller& caller, LeaseId id);

}  // namespace barlease::core
