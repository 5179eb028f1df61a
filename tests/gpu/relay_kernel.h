#pragma once

#include <cstdint>

#include "barlease/channel_layout.h"
#include "barlease/lease.h"
#include "tests/support/pattern.h"

namespace barlease::testing {

// No whole number of words in either format, and more than two rows of a warp.
using RelayFrame = Pattern<443>;

struct RelayResult {
  uint64_t frames = 0;
  uint64_t missed = 0;
  // Torn, or not the frame that its number says.
  uint64_t wrong = 0;
  ReadStatus last = ReadStatus::kFrame;
};

// A warp checks each frame that it gets from `in` and sends it on to `out`, which it closes at the
// end. With `guess`, which is for the trailer format, a WarpGuesser reads.
void LaunchRelay(Format format, const GpuView& in, const GpuView& out, uint64_t timeout_ns,
                 bool guess = false);
RelayResult AwaitRelay();

}  // namespace barlease::testing
