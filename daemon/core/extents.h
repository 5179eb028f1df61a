// Turns what a device says of its pages into what a DMA engine is programmed with.

#pragma once

#include <algorithm>
#include <bit>
#include <type_traits>
#include <vector>

#include "daemon/core/errors.h"
#include "daemon/core/limits.h"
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

// `Run` is Extent or BusExtent.

// Adds `extent`, joined to the last extent if it continues that one.
template <class Run>
void AppendExtent(std::vector<Run>& extents, std::type_identity_t<Run> extent) {
  if (!extents.empty() &&
      Raw(extents.back().address) + extents.back().length == Raw(extent.address)) {
    extents.back().length += extent.length;
  } else {
    extents.push_back(extent);
  }
}

// Returns the addresses of `bytes`, where `extents` are those of a range that starts at offset 0.
template <class Run = Extent>
std::vector<Run> SliceExtents(const std::vector<Run>& extents, Range bytes) {
  std::vector<Run> slice;
  uint64_t offset = 0;
  for (const Run& extent : extents) {
    const uint64_t first = std::max(offset, bytes.offset);
    const uint64_t end = std::min(offset + extent.length, bytes.end());
    if (first < end) {
      AppendExtent(slice, {extent.At(first - offset), end - first});
    }
    offset += extent.length;
  }
  return slice;
}

// Splits long extents, or says which limit cannot be met. `limits` must have passed CheckDmaLimits.
template <class Run = Extent>
absl::StatusOr<std::vector<Run>> FitExtents(const std::vector<Run>& extents,
                                            const DmaLimits& limits) {
  const uint64_t alignment = std::max<uint64_t>(limits.alignment_bytes, 1);
  const uint64_t longest = limits.max_extent_bytes != 0 ? limits.max_extent_bytes : kUnlimited;
  // Every piece but an extent's last must end where an aligned one can begin.
  const uint64_t step = longest / alignment * alignment;
  const auto pieces = [&](const Run& extent) -> uint64_t {
    return extent.length <= longest ? 1 : 2 + (extent.length - longest - 1) / step;
  };

  uint64_t count = 0;
  for (const Run& extent : extents) {
    const uint64_t address = Raw(extent.address);
    if (address % alignment != 0) {
      return Error(Reason::kDmaLimitsUnmet,
                   "an extent of the range is not aligned to %d bytes; lease from an offset that "
                   "is, and ask for no more than the aperture's page size",
                   alignment);
    }
    if (limits.address_mask != 0 && address + extent.length - 1 > limits.address_mask) {
      return Error(Reason::kDmaLimitsUnmet,
                   "the range needs %d address bits and the mask %#x has %d; use an engine with "
                   "wider addresses, or have the firmware place the BAR lower",
                   std::bit_width(address + extent.length - 1), limits.address_mask,
                   std::bit_width(limits.address_mask));
    }
    count += pieces(extent);
  }
  const uint64_t most = limits.max_extents != 0
                            ? std::min<uint64_t>(limits.max_extents, limits::kExtents)
                            : limits::kExtents;
  if (count > most) {
    return Error(Reason::kDmaLimitsUnmet,
                 "the range takes %d extents and at most %d are allowed; lease less at a time, or "
                 "allow more or longer extents",
                 count, most);
  }

  std::vector<Run> fitted;
  fitted.reserve(count);
  for (Run rest : extents) {
    while (rest.length > longest) {
      fitted.push_back({rest.address, step});
      rest = {rest.At(step), rest.length - step};
    }
    fitted.push_back(rest);
  }
  return fitted;
}

}  // namespace barlease::core
