// Windows, GPU views and physical addresses: access that must later be proved gone.

#pragma once

#include "daemon/core/broker.h"

namespace barlease::core {

absl::StatusOr<Ticket> MapLease(Broker& broker, const Caller& caller, LeaseRef ref, View view);
// Slow.
absl::StatusOr<Redeemed> RedeemTicket(Broker& broker, const Identity& identity, Ticket ticket,
                                      bool private_window = false);
absl::StatusOr<LeaseInfo> UnmapLease(Broker& broker, const Caller& caller, LeaseRef ref, View view);
// Slow.
absl::StatusOr<Addresses> GetPhysicalAddress(Broker& broker, const Caller& caller, LeaseRef ref,
                                             const DmaLimits& limits);

// Holds the aperture that one more window, anchor or peer view of the lease would take.
absl::StatusOr<DeviceCharge> ReserveAperture(const Ledger& ledger, const Lease& lease);
absl::Status CheckRoomForExtents(Parts& parts, const Lease& lease, size_t extents);

}  // namespace barlease::core
