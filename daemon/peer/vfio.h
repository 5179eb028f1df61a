// Maps leases into a VFIO container that a holder has passed, and takes them out again.
//
// The holder's own mappings share the container's address space, and no call lists them, so a free
// address is found by trying. A revoked range is filled with read-only zeros: that keeps it from
// being handed out again for as long as the container lives, whatever becomes of the broker.

#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "common/pci/topology.h"
#include "daemon/core/extents.h"

namespace barlease::peer {

// Whether `fd` is a container with an IOMMU. Ask first: on another file the requests mean anything.
absl::Status CheckContainer(int fd);

// Chooses addresses. Thread-safe, but calls for one container must take turns.
class VfioMapper {
 public:
  struct Request {
    // It must stay mapped until Unmap, as the container may come back to it.
    const std::byte* data = nullptr;
    uint64_t length = 0;
    bool writable = false;
    core::DmaLimits limits;
    // Addresses that a bridge or a neighbour would claim before the IOMMU saw them.
    std::vector<pci::PciRange> avoid;
    // The addresses that the holder has set aside, if any.
    std::optional<core::Range> within;
  };

  absl::StatusOr<core::BusAddress> Map(int container, const Request& request);
  static bool Mapped(int container, core::BusExtent range);
  // Returns whether it is gone.
  static bool Unmap(int container, core::BusExtent range, bool keep_reserved);

 private:
  // By the width of a zone's addresses: the last one given out there, in any container. The search
  // goes on below it, so that an address is reused as late as can be.
  std::array<std::atomic<uint64_t>, 65> cursors_{};
};

}  // namespace barlease::peer
