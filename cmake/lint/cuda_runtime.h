// Just enough of CUDA for clang-tidy to read our kernels as plain C++. Nothing is built with it.

#pragma once

#include <cstddef>

#define __host__
#define __device__
#define __global__
#define __shared__ static
#define __launch_bounds__(threads)

struct int4 {
  int x, y, z, w;
};
extern const struct Index {
  unsigned x, y, z;
} threadIdx, blockDim, blockIdx;

int max(int, int);
int __dp2a_lo(int, int, int);
int __dp2a_hi(int, int, int);
unsigned atomicAdd(unsigned*, unsigned);
void __syncwarp();
void __syncthreads();
bool __syncthreads_and(bool);
bool __all_sync(unsigned, bool);
bool __any_sync(unsigned, bool);
template <class T>
T __ldcv(const T*);
void __threadfence();
void __threadfence_system();
template <class T>
T __shfl_sync(unsigned, T, int);
template <class T>
T __shfl_xor_sync(unsigned, T, int);

enum cudaError_t { cudaSuccess };
inline constexpr unsigned cudaDeviceScheduleBlockingSync = 4;
const char* cudaGetErrorString(cudaError_t);
cudaError_t cudaSetDevice(int);
cudaError_t cudaSetDeviceFlags(unsigned);
cudaError_t cudaDeviceSynchronize();
template <class Kernel>
cudaError_t cudaLaunchKernel(Kernel*, unsigned, unsigned, void**);
template <class Symbol>
cudaError_t cudaMemcpyFromSymbol(void*, const Symbol&, size_t);
