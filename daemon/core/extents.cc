#include "daemon/core/extents.h"

#include <algorithm>
#include <bit>

#include "daemon/core/limits.h"

namespace barlease::core {
namespace {

template <class Address>
Address Plus(Address address, uint64_t bytes) {
  return Address{Raw(address) + bytes};
}

}  // namespace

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

template <class Run>
void AppendExtent(std::vector<Run>& extents, std::type_identity_t<Run> extent) {
  if (!extents.empty() &&
      Raw(extents.back().address) + extents.back().length == Raw(extent.address)) {
    extents.back().length += extent.length;
  } else {
    extents.push_back(extent);
  }
}

template <class Run>
std::vector<Run> SliceExtents(const std::vector<Run>& extents, Range bytes) {
  std::vector<Run> slice;
  uint64_t offset = 0;
  for (const Run& extent : extents) {
    const uint64_t first = std::max(offset, bytes.offset);
    const uint64_t end = std::min(offset + extent.length, bytes.end());
    if (first < end) {
      AppendExtent(slice, {Plus(extent.address, first - offset), end - first});
    }
    offset += extent.length;
  }
  return slice;
}

template <class Run>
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
      rest = {Plus(rest.address, step), rest.length - step};
    }
    fitted.push_back(rest);
  }
  return fitted;
}

template void AppendExtent(std::vector<Extent>&, Extent);
template std::vector<Extent> SliceExtents(const std::vector<Extent>&, Range);
template absl::StatusOr<std::vector<Extent>> FitExtents(const std::vector<Extent>&,
                                                        const DmaLimits&);
template void AppendExtent(std::vector<BusExtent>&, BusExtent);
template std::vector<BusExtent> SliceExtents(const std::vector<BusExtent>&, Range);
template absl::StatusOr<std::vector<BusExtent>> FitExtents(const std::vector<BusExtent>&,
                                                           const DmaLimits&);

}  // namespace barlease::core
