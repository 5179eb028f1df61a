// Which engine a copy gets, and how crossovers are found. No engine is touched here.

#pragma once

#include <functional>

#include "barlease/copier.h"

namespace barlease::internal {

// The engines that a copy can have. One at least.
struct Engines {
  bool bar = false;
  bool dma = false;
  bool kernel = false;
};

inline Engine ChooseEngine(Engines engines, const Crossover& crossover, size_t length) {
  const bool kernel = engines.kernel && length <= crossover.kernel_over_dma;
  if (engines.bar &&
      (!engines.dma || length <= (kernel ? crossover.bar_over_kernel : crossover.bar_over_dma))) {
    return Engine::kBar;
  }
  return kernel ? Engine::kKernel : Engine::kDma;
}

// Each engine starts faster than the next, and moves bytes more slowly. `time` measures one copy of
// at most `longest` bytes. What `engines` cannot show stays as in `crossover`.
inline Crossover FindCrossover(Engines engines, Crossover crossover, size_t longest,
                               const std::function<Duration(Engine, size_t)>& time) {
  const auto last_win = [&](Engine quick, Engine strong) {
    size_t last = 0;
    // One loss may be noise.
    for (size_t length = 64, losses = 0; length <= longest && losses < 2; length *= 2) {
      if (time(quick, length) <= time(strong, length)) {
        last = length;
        losses = 0;
      } else {
        ++losses;
      }
    }
    return last;
  };
  if (engines.bar && engines.dma) crossover.bar_over_dma = last_win(Engine::kBar, Engine::kDma);
  if (engines.bar && engines.kernel)
    crossover.bar_over_kernel = last_win(Engine::kBar, Engine::kKernel);
  if (engines.kernel) crossover.kernel_over_dma = last_win(Engine::kKernel, Engine::kDma);
  return crossover;
}

}  // namespace barlease::internal
