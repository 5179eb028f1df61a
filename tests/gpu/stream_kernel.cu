#include "tests/gpu/stream_kernel.h"

#include <cuda_runtime.h>

#include <stdexcept>

#include "barlease/stream.cuh"

namespace barlease::testing {
namespace {

constexpr unsigned kCheckingThreads = 128;

struct RelayedFrame {
  uint64_t words[kRelayedWords];
};

__device__ StreamKernelResult stream_result;

__global__ void CheckStream(GpuStream input, uint64_t timeout_ns) {
  __shared__ BorrowedFrame frame;
  KernelStreamReader reader(input);
  StreamKernelResult result;
  while (__syncthreads_and(threadIdx.x != 0 ||
                           (result.last = reader.Borrow(frame, timeout_ns)) == StreamStatus::kOk)) {
    const auto* words = reinterpret_cast<const uint64_t*>(frame.data);
    bool right = true;
    for (uint64_t i = threadIdx.x; i < frame.length / 8; i += kCheckingThreads)
      right &= words[i] == frame.number + i;
    right = __syncthreads_and(right);
    if (threadIdx.x != 0 || reader.Return() != StreamStatus::kOk) continue;
    ++result.frames;
    result.wrong += right ? 0 : 1;
  }
  result.missed = reader.missed();
  if (threadIdx.x == 0) stream_result = result;
}

__global__ void RelayStream(GpuStream input, GpuStream output, uint64_t timeout_ns) {
  __shared__ Timed<RelayedFrame> frame;
  WarpLatestReader<RelayedFrame> reader(input);
  WarpStreamWriter<RelayedFrame> writer(output);
  StreamKernelResult result;
  while ((result.last = reader.Read(frame, timeout_ns)) == StreamStatus::kOk) {
    ++result.frames;
    const bool right = frame.frame.words[0] == reader.number();
    result.wrong += writer.Write(frame, timeout_ns) == StreamStatus::kOk && right ? 0 : 1;
  }
  writer.Close();
  result.missed = reader.missed();
  if (threadIdx.x == 0) stream_result = result;
}

void CheckCall(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

}  // namespace

void LaunchStreamChecker(const GpuStream& input, uint64_t timeout_ns) {
  GpuStream stream = input;
  void* arguments[] = {&stream, &timeout_ns};
  CheckCall(cudaLaunchKernel(CheckStream, 1, kCheckingThreads, arguments));
}

void LaunchStreamRelay(const GpuStream& input, const GpuStream& output, uint64_t timeout_ns) {
  GpuStream from = input;
  GpuStream to = output;
  void* arguments[] = {&from, &to, &timeout_ns};
  CheckCall(cudaLaunchKernel(RelayStream, 1, 32, arguments));
}

StreamKernelResult AwaitStreamKernel() {
  CheckCall(cudaDeviceSynchronize());
  StreamKernelResult result;
  CheckCall(cudaMemcpyFromSymbol(&result, stream_result, sizeof result));
  return result;
}

}  // namespace barlease::testing
