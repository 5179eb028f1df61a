#include "daemon/core/extents.h"

#include <bit>

namespace barlease::core {

absl::Status CheckDmaLimits(const DmaLimits& limits) {
  if (limits.alignment_bytes != 0 && !std::has_single_bit(limits.alignment_bytes)) {
    return Error(Reason::kBadRequest, "an alignment of %d is no power of two; use one like 64",
                 limits.alignment_bytes);
  }
  if ((limits.address_mask & (limits.address_mask + 1)) != 0) {
    return Error(Reason::kBadRequest,
                 "the address mask %#x is not 2^n - 1; a 32-bit engine has 0xffffffff",
                 limits.address_mask);
  }
  if (limits.max_extent_bytes != 0 && limits.max_extent_bytes < limits.alignment_bytes) {
    return Error(Reason::kBadRequest,
                 "extents of at most %d bytes cannot all be aligned to %d; raise the one or lower "
                 "the other",
                 limits.max_extent_bytes, limits.alignment_bytes);
  }
  return absl::OkStatus();
}

}  // namespace barlease::core
