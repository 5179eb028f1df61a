// Turns what a device says of its pages into what a DMA engine is programmed with.

#pragma once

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

// Adds `extent`, joined to the last one if it continues it.
void AppendExtent(std::vector<Extent>& extents, Extent extent);

// The addresses of `bytes`, where `extents` gives those of a range that starts at offset 0.
std::vector<Extent> SliceExtents(const std::vector<Extent>& extents, Range bytes);

// Splits long extents, or says which limit cannot be met. `limits` must have passed the check.
absl::StatusOr<std::vector<Extent>> FitExtents(const std::vector<Extent>& extents,
                                               const DmaLimits& limits);

}  // namespace barlease::core
