// The rules by which a reader finds a stream's frames (stream_layout.h). The CPU side (stream.h)
// and the GPU side (stream.cuh) share them.

#pragma once

#include <cstddef>
#include <cstdint>

#include "barlease/enums.h"
#include "barlease/stream_layout.h"

namespace barlease {

enum class StreamStatus {
  kOk,
  kTimedOut,
  // The writer has closed the stream, and its last frame has been read.
  kClosed,
  // The writer has gone without closing the stream, and its last frame has been read.
  kWriterLost,
  // The frame is longer than the buffer for it. It stays, for a call with a longer buffer.
  kTooLong,
  // A frame was overwritten while it was borrowed, or before a lossless reader had read it. It
  // counts as missed, and the next call goes on.
  kOverrun,
  // This lossless reader has stalled past the writer's patience. It gets no more frames.
  kEvicted,
  // The writer has written what the layout rules out. The frame counts as missed.
  kCorrupt,
};

// A stream as a kernel takes it, from a side's gpu_stream(). It is valid while that side is open.
struct GpuStream {
  std::byte* data = nullptr;
  StreamGeometry geometry;
  // The rest is for a reader.
  ReaderPolicy policy = ReaderPolicy::kLossy;
  // Whether a kernel sees the writer's stores in their order.
  bool ordered = false;
  // These three words are its place, and how many frames it has read and missed. So a kernel goes
  // on where the last one has stopped.
  uint64_t* report = nullptr;
  // A lossless reader's place goes here too.
  uint64_t* seat = nullptr;
};

namespace internal {

// What a reader knows. It trusts no word of the writer's.
class StreamCursor {
 public:
  BARLEASE_ANYWHERE StreamCursor(const StreamGeometry& geometry, ReaderPolicy policy,
                                 uint64_t first, uint64_t read = 0, uint64_t missed = 0)
      : geometry_(geometry), policy_(policy), place_(first), read_(read), missed_(missed) {}

  // The number of the first frame that has been neither read nor missed.
  BARLEASE_ANYWHERE uint64_t place() const { return place_; }
  BARLEASE_ANYWHERE uint64_t read() const { return read_; }
  BARLEASE_ANYWHERE uint64_t missed() const { return missed_; }

  // With kOk, `header` is that of the frame at place(), which Finish must then judge. `memory` has
  // Head() and Header(number), which loads the stamp first, and the rest only if that is `number`.
  template <class Memory>
  BARLEASE_ANYWHERE StreamStatus Find(const Memory& memory, bool in_place, FrameHeader& header) {
    if (policy_ == ReaderPolicy::kLatest) SkipTo(FrameNumber(memory.Head()));
    for (uint32_t step = 0; step <= geometry_.slots + 1; ++step) {
      header = memory.Header(place_);
      if (header.stamp == place_) {
        if (geometry_.Allows(header.length) && header.meta_length <= geometry_.meta_bytes)
          return StreamStatus::kOk;
        SkipTo(place_ + 1);
        return StreamStatus::kCorrupt;
      }
      if (FrameNumber(header.stamp) <= place_) break;
      const uint64_t head = FrameNumber(memory.Head());
      SkipTo(place_ + 1);
      // The oldest frame is the next to be overwritten, so it would not last through a borrow, or
      // through another copy that is as slow as the last.
      if (policy_ != ReaderPolicy::kLossless && (in_place || torn_)) SkipTo(head);
      if (head >= geometry_.slots) SkipTo(head - geometry_.slots + 1);
      if (policy_ == ReaderPolicy::kLossless) return StreamStatus::kOverrun;
    }
    return StreamStatus::kTimedOut;
  }

  // Moves on. `stamp` is the slot's, loaded after the frame's bytes. Returns whether those were the
  // frame's.
  BARLEASE_ANYWHERE bool Finish(uint64_t stamp) {
    torn_ = stamp != place_;
    ++(torn_ ? missed_ : read_);
    ++place_;
    return !torn_;
  }

  // Counts the frames before `number` as missed. It never goes back.
  BARLEASE_ANYWHERE void SkipTo(uint64_t number) {
    if (number <= place_) return;
    missed_ += number - place_;
    place_ = number;
  }

 private:
  StreamGeometry geometry_;
  ReaderPolicy policy_;
  uint64_t place_;
  uint64_t read_;
  uint64_t missed_;
  bool torn_ = false;
};

}  // namespace internal
}  // namespace barlease
