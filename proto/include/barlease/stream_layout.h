// How a stream's frames lie in its buffer, for the broker, the CPU sides, kernels and hardware.
// docs/stream-layout.md has the same as a specification.
//
// Frames are numbered from 1, and zeroed memory is an empty stream. Words are 64 bits,
// little-endian, and arrive whole. A slot's stamp alone says which frame the slot holds.

#pragma once

#include <cstddef>
#include <cstdint>

#include "barlease/anywhere.h"

namespace barlease {

// The head is the number of the last whole frame.
inline constexpr size_t kStreamHeadOffset = 0;
// A writer that has no CPU side of its own may write frames up to the number in this word.
inline constexpr size_t kStreamLimitOffset = 64;
// It loads that word again after a frame, once this time has passed or half of the slots are used.
inline constexpr uint64_t kStreamLimitLifeNs = 40'000;
inline constexpr size_t kStreamChannelOffset = 256;
inline constexpr size_t kStreamHeadersOffset = 4608;

// In the head, this bit says that the writer has closed the stream.
inline constexpr uint64_t kStreamClosed = uint64_t{1} << 63;
// In a stamp, this bit says that the frame is still being written.
inline constexpr uint64_t kSlotBusy = uint64_t{1} << 63;
// In the tagged channel, this time says that the frame has metadata, which only its slot holds.
inline constexpr int64_t kSeeSlot = INT64_MIN;
inline constexpr uint64_t kLongestTaggedStreamFrame = 3064;

// The frame number in a head or a stamp.
BARLEASE_ANYWHERE constexpr uint64_t FrameNumber(uint64_t word) { return word << 1 >> 1; }

// The frame's metadata follows it.
struct FrameHeader {
  uint64_t stamp;
  int64_t time_ns;
  uint64_t length;
  uint64_t meta_length;
};

struct StreamGeometry {
  uint64_t frame_bytes = 0;
  uint32_t slots = 0;
  uint32_t meta_bytes = 0;
  bool tagged = false;
  // Zero if every frame fills its slot. Otherwise a frame's length is a multiple of this.
  uint64_t row_bytes = 0;

  BARLEASE_ANYWHERE constexpr bool Allows(uint64_t length) const {
    return length == frame_bytes ||
           (row_bytes != 0 && length < frame_bytes && length % row_bytes == 0);
  }
  BARLEASE_ANYWHERE constexpr uint32_t SlotOf(uint64_t number) const {
    return static_cast<uint32_t>((number - 1) % slots);
  }
  BARLEASE_ANYWHERE constexpr uint64_t HeaderOffset(uint32_t slot) const {
    return kStreamHeadersOffset + slot * Whole(sizeof(FrameHeader) + meta_bytes, 64);
  }
  BARLEASE_ANYWHERE constexpr uint64_t SlotOffset(uint32_t slot) const {
    return Whole(HeaderOffset(slots), 4096) +
           slot * Whole(frame_bytes, frame_bytes < 4096 ? 256 : 4096);
  }
  BARLEASE_ANYWHERE constexpr uint64_t size_bytes() const { return SlotOffset(slots); }
  // A frame of the tagged channel is the stream's frame in whole words, and then its time.
  BARLEASE_ANYWHERE constexpr uint64_t tagged_bytes() const { return Whole(frame_bytes, 8) + 8; }

  BARLEASE_ANYWHERE static constexpr uint64_t Whole(uint64_t bytes, uint64_t unit) {
    return (bytes + unit - 1) / unit * unit;
  }
};

}  // namespace barlease
