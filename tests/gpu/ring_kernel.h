#pragma once

#include <cstdint>

#include "barlease/ring_layout.h"

namespace barlease::testing {

struct RingKernelResult {
  // Frames passed on, or reads that succeeded.
  uint64_t taken = 0;
  // These three are of a raw ring. `wrong` counts reads.
  uint64_t wrong = 0;
  uint64_t overruns = 0;
  uint64_t lost_bytes = 0;
  RingStatus last = RingStatus::kOk;
};

// The byte at `position` of a raw stream. It differs from lap to lap.
BARLEASE_ANYWHERE inline uint8_t RawSample(uint64_t position) {
  return static_cast<uint8_t>(position * 0x9e37'79b9'7f4a'7c15 >> 56);
}

// A block on GPU 0 sends each frame of `in` on to `out`, which it closes at the end.
void LaunchRingEcho(GpuRing in, GpuRing out, uint64_t timeout_ns);
// A block on GPU 0 reads `length` bytes at a time, at most 1024, and checks them. From when it has
// begun, it keeps one more than its position in `progress`.
void LaunchRawCheck(GpuRawRing ring, uint64_t length, uint64_t* progress, uint64_t timeout_ns);
RingKernelResult AwaitRingKernel();

}  // namespace barlease::testing
