// The GPU sides of a stream (stream_layout.h), for a resident kernel. Each takes the GpuStream of a
// CPU side (stream.h), which holds the lease.
//
// A kernel cannot see that a writer has died, so every wait has a timeout.

#pragma once

#include <cstdint>

#include "barlease/channel.cuh"
#include "barlease/stream_cursor.h"

namespace barlease {

// A frame with its time. Keep it in shared memory.
template <class Frame>
struct Timed {
  Frame frame;
  int64_t time_ns;
};

// A frame where it lies.
struct BorrowedFrame {
  uint64_t number;
  int64_t time_ns;
  const std::byte* data;
  uint64_t length;
  const std::byte* meta;
  uint64_t meta_length;
};

namespace internal {

// A Timed frame as the tagged channel has it, which is without any padding at its end.
template <class Frame>
struct TimedWords {
  uint64_t words[(sizeof(Frame) + 7) / 8 + 1];
};

struct StreamInKernel {
  GpuStream stream;

  __device__ volatile uint64_t* Word(uint64_t offset) const {
    return reinterpret_cast<volatile uint64_t*>(stream.data + offset);
  }
  __device__ uint64_t Head() const { return LoadAcquire(Word(kStreamHeadOffset)); }
  __device__ const volatile uint64_t* HeaderWords(uint64_t number) const {
    return Word(stream.geometry.HeaderOffset(stream.geometry.SlotOf(number)));
  }
  __device__ FrameHeader Header(uint64_t number) const {
    const volatile uint64_t* words = HeaderWords(number);
    const uint64_t stamp = LoadAcquire(words);
    if (stamp != number) return {stamp, 0, 0, 0};
    return {stamp, static_cast<int64_t>(words[1]), words[2], words[3]};
  }
  __device__ uint64_t Reported(int index) const { return LoadAcquire(stream.report + index); }
  __device__ void Report(uint64_t place, uint64_t read, uint64_t missed) const {
    if (stream.seat != nullptr) *static_cast<volatile uint64_t*>(stream.seat) = place;
    volatile uint64_t* report = stream.report;
    report[0] = place;
    report[1] = read;
    report[2] = missed;
  }
  // A frame of another size would be cut or padded in silence, so the kernel fails instead.
  template <class Frame>
  __device__ void CheckHolds(bool needs_tags) const {
    const StreamGeometry& geometry = stream.geometry;
    if (geometry.frame_bytes != sizeof(Frame) || (needs_tags && !geometry.tagged)) __trap();
  }
};

}  // namespace internal

// Reads frames of any size in place, under the policy of its CPU side. One thread makes the calls.
// Other threads may use a frame between a barrier after Borrow and a barrier before Return. A
// lossless reader that is evicted gets kOverrun for the frames that it then misses.
class KernelStreamReader {
 public:
  __device__ explicit KernelStreamReader(const GpuStream& stream)
      : memory_{stream},
        cursor_(stream.geometry, stream.policy, memory_.Reported(0), memory_.Reported(1),
                memory_.Reported(2)) {
    if (!stream.ordered) __trap();
  }

  __device__ StreamStatus Borrow(BorrowedFrame& frame, uint64_t timeout_ns) {
    const GpuStream& stream = memory_.stream;
    for (const uint64_t start = internal::NowNs();;) {
      // These two come before the look, so that the look finds any last frame.
      const bool late = internal::NowNs() - start >= timeout_ns;
      const bool closed = (memory_.Head() & kStreamClosed) != 0;
      FrameHeader header{};
      const StreamStatus status = cursor_.Find(memory_, /*in_place=*/true, header);
      if (status == StreamStatus::kOk) {
        const uint32_t slot = stream.geometry.SlotOf(header.stamp);
        frame = {header.stamp,
                 header.time_ns,
                 stream.data + stream.geometry.SlotOffset(slot),
                 header.length,
                 stream.data + stream.geometry.HeaderOffset(slot) + sizeof header,
                 header.meta_length};
      }
      if (status == StreamStatus::kTimedOut && !closed && !late) continue;
      if (status != StreamStatus::kOk) Report();
      return status == StreamStatus::kTimedOut && closed ? StreamStatus::kClosed : status;
    }
  }

  // Unless it returns kOk, throw away all that came from the frame.
  __device__ StreamStatus Return() {
    // The loads of the frame come before that of its stamp, and before the writer gets the slot.
    internal::FenceSystem();
    const bool whole = cursor_.Finish(*memory_.HeaderWords(cursor_.place()));
    Report();
    return whole ? StreamStatus::kOk : StreamStatus::kOverrun;
  }

  __device__ uint64_t missed() const { return cursor_.missed(); }

 private:
  __device__ void Report() const {
    memory_.Report(cursor_.place(), cursor_.read(), cursor_.missed());
  }

  const internal::StreamInKernel memory_;
  internal::StreamCursor cursor_;
};

// Reads the newest frame of a stream with the tagged layout, as fast as a WarpReader does. Its CPU
// side has the policy kLatest. A whole warp makes each call, as in channel.cuh. A frame that has
// metadata comes with the time kSeeSlot.
template <class Frame>
class WarpLatestReader {
 public:
  __device__ explicit WarpLatestReader(const GpuStream& stream)
      : memory_{stream},
        channel_(stream.data + kStreamChannelOffset, Start::kLatest),
        place_(internal::Uniform(memory_.Reported(0))),
        read_(internal::Uniform(memory_.Reported(1))),
        first_(place_ - read_ - internal::Uniform(memory_.Reported(2))),
        reported_(read_) {
    memory_.CheckHolds<Frame>(/*needs_tags=*/true);
  }
  WarpLatestReader(const WarpLatestReader&) = delete;
  WarpLatestReader& operator=(const WarpLatestReader&) = delete;
  __device__ ~WarpLatestReader() { Report(); }

