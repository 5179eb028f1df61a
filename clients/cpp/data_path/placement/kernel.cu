// The measurements of placement.cc. `./dev format` makes kernel_ptx.inc from this file.

#include "barlease/placement.cuh"
#include "clients/cpp/data_path/placement/protocol.h"

namespace barlease::internal::placement_protocol {
namespace {

// Whether all of the words equal the first, which is put into `first`.
__device__ bool LoadAll(const volatile uint64_t* words, unsigned count, uint64_t& first) {
  first = words[0];
  uint64_t differences = 0;
#pragma unroll
  for (unsigned row = 0; row < kWordsPerLane; ++row)
    differences |= words[min(row * kLanes + Lane(), count - 1)] ^ first;
  return __all_sync(kWholeWarp, differences == 0);
}

}  // namespace

extern "C" __global__ void BarleaseProbe(ProbeJob job) {
  unsigned fewest = UINT32_MAX;
#pragma unroll 1
  for (int sample = 0; sample < 64; ++sample) {
    // The blocks rarely meet at the line, so that none waits for another.
    __nanosleep(1000 + 7 * blockIdx.x);
    const auto start = static_cast<unsigned>(clock64());
    uint64_t first = 0;
    // The branch keeps the second reading of the clock behind the loads.
    if (LoadAll(job.polled, job.words, first)) __syncwarp();
    fewest = min(fewest, static_cast<unsigned>(clock64()) - start);
  }
  if (Lane() == 0 && Multiprocessor() < GpuPlacement::kMost) job.cycles[Multiprocessor()] = fewest;
}

extern "C" __global__ void BarleaseEcho(const __grid_constant__ EchoJob job) {
  if (!TakePlace(job.placement, job.claim, job.launch)) return;
  volatile uint64_t* output = job.output;
  const uint64_t start = NowNs();
  for (uint64_t last = 0; last != kEndOfEcho;) {
    const bool late = NowNs() - start > job.life_ns;
    uint64_t number = 0;
    if (LoadAll(job.input, job.input_words, number) && number != last) {
#pragma unroll 1
      for (unsigned i = Lane(); i < job.output_words; i += kLanes) output[i] = number;
      last = number;
    }
    if (__any_sync(kWholeWarp, late)) return;
  }
}

}  // namespace barlease::internal::placement_protocol
