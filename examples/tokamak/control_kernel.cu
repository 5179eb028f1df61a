#include "examples/tokamak/control_kernel.h"

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

#include "barlease/channel.cuh"
#include "common/tokamak/plant.h"

namespace tokamak {
namespace {

constexpr int kThreadsPerCoil = 2;
constexpr int kThreads = kCoils * kThreadsPerCoil;
constexpr unsigned kReadingWarp = 0;
constexpr unsigned kWritingWarp = 1;
constexpr int kSensorsPerThread = kSensors / kThreadsPerCoil;

// The loop's two channels, in each format. Every warp calls Answer, once the currents are whole.
struct Tagged {
  barlease::WarpReader<Samples> reader;
  barlease::WarpWriter<Currents> writer;

  __device__ barlease::ReadStatus Read(Samples& samples, uint64_t timeout_ns) {
    return reader.Read(samples, timeout_ns);
  }
  __device__ void Answer(const Currents& currents, unsigned warp) {
    if (warp == kWritingWarp) writer.Write(currents);
  }
};

struct Trailer {
  barlease::WarpGuesser<Samples> reader;
  barlease::WarpWriter<Currents, barlease::Format::kTrailer> writer;

  __device__ barlease::ReadStatus Read(Samples& samples, uint64_t timeout_ns) {
    return reader.Guess(samples, timeout_ns);
  }
  __device__ void Answer(const Currents& currents, unsigned warp) {
    if (warp == kWritingWarp) writer.Stage(currents);
    const bool right = __syncthreads_and(warp != kReadingWarp || reader.Confirm());
    if (right && warp == kWritingWarp) writer.Publish();
  }
};

// One warp reads, one writes, and all of them multiply.
template <class Channels>
__global__ void __launch_bounds__(kThreads, 1)
    Control(void* input, void* output, uint64_t patience_ns) {
  __shared__ Samples samples;
  __shared__ Currents currents;
  const int coil = static_cast<int>(threadIdx.x) / kThreadsPerCoil;
  const int first = static_cast<int>(threadIdx.x) % kThreadsPerCoil * kSensorsPerThread;
  // This thread's part of the matrix stays in registers, four 8-bit gains to each.
  int gains[kSensorsPerThread / 4] = {};
#pragma unroll
  for (int i = 0; i < kSensorsPerThread; ++i) {
    gains[i / 4] |= (Gain(coil, first + i) & 0xff) << (8 * (i % 4));
  }

  // From the shuffle, the compiler knows that a branch on this keeps each warp together.
  const unsigned warp = __shfl_sync(0xffffffff, threadIdx.x / 32, 0);
  // Every warp builds these. The sensor may be quicker with its first frame than the launch is.
  Channels channels{decltype(Channels::reader)(input, barlease::Start::kLatest),
                    decltype(Channels::writer)(output)};
  __syncthreads();
  while (__syncthreads_and(warp != kReadingWarp ||
                           channels.Read(samples, patience_ns) == barlease::ReadStatus::kFrame)) {
    const auto* vectors = reinterpret_cast<const int4*>(samples.sensor + first);
    // Two sums, so that each multiply-add need not wait for the last.
    int even = 0;
    int odd = 0;
#pragma unroll
    for (int i = 0; i < kSensorsPerThread / 8; ++i) {
      const int4 eight = vectors[i];
      even = __dp2a_hi(eight.y, gains[2 * i], __dp2a_lo(eight.x, gains[2 * i], even));
      odd = __dp2a_hi(eight.w, gains[2 * i + 1], __dp2a_lo(eight.z, gains[2 * i + 1], odd));
    }
    const int part = even + odd;
    const int sum = part + __shfl_xor_sync(0xffffffff, part, 1);
    if (first == 0) currents.coil[coil] = Scale(sum);
    __syncthreads();
    channels.Answer(currents, warp);
  }
  if (warp == kWritingWarp) channels.writer.Close();
}

void Check(cudaError_t error) {
  if (error != cudaSuccess)
    throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(error));
}

}  // namespace

void LaunchController(const barlease::GpuView& samples, const barlease::GpuView& currents,
                      barlease::Format format) {
  if (format == barlease::Format::kTrailer && !samples.peer_writes_ordered) {
    throw std::runtime_error(
        "this GPU may show a kernel a frame's trailer before its samples; use the tagged format");
  }
  Check(cudaSetDevice(samples.ordinal));
  Check(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  void* input = samples.pointer.As();
  void* output = currents.pointer.As();
  uint64_t patience_ns = std::chrono::nanoseconds(kPatience).count();
  // NOLINTNEXTLINE(bugprone-multi-level-implicit-pointer-conversion): as CUDA takes them.
  void* arguments[] = {&input, &output, &patience_ns};
  Check(cudaLaunchKernel(format == barlease::Format::kTagged ? Control<Tagged> : Control<Trailer>,
                         1, kThreads, arguments));
}

void AwaitController() { Check(cudaDeviceSynchronize()); }

}  // namespace tokamak
