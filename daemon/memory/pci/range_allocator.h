#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "daemon/core/types.h"

namespace barlease::memory {

// Which ranges of an address space are in use. First fit: a BAR has few buffers.
class RangeAllocator {
 public:
  // The lowest free range of that length within `space`, now in use.
  std::optional<core::Range> Take(uint64_t length, core::Range space) {
    for (const core::Range gap : Gaps(space)) {
      if (gap.length < length) continue;
      Reserve({gap.offset, length});
      return core::Range{gap.offset, length};
    }
    return std::nullopt;
  }
  void Reserve(core::Range range) { used_[range.offset] = range.length; }
  void Free(core::Range range) { used_.erase(range.offset); }

  // The free ranges of `space`, in order.
  std::vector<core::Range> Gaps(core::Range space) const {
    std::vector<core::Range> gaps;
    uint64_t start = space.offset;
    for (const auto& [offset, length] : used_) {
      const uint64_t end = std::min(offset, space.end());
      if (start < end) gaps.push_back({start, end - start});
      start = std::max(start, offset + length);
    }
    if (start < space.end()) gaps.push_back({start, space.end() - start});
    return gaps;
  }
  bool AllWithin(core::Range space) const {
    return used_.empty() || (used_.begin()->first >= space.offset &&
                             used_.rbegin()->first + used_.rbegin()->second <= space.end());
  }

 private:
  // Offset -> length.
  std::map<uint64_t, uint64_t> used_;
};

}  // namespace barlease::memory
