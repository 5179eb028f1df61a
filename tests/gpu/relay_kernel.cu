#include "tests/gpu/relay_kernel.h"

#include <cuda_runtime.h>

#include <stdexcept>

#include "barlease/channel.cuh"

namespace barlease::testing {
namespace {

__device__ RelayResult relay_result;

__device__ bool IsFrame(const RelayFrame& frame, uint64_t number) {
  bool right = frame.Number() == number;
  for (size_t i = threadIdx.x; i < sizeof frame; i += 32)
    right &= frame.bytes[i] == RelayFrame::ByteOf(number, i);
  return __all_sync(0xffffffff, right);
}

__global__ void RelayGuesses(void* in, void* out, uint64_t timeout_ns) {
  __shared__ RelayFrame frame;
  WarpGuesser<RelayFrame> reader(in, Start::kLatest);
  WarpWriter<RelayFrame, Format::kTrailer> writer(out);
  RelayResult result;
  while ((result.last = reader.Guess(frame, timeout_ns)) == ReadStatus::kFrame) {
    writer.Stage(frame);
    if (!reader.Confirm()) continue;
    writer.Publish();
    ++result.frames;
    result.wrong += IsFrame(frame, reader.sequence()) ? 0 : 1;
  }
  writer.Close();
  result.missed = reader.missed();
  if (threadIdx.x == 0) relay_result = result;
}

template <Format kFormat>
__global__ void Relay(void* in, void* out, uint64_t timeout_ns) {
  __shared__ RelayFrame frame;
  WarpReader<RelayFrame, kFormat> reader(in, Start::kLatest);
  WarpWriter<RelayFrame, kFormat> writer(out);
  RelayResult result;
  while ((result.last = reader.Read(frame, timeout_ns)) == ReadStatus::kFrame) {
    ++result.frames;
    result.wrong += IsFrame(frame, reader.sequence()) ? 0 : 1;
    writer.Write(frame);
  }
  writer.Close();
  result.missed = reader.missed();
  if (threadIdx.x == 0) relay_result = result;
}

void Check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

}  // namespace

void LaunchRelay(Format format, const GpuView& in, const GpuView& out, uint64_t timeout_ns,
                 bool guess) {
  Check(cudaSetDevice(in.ordinal));
  void* input = in.pointer.As();
  void* output = out.pointer.As();
  // NOLINTNEXTLINE(bugprone-multi-level-implicit-pointer-conversion): as CUDA takes them.
  void* arguments[] = {&input, &output, &timeout_ns};
  Check(cudaLaunchKernel(format == Format::kTagged ? Relay<Format::kTagged>
                         : guess                   ? RelayGuesses
                                                   : Relay<Format::kTrailer>,
                         1, 32, arguments));
}

RelayResult AwaitRelay() {
  Check(cudaDeviceSynchronize());
  RelayResult result;
  Check(cudaMemcpyFromSymbol(&result, relay_result, sizeof result));
  return result;
}

}  // namespace barlease::testing
