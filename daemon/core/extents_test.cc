#include "daemon/core/extents.h"

#include "daemon/core/fixture.h"

namespace barlease::core::fake {
namespace {

Extent At(uint64_t address, uint64_t length) { return {PhysicalAddress{address}, length}; }
using Extents = std::vector<Extent>;

TEST_CASE("a slice follows the pages where they lie and never assumes base plus offset") {
  const Extents pages = {At(0x9000, 0x1000), At(0x2000, 0x1000), At(0x3000, 0x1000)};
  CHECK(SliceExtents(pages, {0xff0, 0x1020}) == Extents{At(0x9ff0, 0x10), At(0x2000, 0x1010)});
  CHECK(SliceExtents(pages, {0x1000, 1}) == Extents{At(0x2000, 1)});
  CHECK(SliceExtents(pages, {0x2fff, 1}) == Extents{At(0x3fff, 1)});
}

TEST_CASE("long extents are split where the next piece is aligned") {
  CHECK(FitExtents({At(0x1000, 250)}, {.max_extent_bytes = 100}).value() ==
        Extents{At(0x1000, 100), At(0x1064, 100), At(0x10c8, 50)});
  CHECK(FitExtents({At(0x1000, 228)}, {.max_extent_bytes = 100, .alignment_bytes = 64}).value() ==
        Extents{At(0x1000, 64), At(0x1040, 64), At(0x1080, 100)});
}

TEST_CASE("each DMA limit holds at its exact boundary") {
  CHECK(FitExtents({At(0, 300)}, {.max_extents = 3, .max_extent_bytes = 100}).ok());
  CHECK_THAT(Text(FitExtents({At(0, 301)}, {.max_extents = 3, .max_extent_bytes = 100})),
             Says("takes 4 extents and at most 3"));
  CHECK(FitExtents({At(0xfffff000, 0x1000)}, {.address_mask = 0xffffffff}).ok());
  CHECK_THAT(Text(FitExtents({At(0xfffff000, 0x1001)}, {.address_mask = 0xffffffff})),
             Says("needs 33 address bits"));
  CHECK(Why(FitExtents({At(0x1000, 64), At(0x2020, 64)}, {.alignment_bytes = 64})) ==
        Reason::kDmaLimitsUnmet);
  CHECK(Why(FitExtents({At(0, uint64_t{1} << 40)}, {.max_extent_bytes = 1})) ==
        Reason::kDmaLimitsUnmet);
}

TEST_CASE("limits that make no sense are refused") {
  CHECK(Why(CheckDmaLimits({.alignment_bytes = 48})) == Reason::kBadRequest);
  CHECK(Why(CheckDmaLimits({.address_mask = 32})) == Reason::kBadRequest);
  CHECK(Why(CheckDmaLimits({.max_extent_bytes = 32, .alignment_bytes = 64})) ==
        Reason::kBadRequest);
  CHECK(CheckDmaLimits({.address_mask = kUnlimited}).ok());
}

}  // namespace
}  // namespace barlease::core::fake
