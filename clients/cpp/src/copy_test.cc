#include "clients/cpp/src/copy.h"

#include <algorithm>
#include <array>

#include "barlease/error.h"
#include "barlease/window.h"
#include "tests/support/testing.h"

namespace barlease::internal {
namespace {

struct alignas(64) Block : std::array<std::byte, 512> {};

TEST_CASE("every routine copies just its range at every alignment") {
  Block source{};
  for (size_t i = 0; i < source.size(); ++i) source[i] = static_cast<std::byte>(1 + i % 251);
  REQUIRE(std::string(SupportedRoutines().back().name) == "portable");
  for (const LineRoutines& routines : SupportedRoutines()) {
    size_t wrong = 0;
    for (size_t combined = 64; combined < 128; ++combined) {
      for (size_t size = 0; size < 270; ++size) {
        const size_t plain = 64 + (combined * 7 + size) % 64;
        Block stored{};
        Block loaded{};
        StoreCombined(routines, &stored[combined], &source[plain], size);
        LoadCombined(routines, &loaded[plain], &source[combined], size);
        Block expected{};
        std::copy_n(&source[plain], size, &expected[combined]);
        wrong += stored == expected ? 0 : 1;
        expected = {};
        std::copy_n(&source[combined], size, &expected[plain]);
        wrong += loaded == expected ? 0 : 1;
      }
    }
    INFO(routines.name);
    CHECK(wrong == 0);
  }
}

TEST_CASE("a window refuses what lies outside it or may not be written") {
  Block memory{};
  const Window window(memory.data(), 100, /*writable=*/true, /*write_combined=*/true);
  char byte = 'x';
  CHECK_THROWS_AS(window.Write(100, &byte, 1), InvalidArgumentError);
  CHECK_THROWS_AS(window.Write(2, &byte, SIZE_MAX), InvalidArgumentError);
  CHECK_THROWS_AS(window.Read(SIZE_MAX, &byte, 2), InvalidArgumentError);
  CHECK_THROWS_AS(window.Subwindow(50, 51), InvalidArgumentError);
  CHECK_THROWS_AS(Window(memory.data(), 100, false, false).Write(0, &byte, 1), AccessDeniedError);
  CHECK((memory == Block{}));
  window.Subwindow(50, 50).Write(49, &byte, 1);
  CHECK(memory[99] == std::byte{'x'});
}

}  // namespace
}  // namespace barlease::internal
