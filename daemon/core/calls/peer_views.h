// Making peer views. Lifecycle ends them.

#pragma once

#include "daemon/core/broker.h"

namespace barlease::core {

// Slow.
absl::StatusOr<BusAddresses> GetBusAddress(Broker& broker, const Caller& caller, LeaseRef ref,
                                           const DmaLimits& limits);
// Whether `ticket` is this process's, and is for a peer view.
bool AwaitsContainer(Broker& broker, const Identity& identity, Ticket ticket);
// Slow. Makes the peer view inside the holder's VFIO container.
absl::Status PassContainer(Broker& broker, const Identity& identity, Ticket ticket,
                           UniqueFd container, const DmaLimits& limits);
// Slow. Revokes the leases whose view in the shim has gone, as it does with the peer's driver.
void InspectPeerViews(Broker& broker);

}  // namespace barlease::core
