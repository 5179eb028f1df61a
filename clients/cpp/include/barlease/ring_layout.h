// How a ring lies in memory, and the rules that its CPU sides (ring.h, raw_ring.h) and GPU sides
// (ring.cuh, raw_ring.cuh) share. docs/rings.md has the same as a specification.
//
// A ring is `capacity` bytes of data, a power of two, and then the producer's line. The consumer's
// index lies elsewhere. A position counts bytes modulo 2^64, and lies at offset position %
// capacity. Zeroed memory is an empty ring. Words are 64 bits, little-endian, and arrive whole.

#pragma once

#include <cstddef>
#include <cstdint>

#include "barlease/channel_layout.h"

namespace barlease {

enum class RingStatus {
  kOk,
  kTimedOut,
  // The producer has closed the ring, and too little is left in it for this call.
  kClosed,
  // The frame is longer than the ring, or than the buffer for it. Nothing has changed.
  kTooLong,
  // Raw rings only: samples were overwritten unread. The next read begins with new ones.
  kOverrun,
  // The other side has written what the layout rules out. Stop both, and zero ring and index.
  kCorrupt,
};

inline constexpr uint64_t kRingLine = kChannelAlignment;
inline constexpr uint64_t kRingMinCapacity = 2 * kRingLine;
// The consumer's index, which is the tail and then nothing. Give it a page of its own.
inline constexpr uint64_t kRingIndexBytes = kRingLine;
// In the head word of a ring of frames.
inline constexpr uint64_t kRingClosed = 1;

// The length of a ring's lease.
BARLEASE_ANYWHERE constexpr uint64_t RingBytes(uint64_t capacity) { return capacity + kRingLine; }
// What a frame takes of the capacity: a line for its header, and whole lines for its bytes.
BARLEASE_ANYWHERE constexpr uint64_t RingRecordBytes(uint64_t length) {
  return kRingLine + InWholeLines(length);
}

// The start of a frame's first line.
struct RingHeader {
  uint64_t length;
  // The header's own, which tells it from one that an earlier lap left there.
  uint64_t position;
};

// The words of a raw ring's producer line.
enum RawRingWord : size_t { kRawHead, kRawLimit, kRawClosed };

// A ring as a kernel takes it, from MakeGpuRing.
struct GpuRing {
  std::byte* data = nullptr;
  uint64_t capacity = 0;
  uint64_t* tail = nullptr;
};

// From MakeGpuRawRing.
struct GpuRawRing {
  std::byte* data = nullptr;
  uint64_t capacity = 0;
};

namespace internal {

// What a producer knows. It trusts no word of the consumer's.
class ProducerCursor {
 public:
  // It knows of no room until it has seen the tail.
  BARLEASE_ANYWHERE ProducerCursor(uint64_t capacity, uint64_t head_word)
      : capacity_(capacity), head_(head_word & ~(kRingLine - 1)), tail_(head_ - capacity) {}

  BARLEASE_ANYWHERE uint64_t head() const { return head_; }
  BARLEASE_ANYWHERE bool HasRoom(uint64_t bytes) const {
    return capacity_ - (head_ - tail_) >= bytes;
  }
  // kOk if `tail` leaves room for `bytes`.
  BARLEASE_ANYWHERE RingStatus See(uint64_t tail, uint64_t bytes) {
    if (head_ - tail > capacity_) return RingStatus::kCorrupt;
    tail_ = tail;
    return HasRoom(bytes) ? RingStatus::kOk : RingStatus::kTimedOut;
  }
  BARLEASE_ANYWHERE void Pass(uint64_t length) { head_ += RingRecordBytes(length); }

 private:
  uint64_t capacity_;
  uint64_t head_;
  uint64_t tail_;
};

// What a consumer knows. It trusts no word of the producer's.
class ConsumerCursor {
 public:
  BARLEASE_ANYWHERE ConsumerCursor(uint64_t capacity, uint64_t tail)
      : capacity_(capacity), position_(tail), head_(tail) {}

  // Of the next frame's header.
  BARLEASE_ANYWHERE uint64_t position() const { return position_; }
  BARLEASE_ANYWHERE bool HasFrame() const { return head_ != position_; }
  // kOk if `head_word` brings a frame.
  BARLEASE_ANYWHERE RingStatus See(uint64_t head_word) {
    const uint64_t head = head_word & ~kRingClosed;
    if (head - position_ > capacity_ || (head | position_) % kRingLine != 0) {
      return RingStatus::kCorrupt;
    }
    head_ = head;
    if (HasFrame()) return RingStatus::kOk;
    return head == head_word ? RingStatus::kTimedOut : RingStatus::kClosed;
  }
  // Whether `header` is the next frame's, and that ends by the head. Needs HasFrame().
  BARLEASE_ANYWHERE bool Accepts(const RingHeader& header) const {
    return header.position == position_ && header.length <= head_ - position_ - kRingLine;
  }
  BARLEASE_ANYWHERE void Pass(uint64_t length) { position_ += RingRecordBytes(length); }

 private:
  uint64_t capacity_;
  uint64_t position_;
  uint64_t head_;
};

// A raw ring's producer line, loaded in this order: a head loaded after `closed` is the last.
struct RawLine {
  uint64_t closed;
  uint64_t head;
  uint64_t limit;
};

// What a raw ring's reader knows.
class RawCursor {
 public:
  BARLEASE_ANYWHERE RawCursor(uint64_t capacity, uint64_t head)
      : capacity_(capacity), position_(head) {}

  BARLEASE_ANYWHERE uint64_t position() const { return position_; }
  BARLEASE_ANYWHERE uint64_t overruns() const { return overruns_; }
  BARLEASE_ANYWHERE uint64_t lost_bytes() const { return lost_bytes_; }

  // kOk if the next `length` bytes have been written, and cannot have been written again.
  BARLEASE_ANYWHERE RingStatus See(const RawLine& line, uint64_t length) {
    if (length > capacity_) return RingStatus::kTooLong;
    const uint64_t unread = line.head - position_;
    if (static_cast<int64_t>(unread) < 0) return RingStatus::kCorrupt;
    const auto reach = static_cast<int64_t>(line.limit - position_);
    if (unread > capacity_ || (unread != 0 && reach > static_cast<int64_t>(capacity_))) {
      ++overruns_;
      lost_bytes_ += unread;
      // The head is the one place known to be the start of a sample.
      position_ = line.head;
      return RingStatus::kOverrun;
    }
    if (unread >= length) return RingStatus::kOk;
    return line.closed != 0 ? RingStatus::kClosed : RingStatus::kTimedOut;
  }

  // Judges a copy of `length` bytes by the line as it was afterwards.
  BARLEASE_ANYWHERE RingStatus Finish(const RawLine& line, uint64_t length) {
    const RingStatus status = See(line, length);
    if (status == RingStatus::kOk) position_ += length;
    return status;
  }

 private:
  uint64_t capacity_;
  uint64_t position_;
  uint64_t overruns_ = 0;
  uint64_t lost_bytes_ = 0;
};

}  // namespace internal
}  // namespace barlease
