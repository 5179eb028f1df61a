#include "daemon/memory/pci/range_allocator.h"

#include "tests/support/testing.h"

namespace barlease::memory {
namespace {

using core::Range;

constexpr Range kSpace{1000, 100};

TEST_CASE("ranges fill a space to its last byte, and a freed one is the next to go") {
  RangeAllocator ranges;
  CHECK(ranges.Take(30, kSpace) == Range{1000, 30});
  CHECK(ranges.Take(30, kSpace) == Range{1030, 30});
  CHECK(!ranges.Take(41, kSpace));
  CHECK(ranges.Take(40, kSpace) == Range{1060, 40});
  CHECK(ranges.Gaps(kSpace).empty());

  ranges.Free({1000, 30});
  ranges.Free({1060, 40});
  CHECK(!ranges.Take(70, kSpace));
  CHECK(ranges.Take(35, kSpace) == Range{1060, 35});
  ranges.Free({1030, 30});
  CHECK(ranges.Gaps(kSpace) == std::vector<Range>{{1000, 60}, {1095, 5}});
}

TEST_CASE("reserved ranges are passed over, and those outside the space show") {
  RangeAllocator ranges;
  ranges.Reserve({1010, 90});
  CHECK(ranges.AllWithin(kSpace));
  CHECK(!ranges.Take(11, kSpace));
  CHECK(!ranges.AllWithin({1011, 100}));
  CHECK(!ranges.AllWithin({1000, 99}));
  CHECK(ranges.Gaps({900, 105}) == std::vector<Range>{{900, 105}});
}

}  // namespace
}  // namespace barlease::memory
