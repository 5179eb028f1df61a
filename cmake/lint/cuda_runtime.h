// Just enough of CUDA for clang-tidy to read our kernels as plain C++. Nothing is built with it.

#pragma once

#include <cmath>
#include <cstddef>
#include <cstring>

#define __host__
#define __device__
#define __global__
#define __shared__ thread_local
#define __grid_constant__
#define __launch_bounds__(...)

struct int2 {
  int x, y;
};
struct uint2 {
  unsigned x, y;
};
struct float4 {
  float x, y, z, w;
};
struct uint4 {
  unsigned x, y, z, w;
};
struct dim3 {
  dim3(unsigned, unsigned = 1);
};
struct int4 {
  int x, y, z, w;
};
extern const struct Index {
  unsigned x, y, z;
} threadIdx, blockDim, blockIdx, gridDim;

int max(int, int);
unsigned max(unsigned, unsigned);
unsigned min(unsigned, unsigned);
int __float2int_rn(float);
float __uint_as_float(unsigned);
unsigned __float_as_uint(float);
long long clock64();
void __nanosleep(unsigned);
size_t __cvta_generic_to_shared(const void*);
void* __cvta_shared_to_generic(size_t);
unsigned atomicExch(unsigned*, unsigned);
bool __syncthreads_or(bool);
int __syncthreads_count(bool);
void cudaGraphSetConditional(unsigned long long, unsigned);
int __dp2a_lo(int, int, int);
int __dp2a_hi(int, int, int);
unsigned atomicAdd(unsigned*, unsigned);
[[noreturn]] void __trap();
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
cudaError_t cudaDeviceReset();
cudaError_t cudaMalloc(void**, size_t);
cudaError_t cudaFree(void*);
cudaError_t cudaMallocHost(void**, size_t);
cudaError_t cudaFreeHost(void*);

using cudaStream_t = struct CUstream_st*;
using cudaGraph_t = struct CUgraph_st*;
using cudaGraphExec_t = struct CUgraphExec_st*;
enum {
  cudaStreamNonBlocking,
  cudaStreamCaptureModeThreadLocal,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost
};
cudaError_t cudaStreamCreateWithFlags(cudaStream_t*, int);
cudaError_t cudaStreamDestroy(cudaStream_t);
cudaError_t cudaStreamSynchronize(cudaStream_t);
cudaError_t cudaMemcpyAsync(void*, const void*, size_t, int, cudaStream_t);
cudaError_t cudaStreamBeginCapture(cudaStream_t, int);
cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t*);
cudaError_t cudaGraphInstantiate(cudaGraphExec_t*, cudaGraph_t);
cudaError_t cudaGraphLaunch(cudaGraphExec_t, cudaStream_t);
cudaError_t cudaGraphDestroy(cudaGraph_t);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t);

struct cudaFuncAttributes {};
template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, Kernel*);
template <class Kernel>
cudaError_t cudaLaunchKernel(Kernel*, dim3, dim3, void**, size_t = 0, cudaStream_t = nullptr) {
  return {};
}
template <class Symbol>
cudaError_t cudaMemcpyFromSymbol(void*, const Symbol&, size_t);
