// A loop's round trip moves by a tenth with the multiprocessor that polls, and with the places of
// its channels in memory. These calls choose by a short measurement, which takes up to 0.1 s. They
// launch kernels, so call them before your own resident kernel starts.

#pragma once

#include "barlease/gpu_placement.h"
#include "barlease/lease.h"

namespace barlease {

// The multiprocessors that are quickest to load `length` bytes at `offset`. It changes no byte, so
// it also suits a stream that has a writer already.
BARLEASE_API GpuPlacement PlaceNear(const GpuView& polled, uint64_t offset, uint64_t length);

// A lease's bytes, in which a channel of `channel_bytes` is to lie.
struct ChannelRoom {
  Window window;
  GpuView gpu;
  uint64_t channel_bytes = 0;
};

struct Placement {
  // Where to put the two channels. Tell these to the other sides.
  uint64_t input_offset = 0;
  uint64_t output_offset = 0;
  GpuPlacement gpu;
  // That of an echo, with the channels there.
  Duration round_trip{};
};

// Times an echo at up to 16 places in each room, 4 KiB apart. It needs write access to both rooms,
// which no other side may use yet, and it leaves zeros at those places. If you can, call it on the
// core that will write the input.
BARLEASE_API Placement FindPlacement(const ChannelRoom& input, const ChannelRoom& output);

}  // namespace barlease
