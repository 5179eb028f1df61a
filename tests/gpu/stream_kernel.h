// Kernels on streams of 64-bit words. Word i of frame n is n + i.

#pragma once

#include "barlease/stream_cursor.h"

namespace barlease::testing {

struct StreamKernelResult {
  uint64_t frames = 0;
  uint64_t wrong = 0;
  uint64_t missed = 0;
  StreamStatus last = StreamStatus::kOk;
};

inline constexpr size_t kRelayedWords = 24;

// A block checks each frame where it lies.
void LaunchStreamChecker(const GpuStream& input, uint64_t timeout_ns);
// A warp writes each latest frame of kRelayedWords on, and then closes the output.
void LaunchStreamRelay(const GpuStream& input, const GpuStream& output, uint64_t timeout_ns);
StreamKernelResult AwaitStreamKernel();

}  // namespace barlease::testing
