#include "examples/tokamak/control_kernel.h"

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

#include "barlease/placement.cuh"
#include "barlease/stream.cuh"
#include "common/tokamak/plant.h"

namespace tokamak {
namespace {

constexpr int kThreadsPerCoil = 2;
constexpr int kThreads = kCoils * kThreadsPerCoil;
constexpr unsigned kReadingWarp = 0;
constexpr unsigned kWritingWarp = 1;
constexpr int kSensorsPerThread = kSensors / kThreadsPerCoil;

using TimedSamples = barlease::Timed<Samples>;
using TimedCurrents = barlease::Timed<Currents>;

// The loop's input and output: two streams, or two bare channels in either format. Every warp
// builds them, and calls Answer once the currents are whole.
struct Streams {
  using Place = barlease::GpuStream;
  __device__ Streams(const Place& input, const Place& output) : reader(input), writer(output) {}

  __device__ bool Read(TimedSamples& samples, uint64_t timeout_ns) {
    return reader.Read(samples, timeout_ns) == barlease::StreamStatus::kOk;
  }
  __device__ void Answer(const TimedCurrents& currents, unsigned warp, uint64_t timeout_ns) {
    if (warp == kWritingWarp)
      answered = writer.Write(currents, timeout_ns) == barlease::StreamStatus::kOk;
  }

  barlease::WarpLatestReader<Samples> reader;
  barlease::WarpStreamWriter<Currents> writer;
  // It is false once a lossless reader has held an answer up for too long.
  bool answered = true;
};

// The sensor may be quicker with its first frame than the launch is, so these begin with the
// latest.
struct Tagged {
  using Place = void*;
  __device__ Tagged(Place input, Place output)
      : reader(input, barlease::Start::kLatest), writer(output) {}

  __device__ bool Read(TimedSamples& samples, uint64_t timeout_ns) {
    return reader.Read(samples.frame, timeout_ns) == barlease::ReadStatus::kFrame;
  }
  __device__ void Answer(const TimedCurrents& currents, unsigned warp, uint64_t /*timeout_ns*/) {
    if (warp == kWritingWarp) writer.Write(currents.frame);
  }

  barlease::WarpReader<Samples> reader;
  barlease::WarpWriter<Currents> writer;
  const bool answered = true;
};

struct Trailer {
  using Place = void*;
  __device__ Trailer(Place input, Place output)
      : reader(input, barlease::Start::kLatest), writer(output) {}

  __device__ bool Read(TimedSamples& samples, uint64_t timeout_ns) {
    return reader.Guess(samples.frame, timeout_ns) == barlease::ReadStatus::kFrame;
  }
  __device__ void Answer(const TimedCurrents& currents, unsigned warp, uint64_t /*timeout_ns*/) {
    if (warp == kWritingWarp) writer.Stage(currents.frame);
    const bool right = __syncthreads_and(warp != kReadingWarp || reader.Confirm());
    if (right && warp == kWritingWarp) writer.Publish();
  }

  barlease::WarpGuesser<Samples> reader;
  barlease::WarpWriter<Currents, barlease::Format::kTrailer> writer;
  const bool answered = true;
};

// A process launches one controller.
__device__ unsigned placement_claim;

// One warp reads, one writes, and all of them multiply.
template <class Sides>
__global__ void __launch_bounds__(kThreads, 1)
    Control(typename Sides::Place input, typename Sides::Place output,
            const __grid_constant__ barlease::GpuPlacement placement, uint64_t patience_ns) {
  if (!barlease::TakePlace(placement, &placement_claim)) return;
  __shared__ TimedSamples samples;
  __shared__ TimedCurrents currents;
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
  Sides sides(input, output);
  __syncthreads();
  for (;;) {
    // The vote's result is slow to come, so nothing waits for it until the sums are done.
    const bool has_frame =
        __syncthreads_and(warp == kReadingWarp ? sides.Read(samples, patience_ns) : sides.answered);
    const int64_t time_ns = samples.time_ns;
    const auto* vectors = reinterpret_cast<const int4*>(samples.frame.sensor + first);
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
    if (first == 0) currents.frame.coil[coil] = Scale(sum);
    if (std::is_same_v<Sides, Streams>) currents.time_ns = time_ns;
    __syncthreads();
    if (!has_frame) break;
    sides.Answer(currents, warp, patience_ns);
  }
  if (warp == kWritingWarp) sides.writer.Close();
}

void Check(cudaError_t error) {
  if (error != cudaSuccess)
    throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(error));
}

template <class Sides>
void Launch(int ordinal, typename Sides::Place input, typename Sides::Place output,
            barlease::GpuPlacement placement) {
  Check(cudaSetDevice(ordinal));
  Check(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  uint64_t patience_ns = std::chrono::nanoseconds(kPatience).count();
  // NOLINTNEXTLINE(bugprone-multi-level-implicit-pointer-conversion): as CUDA takes them.
  void* arguments[] = {&input, &output, &placement, &patience_ns};
  Check(cudaLaunchKernel(Control<Sides>, placement.blocks, kThreads, arguments));
}

}  // namespace

void LaunchController(const barlease::GpuView& samples, const barlease::GpuView& currents,
                      barlease::Format format, const barlease::Placement& placement) {
  if (format == barlease::Format::kTrailer && !samples.peer_writes_ordered) {
    throw std::runtime_error(
        "this GPU may show a kernel a frame's trailer before its samples; use the tagged format");
  }
  (format == barlease::Format::kTagged
       ? Launch<Tagged>
       : Launch<Trailer>)(samples.ordinal, samples.pointer.As<std::byte>() + placement.input_offset,
                          currents.pointer.As<std::byte>() + placement.output_offset,
                          placement.gpu);
}

void LaunchController(const barlease::GpuView& samples, const barlease::GpuView& /*currents*/,
                      const barlease::GpuStream& input, const barlease::GpuStream& output) {
  Launch<Streams>(samples.ordinal, input, output, {});
}

void AwaitController() { Check(cudaDeviceSynchronize()); }

}  // namespace tokamak
