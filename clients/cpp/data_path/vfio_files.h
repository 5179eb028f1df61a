// What this process's open VFIO files say about its peers. Linux has no call that tells which
// container a group is in, or what a container has mapped.

#pragma once

#include <cstdint>
#include <string>

#include "barlease/addressing.h"

namespace barlease::internal {

// Throws unless its fields fit each other, and `container`, which may be -1.
void CheckAddressing(const Addressing& addressing, int container);

// Throws unless a lease has got an address in the range that it asked for, which may have no
// length.
void CheckLiesIn(BusExtent range, BusAddress given);

// Returns this process's container, or -1 if VFIO does not translate for `peer`. Throws unless the
// process has the peer's group open, and just one container in use.
int FindContainer(const std::string& peer);

// Throws if `container` does not have the group of `peer`. `group` is the group that the caller has
// put into it, or -1. Returns a warning if there is no telling, and else an empty string. It leaves
// a descriptor that is no container in use, and a peer that is not VFIO's, for the broker to
// refuse.
std::string CheckContainer(const std::string& peer, int container, int group);

// VFIO can map a window's pages for a device, as in DPDK's rte_dev_dma_map, and keeps them when the
// window closes. Make this with the window, and ask before closing it with no word from the caller.
class VfioSuspicion {
 public:
  explicit VfioSuspicion(bool on_bar);

  bool MayHavePages() const;
  // For a window that is kept for that reason.
  static std::string Warning(uint64_t lease_id);

 private:
  const bool on_bar_;
  // VFIO counts the RAM that it pins as locked, but not a BAR.
  const uint64_t locked_kibibytes_;
};

}  // namespace barlease::internal
