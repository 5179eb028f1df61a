// Copies to and from write-combined memory, at any alignment. No store is outside the range, and
// no load is outside its lines. Aligned 8-byte words move whole, and in ascending order.

#pragma once

#include <cstddef>
#include <vector>

namespace barlease::internal {

// Each moves `lines` lines of 64 bytes, with the write-combined side aligned to 64.
struct LineRoutines {
  const char* name;
  void (*store)(std::byte* to, const std::byte* from, size_t lines);
  void (*load)(std::byte* to, const std::byte* from, size_t lines);
};

// Those that this CPU can run, the fastest first. The last is portable.
std::vector<LineRoutines> SupportedRoutines();

// Ends with a fence that orders the stores before all later ones.
void StoreCombined(const LineRoutines& routines, std::byte* to, const std::byte* from, size_t size);
// Begins with a fence that orders the loads after all earlier loads and stores.
void LoadCombined(const LineRoutines& routines, std::byte* to, const std::byte* from, size_t size);

}  // namespace barlease::internal
