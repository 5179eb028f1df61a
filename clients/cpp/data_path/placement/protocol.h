// What placement.cc and its kernels agree on.

#pragma once

#include "barlease/gpu_placement.h"

namespace barlease::internal::placement_protocol {

// The kernels have one warp, and each lane has this many words of a channel.
inline constexpr unsigned kWordsPerLane = 4;
inline constexpr unsigned kMostWords = 32 * kWordsPerLane;
// In the input's words, it ends the echo.
inline constexpr uint64_t kEndOfEcho = UINT64_MAX;

// It loads `words`, and stores the fewest cycles that this took for its multiprocessor.
struct ProbeJob {
  const uint64_t* polled;
  unsigned words;
  uint32_t* cycles;
};

// Whenever all of the input's words have one new number, it stores that into the output's words.
struct EchoJob {
  const uint64_t* input;
  uint64_t* output;
  unsigned input_words;
  unsigned output_words;
  GpuPlacement placement;
  unsigned* claim;
  unsigned launch;
  uint64_t life_ns;
};

}  // namespace barlease::internal::placement_protocol
