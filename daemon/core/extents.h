// Turns what a device says of its pages into what a DMA engine is programmed with.

#pragma once

#include <type_traits>
#include <vector>

#include "daemon/core/errors.h"
#include "daemon/core/types.h"

namespace barlease::core {

// Zero means no limit.
struct DmaLimits {
  uint64_t max_extents = 0;
  uint64_t max_extent_bytes = 0;
  uint64_t alignment_bytes = 0;
  uint64_t address_mask = 0;
};

absl::Status CheckDmaLimits(const DmaLimits& limits);

// Each of these is there for Extent and for BusExtent.

// Adds `extent`, joined to the last one if it continues it.
template <class Run>
void AppendExtent(std::vector<Run>& extents, std::type_identity_t<Run> extent);

// The addresses of `bytes`, where `extents` gives those of a range that starts at offset 0.
template <class Run = Extent>
std::vector<Run> SliceExtents(const std::vector<Run>& extents, Range bytes);

// Splits long extents, or says which limit cannot be met. `limits` must have passed the check.
template <class Run = Extent>
absl::StatusOr<std::vector<Run>> FitExtents(const std::vector<Run>& extents,
                                            const DmaLimits& limits);

}  // namespace barlease::core
