// The kernels of `matrix` and `throughput`. cuBLAS has no product of 32-bit integers.

#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace barlease::bench {

inline constexpr unsigned kMatrixThreads = 256;
inline constexpr unsigned kTile = 64;

// A thread for each four elements.
static __global__ void AddMatrices(const uint4* a, const uint4* b, uint4* c, unsigned fours) {
  const unsigned i = blockIdx.x * kMatrixThreads + threadIdx.x;
  if (i >= fours) return;
  const uint4 p = a[i];
  const uint4 q = b[i];
  c[i] = {p.x + q.x, p.y + q.y, p.z + q.z, p.w + q.w};
}

// A block for each tile of the product, and a thread for 4 × 4 of that. Each load from `a` and `b`
// serves 64 products and is part of a whole line, which matters most when they lie across PCIe.
static __global__ void __launch_bounds__(kMatrixThreads)
    MultiplyMatrices(const uint32_t* a, const uint32_t* b, uint32_t* c, unsigned n) {
  constexpr unsigned kDepth = 32;
  constexpr unsigned kSide = 16;
  constexpr unsigned kEach = kTile / kSide;
  // The padding spreads a column over the banks.
  __shared__ uint32_t left[kTile][kDepth + 1];
  __shared__ uint32_t right[kDepth][kTile];
  const unsigned top = blockIdx.y * kTile;
  const unsigned edge = blockIdx.x * kTile;
  const unsigned y = threadIdx.x / kSide;
  const unsigned x = threadIdx.x % kSide;
  const auto load = [n](const uint32_t* matrix, unsigned row, unsigned column) {
    return row < n && column < n ? matrix[row * n + column] : 0;
  };
  uint32_t sums[kEach][kEach] = {};
  for (unsigned depth = 0; depth < n; depth += kDepth) {
#pragma unroll
    for (unsigned first = 0; first < kTile * kDepth; first += kMatrixThreads) {
      const unsigned i = first + threadIdx.x;
      left[i / kDepth][i % kDepth] = load(a, top + i / kDepth, depth + i % kDepth);
      right[i / kTile][i % kTile] = load(b, depth + i / kTile, edge + i % kTile);
    }
    // The tiles are whole before they are used.
    __syncthreads();
#pragma unroll 8
    for (unsigned k = 0; k < kDepth; ++k) {
      for (unsigned i = 0; i < kEach; ++i) {
        for (unsigned j = 0; j < kEach; ++j)
          sums[i][j] += left[y + i * kSide][k] * right[k][x + j * kSide];
      }
    }
    // And used before the next overwrite them.
    __syncthreads();
  }
  for (unsigned i = 0; i < kEach; ++i) {
    for (unsigned j = 0; j < kEach; ++j) {
      const unsigned row = top + y + i * kSide;
      const unsigned column = edge + x + j * kSide;
      if (row < n && column < n) c[row * n + column] = sums[i][j];
    }
  }
}

}  // namespace barlease::bench
