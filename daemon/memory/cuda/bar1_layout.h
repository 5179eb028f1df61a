// Where an allocation's pages lie in BAR1, and what follows for the CPU's mappings of them.

#pragma once

#include <vector>

#include "common/posix/mapping.h"
#include "daemon/core/account.h"
#include "daemon/core/device.h"
#include "daemon/memory/cuda/driver_client.h"

namespace barlease::memory {

// Maps `range`, in whole pages of the aperture, into `client`, and returns its addresses. The
// driver may scatter a mapping over BAR1, and tells only where it begins. It cannot scatter one
// page of the aperture, so each is mapped by itself.
absl::StatusOr<std::vector<core::Extent>> MapPageByPage(DriverClient& client, core::Range range,
                                                        const core::DeviceTraits& traits);

// A writable mapping in this process.
absl::StatusOr<Mapping> MapHere(DriverClient& client, core::Range pages);

// Makes windows of a scattered allocation write-combined, for as long as this object lives.
//
// The driver maps each run of such a window by itself. Linux then gives a run the memory type that
// is registered for its addresses, which is uncached unless some whole mapping has registered
// another (arch/x86/mm/pat/memtype.c). So the broker holds one whole mapping of each run. That
// works where BAR1 spans the GPU's memory, as every writable window of a page then has the same
// address. A window keeps the type that it was mapped with.
class CombinedRuns {
 public:
  // `client` has imported the allocation. The mappings are charged to `mappings`.
  static absl::StatusOr<CombinedRuns> Hold(DriverClient client, uint64_t footprint,
                                           const core::DeviceTraits& traits,
                                           core::Account& mappings);

 private:
  std::vector<Mapping> runs_;
  core::Charge charge_;
};

}  // namespace barlease::memory
