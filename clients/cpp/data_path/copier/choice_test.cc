#include "clients/cpp/data_path/copier/choice.h"

#include "tests/support/testing.h"

namespace barlease::internal {
namespace {

constexpr Engines kAll{true, true, true};

TEST_CASE("a copy gets the fastest of the engines that there are, to the byte") {
  const Crossover crossover{.bar_over_kernel = 100, .bar_over_dma = 200, .kernel_over_dma = 300};
  const auto choices = [&](Engines engines) {
    std::string letters;
    for (const size_t length : {100, 101, 200, 201, 300, 301}) {
      letters += "?bdk"[static_cast<size_t>(ChooseEngine(engines, crossover, length))];
    }
    return letters;
  };
  CHECK(choices(kAll) == "bkkkkd");
  CHECK(choices({.bar = true, .dma = true}) == "bbbddd");
  CHECK(choices({.dma = true, .kernel = true}) == "kkkkkd");
  CHECK(choices({.dma = true}) == "dddddd");
  CHECK(choices({.bar = true}) == "bbbbbb");
}

TEST_CASE("calibration finds where the engines cross, through one bad sample") {
  const auto time = [](Engine engine, size_t length) {
    if (engine == Engine::kBar) return Duration(length == 256 ? 1'000'000 : 1000 + length);
    return Duration(engine == Engine::kKernel ? 3000 + length / 8 : 9000 + length / 16);
  };
  CHECK(FindCrossover(kAll, {}, 1 << 20, time) == Crossover{2048, 8192, 65536});
  CHECK(FindCrossover(kAll, {}, 4096, time) == Crossover{2048, 4096, 4096});
  CHECK(FindCrossover({.bar = true, .dma = true}, {1, 2, 3}, 1 << 20, time) ==
        Crossover{1, 8192, 3});
}

}  // namespace
}  // namespace barlease::internal
