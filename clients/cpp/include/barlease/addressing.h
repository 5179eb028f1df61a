// For drivers that manage addresses themselves, as DPDK and SPDK do.

#pragma once

#include <optional>
#include <string>

#include "barlease/types.h"

namespace barlease {

// Where a lease is to lie. The first three go with a `vfio_container`.
struct Addressing {
  // What the peer is to put on the bus for the lease's first byte.
  std::optional<BusAddress> bus_address = std::nullopt;
  // In place of that, bus addresses that you have set aside. The broker picks among them.
  std::optional<BusExtent> bus_range = std::nullopt;
  // The descriptor of the IOMMU group that you have put into the container. It must be the peer's.
  // A process with only one container can leave it out, as the library then finds it.
  int vfio_group = -1;
  // The window's first page gets an address that is a multiple of this power of two.
  uint64_t window_alignment = 0;
};

// Returns the VFIO container in which this process has the IOMMU group of `peer`, or -1 if VFIO
// does not translate for it. `peer` is written as `lspci -D` does. Throws InvalidArgumentError if
// the process has that group in no container, or has several containers.
BARLEASE_API int FindVfioContainer(const std::string& peer);

}  // namespace barlease
