#include "tests/gpu/ring_kernel.h"

#include <cuda_runtime.h>

#include <stdexcept>

#include "barlease/raw_ring.cuh"

namespace barlease::testing {
namespace {

constexpr unsigned kThreads = 96;

__device__ RingKernelResult ring_result;

__global__ void Echo(GpuRing in, GpuRing out, uint64_t timeout_ns) {
  BlockConsumer consumer(in);
  BlockProducer producer(out);
  RingKernelResult result;
  RingFrame from;
  RingFrame to;
  while ((result.last = consumer.Next(from, timeout_ns)) == RingStatus::kOk &&
         (result.last = producer.Reserve(to, from.length(), timeout_ns)) == RingStatus::kOk) {
    from.ForEach([&](uint64_t i, RingChunk chunk) { to.Store(i, chunk); });
    producer.Publish(to);
    ++result.taken;
  }
  producer.Close();
  if (threadIdx.x == 0) ring_result = result;
}

__global__ void CheckRaw(GpuRawRing ring, uint64_t length, volatile uint64_t* progress,
                         uint64_t timeout_ns) {
  __shared__ RingChunk samples[1024 / sizeof(RingChunk)];
  const auto* bytes = reinterpret_cast<const uint8_t*>(samples);
  BlockRawReader reader(ring);
  RingKernelResult result;
  while (result.last == RingStatus::kOk || result.last == RingStatus::kOverrun) {
    const uint64_t start = reader.position();
    if (threadIdx.x == 0) *progress = start + 1;
    result.last = reader.Read(samples, length, timeout_ns);
    if (result.last != RingStatus::kOk) continue;
    bool right = true;
    for (uint64_t i = threadIdx.x; i < length; i += kThreads) {
      right &= bytes[i] == RawSample(start + i);
    }
    ++result.taken;
    result.wrong += __syncthreads_and(right) ? 0 : 1;
  }
  result.overruns = reader.overruns();
  result.lost_bytes = reader.lost_bytes();
  if (threadIdx.x == 0) ring_result = result;
}

void Succeed(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

}  // namespace

void LaunchRingEcho(GpuRing in, GpuRing out, uint64_t timeout_ns) {
  void* arguments[] = {&in, &out, &timeout_ns};
  Succeed(cudaLaunchKernel(Echo, 1, kThreads, arguments));
}

void LaunchRawCheck(GpuRawRing ring, uint64_t length, uint64_t* progress, uint64_t timeout_ns) {
  // NOLINTNEXTLINE(bugprone-multi-level-implicit-pointer-conversion): as CUDA takes them.
  void* arguments[] = {&ring, &length, &progress, &timeout_ns};
  Succeed(cudaLaunchKernel(CheckRaw, 1, kThreads, arguments));
}

RingKernelResult AwaitRingKernel() {
  Succeed(cudaDeviceSynchronize());
  RingKernelResult result;
  Succeed(cudaMemcpyFromSymbol(&result, ring_result, sizeof result));
  return result;
}

}  // namespace barlease::testing