  __device__ StreamStatus Read(Timed<Frame>& frame, uint64_t timeout_ns) {
    // A report is three stores across PCIe, so it is made seldom, and while the warp has time.
    if (read_ % 1024 == 0) Report();
    ReadStatus status{};
    do {
      status = channel_.Read(reinterpret_cast<Words&>(frame), timeout_ns);
    } while (status == ReadStatus::kFrame && channel_.sequence() < place_);
    if (status != ReadStatus::kFrame) {
      Report();
      return status == ReadStatus::kClosed ? StreamStatus::kClosed : StreamStatus::kTimedOut;
    }
    ++read_;
    place_ = channel_.sequence() + 1;
    return StreamStatus::kOk;
  }

  // The number of the last frame that was read.
  __device__ uint64_t number() const { return place_ - 1; }
  __device__ uint64_t missed() const { return place_ - first_ - read_; }

 private:
  using Words = internal::TimedWords<Frame>;

  // A warp that has only built the reader reports nothing.
  __device__ void Report() {
    if (internal::Lane() == 0 && reported_ != read_) memory_.Report(place_, read_, missed());
    __syncwarp();
    reported_ = read_;
  }

  const internal::StreamInKernel memory_;
  WarpReader<Words> channel_;
  uint64_t place_;
  uint64_t read_;
  const uint64_t first_;
  uint64_t reported_;
};

// Writes frames of a fixed length, with no metadata, into a stream with the tagged layout. A whole
// warp makes each call, as in channel.cuh. In a stream of four slots or more, it keeps the next
// frame's slot reserved.
template <class Frame>
class WarpStreamWriter {
 public:
  __device__ explicit WarpStreamWriter(const GpuStream& stream)
      : memory_{stream},
        channel_(stream.data + kStreamChannelOffset),
        head_(FrameNumber(internal::Uniform(memory_.Head()))) {
    memory_.CheckHolds<Frame>(/*needs_tags=*/true);
    LoadLimit();
  }

  // Waits for the lossless readers, and publishes the frame. With kTimedOut it was not written.
  __device__ StreamStatus Write(const Timed<Frame>& frame, uint64_t timeout_ns) {
    if (head_ >= limit_ && !AwaitRoom(timeout_ns)) return StreamStatus::kTimedOut;
    // The `latest` readers have the frame before the fences below begin.
    channel_.Write(reinterpret_cast<const Words&>(frame));

    const StreamGeometry& geometry = memory_.stream.geometry;
    const uint32_t slot = geometry.SlotOf(++head_);
    volatile uint64_t* header = memory_.Word(geometry.HeaderOffset(slot));
    volatile uint64_t* data = memory_.Word(geometry.SlotOffset(slot));
    const unsigned lane = internal::Lane();
    if (lane == 0 && !reserved_) {
      header[0] = head_ | kSlotBusy;
      // A reader of the slot's old frame sees the new stamp before any new byte.
      internal::FenceSystem();
    }
    __syncwarp();
    // Then one fence serves this frame and the next. Two take longer than a whole round trip.
    reserved_ = geometry.slots >= 4 && head_ < limit_;
    const uint64_t* words = reinterpret_cast<const Words&>(frame).words;
    for (size_t i = lane; i < (sizeof(Frame) + 7) / 8; i += internal::kLanes) data[i] = words[i];
    __syncwarp();
    if (lane == 0) {
      header[1] = static_cast<uint64_t>(frame.time_ns);
      header[2] = sizeof(Frame);
      header[3] = 0;
      const uint32_t next = slot + 1 == geometry.slots ? 0 : slot + 1;
      if (reserved_) *memory_.Word(geometry.HeaderOffset(next)) = (head_ + 1) | kSlotBusy;
      // Every lane's stores arrive before the stamp does, and before any byte of the next frame.
      internal::FenceSystem();
      header[0] = head_;
      *memory_.Word(kStreamHeadOffset) = head_;
    }
    // A lossless reader may have joined. A load and a fence together would outlast a round trip.
    const bool old = internal::NowNs() - loaded_ns_ >= kStreamLimitLifeNs;
    if (__any_sync(internal::kWholeWarp, old) || head_ - loaded_at_ >= geometry.slots / 2)
      LoadLimit();
    return StreamStatus::kOk;
  }

  // Tells the readers that no frame follows.
  __device__ void Close() {
    // This has the fence that puts the last stamp before the head.
    channel_.Close();
    if (internal::Lane() == 0) *memory_.Word(kStreamHeadOffset) = head_ | kStreamClosed;
    __syncwarp();
  }

  // The number of the last frame.
  __device__ uint64_t written() const { return head_; }

 private:
  using Words = internal::TimedWords<Frame>;

  __device__ void LoadLimit() {
    loaded_ns_ = internal::NowNs();
    loaded_at_ = head_;
    limit_ = internal::Uniform(*memory_.Word(kStreamLimitOffset));
  }

  __device__ bool AwaitRoom(uint64_t timeout_ns) {
    for (const uint64_t start = internal::NowNs();;) {
      const bool late = __any_sync(internal::kWholeWarp, internal::NowNs() - start >= timeout_ns);
      LoadLimit();
      if (head_ < limit_ || late) return head_ < limit_;
    }
  }

  const internal::StreamInKernel memory_;
  WarpWriter<Words> channel_;
  uint64_t head_;
  uint64_t limit_ = 0;
  // The time and the head when the limit was loaded.
  uint64_t loaded_ns_ = 0;
  uint64_t loaded_at_ = 0;
  bool reserved_ = false;
};

}  // namespace barlease
