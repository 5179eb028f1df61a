#pragma once

#include <cstdint>

#include "barlease/anywhere.h"

namespace barlease {

// The multiprocessors that suit a resident kernel, for TakePlace (placement.cuh). The default is
// one block, anywhere.
struct GpuPlacement {
  static constexpr unsigned kMost = 256;

  BARLEASE_ANYWHERE bool Has(unsigned multiprocessor) const {
    return blocks == 1 || (multiprocessor < kMost &&
                           (chosen[multiprocessor / 32] >> multiprocessor % 32 & 1) != 0);
  }
  void Add(unsigned multiprocessor) { chosen[multiprocessor / 32] |= 1U << multiprocessor % 32; }

  // How many blocks to launch.
  uint32_t blocks = 1;
  uint32_t chosen[kMost / 32] =
      {};  // NOLINT(modernize-avoid-c-arrays): kernels have no std::array.
};

}  // namespace barlease
