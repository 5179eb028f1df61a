// Finds the leases that a request conflicts with, at a cost that does not grow with the leases
// that it does not.
//
// Ranges are kept by access mode and by the bit width of their length. Within one such class, a
// range that overlaps a request starts less than 2^width bytes before it, so one ordered scan per
// class finds them all, and one huge range does not slow the search among many small ones.

#pragma once

#include <bit>
#include <map>
#include <optional>
#include <utility>

#include "daemon/core/types.h"

namespace barlease::core {

class RangeIndex {
 public:
  void Insert(Range range, Access access, LeaseId id) {
    classes_[ClassOf(range, access)].emplace(std::pair(range.offset, id), range.length);
  }

  void Erase(Range range, Access access, LeaseId id) {
    const auto found = classes_.find(ClassOf(range, access));
    found->second.erase({range.offset, id});
    if (found->second.empty()) classes_.erase(found);
  }

  std::optional<LeaseId> FindConflict(Range range, Access access) const {
    for (const auto& [key, ranges] : classes_) {
      if (!Conflicts(access, key.first)) continue;
      const uint64_t reach = uint64_t{1} << key.second;
      const uint64_t from = range.offset > reach ? range.offset - reach : 0;
      for (auto it = ranges.lower_bound({from, LeaseId{}});
           it != ranges.end() && it->first.first < range.end(); ++it) {
        if (range.Overlaps({it->first.first, it->second})) return it->first.second;
      }
    }
    return std::nullopt;
  }

 private:
  using Class = std::pair<Access, int>;
  static Class ClassOf(Range range, Access access) {
    return {access, std::bit_width(range.length)};
  }

  // (offset, lease) -> length.
  std::map<Class, std::map<std::pair<uint64_t, LeaseId>, uint64_t>> classes_;
};

}  // namespace barlease::core
