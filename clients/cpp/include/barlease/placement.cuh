// Runs a resident kernel's one block on a multiprocessor that placement.h has chosen:
//
//   __device__ unsigned claim;
//   __global__ void Control(barlease::GpuPlacement placement, ...) {
//     if (!barlease::TakePlace(placement, &claim)) return;
//     ...
//   Control<<<placement.blocks, threads>>>(placement, ...);

#pragma once

#include "barlease/channel.cuh"
#include "barlease/gpu_placement.h"

namespace barlease {
namespace internal {

__device__ inline unsigned Multiprocessor() {
  unsigned number = 0;
  asm("mov.u32 %0, %%smid;" : "=r"(number));
  return number;
}

}  // namespace internal

// Returns true in one block of the launch. If the chosen multiprocessors are full, that block is on
// another. All threads call it. `claim` is a word of GPU memory that was zero at first, and
// `launch` counts the launches that have used it, from 1.
__device__ inline bool TakePlace(const GpuPlacement& placement, unsigned* claim,
                                 unsigned launch = 1) {
  constexpr uint64_t kHeadStartNs = 5000;
  bool taken = false;
  if (threadIdx.x == 0) {
    const auto open = [&] { return *static_cast<volatile unsigned*>(claim) != launch; };
    const uint64_t start = internal::NowNs();
    const bool chosen = placement.Has(internal::Multiprocessor());
    while (!chosen && open() && internal::NowNs() - start < kHeadStartNs) {
    }
    taken = (chosen || open()) && atomicExch(claim, launch) != launch;
  }
  return __syncthreads_or(taken);
}

}  // namespace barlease
