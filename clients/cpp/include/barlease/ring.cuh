// The GPU sides of a ring (ring_layout.h), for a resident kernel:
//
//   barlease::BlockConsumer consumer(ring);  // from MakeGpuRing, on the host
//   barlease::RingFrame frame;
//   while (consumer.Next(frame, 1'000'000'000) == barlease::RingStatus::kOk) {
//     frame.ForEach([&](uint64_t i, barlease::RingChunk chunk) { ... });
//   }
//
// All threads of one block, of one dimension, make each call together, constructors too, each on
// its own object and all with the same arguments. The calls are barriers. Only the first thread
// looks at the other side's words, so all get the same answer whatever is written there.

#pragma once

#include <cstdint>

#include "barlease/channel.cuh"
#include "barlease/ring_layout.h"

namespace barlease {

// Sixteen bytes of a frame, the most that a thread can load at once.
struct alignas(16) RingChunk {
  uint64_t low;
  uint64_t high;
};

namespace internal {

__device__ inline bool LeadsBlock() { return threadIdx.x == 0; }

// Whatever the position, the chunk is aligned and lies in the ring.
__device__ inline std::byte* ChunkAt(std::byte* data, uint64_t capacity, uint64_t position) {
  return data + (position & (capacity - sizeof(RingChunk)));
}

// Past L1, which does not see the writes of a CPU or a peer.
__device__ inline RingChunk LoadChunk(const std::byte* from) {
  RingChunk chunk{};
  asm volatile("ld.volatile.v2.u64 {%0, %1}, [%2];"
               : "=l"(chunk.low), "=l"(chunk.high)
               : "l"(from)
               : "memory");
  return chunk;
}

__device__ inline void StoreChunk(std::byte* to, RingChunk chunk) {
  asm volatile("st.volatile.v2.u64 [%0], {%1, %2};" ::"l"(to), "l"(chunk.low), "l"(chunk.high)
               : "memory");
}

__device__ inline void PublishRingWord(volatile uint64_t* word, uint64_t value) {
  // This thread's accesses, and the block's from before the last barrier, come before the store,
  // for the host and peers too.
  __threadfence_system();
  *word = value;
}

__device__ inline uint64_t* ProducerLine(std::byte* data, uint64_t capacity) {
  return reinterpret_cast<uint64_t*>(data + capacity);
}

struct RingAnswer {
  RingStatus status;
  uint64_t position;
  uint64_t length;
};

// Runs `work` in the first thread, and gives every thread its result.
template <class Result, class Work>
__device__ Result AskLeader(Work work) {
  __shared__ Result result;
  // The block's accesses so far, to the last frame and the last result, come before the work.
  __syncthreads();
  if (LeadsBlock()) result = work();
  // The work's loads, that of the head among them, come before the block's next accesses.
  __syncthreads();
  return result;
}

// Calls `look` while it returns kTimedOut, the last time after the deadline.
template <class Look>
__device__ RingStatus SpinOnRing(uint64_t timeout_ns, Look look) {
  RingStatus status = look();
  if (status != RingStatus::kTimedOut) return status;
  for (const uint64_t start = NowNs();;) {
    const bool late = NowNs() - start >= timeout_ns;
    status = look();
    if (status != RingStatus::kTimedOut || late) return status;
  }
}

}  // namespace internal

// A frame where it lies in the ring, maybe round its end. Any thread may call it alone, and no
// index leads out of the ring. The last chunk's bytes beyond length() are padding.
class RingFrame {
 public:
  RingFrame() = default;
  __device__ RingFrame(std::byte* data, uint64_t capacity, uint64_t start, uint64_t length)
      : data_(data), capacity_(capacity), start_(start), length_(length) {}

  __device__ uint64_t length() const { return length_; }
  __device__ uint64_t chunks() const {
    return (length_ + sizeof(RingChunk) - 1) / sizeof(RingChunk);
  }
  __device__ RingChunk Load(uint64_t i) const { return internal::LoadChunk(At(i)); }
  // For the producer only.
  __device__ void Store(uint64_t i, RingChunk chunk) const { internal::StoreChunk(At(i), chunk); }

  // Calls visit(i, chunk) for this thread's share of the chunks, with several loads in flight.
  // Shares differ, so `visit` must hold no barrier.
  template <class Visit>
  __device__ void ForEach(Visit visit) const {
    constexpr unsigned kInFlight = 4;
    for (uint64_t first = threadIdx.x; first < chunks(); first += kInFlight * blockDim.x) {
      RingChunk loaded[kInFlight] = {};
#pragma unroll
      for (unsigned k = 0; k < kInFlight; ++k) {
        const uint64_t i = first + k * blockDim.x;
        if (i < chunks()) loaded[k] = Load(i);
      }
#pragma unroll
      for (unsigned k = 0; k < kInFlight; ++k) {
        const uint64_t i = first + k * blockDim.x;
        if (i < chunks()) visit(i, loaded[k]);
      }
    }
  }

 private:
  __device__ std::byte* At(uint64_t i) const {
    return internal::ChunkAt(data_, capacity_, start_ + i * sizeof(RingChunk));
  }

  std::byte* data_ = nullptr;
  uint64_t capacity_ = 0;
  uint64_t start_ = 0;
  uint64_t length_ = 0;
};

// It begins with the first frame that the last consumer did not release. The producer hears of
// released frames when they make an eighth of the ring, and whenever the ring is found empty.
class BlockConsumer {
 public:
  __device__ explicit BlockConsumer(const GpuRing& ring)
      : ring_(ring),
        tail_(internal::LeadsBlock() ? internal::LoadAcquire(ring.tail) : 0),
        cursor_(ring.capacity, tail_) {}

  // Releases the last frame and waits for the next, which stays valid until the next call. The
  // timeout is what lets a kernel end when its producer has died.
  __device__ RingStatus Next(RingFrame& frame, uint64_t timeout_ns) {
    const auto answer = internal::AskLeader<internal::RingAnswer>([&] { return Take(timeout_ns); });
    // The next header arrives while the block reads this frame.
    if (internal::LeadsBlock() && cursor_.HasFrame()) LoadHeader();
    frame = RingFrame(ring_.data, ring_.capacity, answer.position + kRingLine, answer.length);
    return answer.status;
  }

  // Releases the last frame and tells the producer. For a kernel that ends after a kOk.
  __device__ void Release() {
    // The block's loads of the frame come before the tail's store.
    __syncthreads();
    if (internal::LeadsBlock()) StoreTail();
  }

 private:
  __device__ internal::RingAnswer Take(uint64_t timeout_ns) {
    const uint64_t position = cursor_.position();
    if (position - tail_ >= ring_.capacity / 8) StoreTail();
    if (!cursor_.HasFrame()) {
      const uint64_t* head = internal::ProducerLine(ring_.data, ring_.capacity);
      const RingStatus status = internal::SpinOnRing(timeout_ns, [&] {
        const RingStatus seen = cursor_.See(internal::LoadAcquire(head));
        if (seen != RingStatus::kOk) StoreTail();
        return seen;
      });
      if (status != RingStatus::kOk) return {status, position, 0};
      LoadHeader();
    }
    if (!cursor_.Accepts({header_.low, header_.high})) {
      StoreTail();
      return {RingStatus::kCorrupt, position, 0};
    }
    cursor_.Pass(header_.low);
    return {RingStatus::kOk, position, header_.low};
  }

  __device__ void LoadHeader() {
    header_ =
        internal::LoadChunk(internal::ChunkAt(ring_.data, ring_.capacity, cursor_.position()));
  }

  __device__ void StoreTail() {
    if (tail_ == cursor_.position()) return;
    tail_ = cursor_.position();
    internal::PublishRingWord(ring_.tail, tail_);
  }

  const GpuRing ring_;
  // Only the first thread's count. `tail_` is as it lies in the index, and `header_` is the next
  // frame's whenever the cursor has one.
  uint64_t tail_;
  internal::ConsumerCursor cursor_;
  RingChunk header_{};
};

// It goes on after the last frame that was published, and opens a closed ring again.
class BlockProducer {
 public:
  __device__ explicit BlockProducer(const GpuRing& ring)
      : ring_(ring),
        cursor_(ring.capacity, internal::LeadsBlock() ? internal::LoadAcquire(Head()) : 0) {
    Announce(0);
  }

  // Waits for room for `length` bytes. After kOk, store the frame's chunks and call Publish.
  __device__ RingStatus Reserve(RingFrame& frame, uint64_t length, uint64_t timeout_ns) {
    const auto answer = internal::AskLeader<internal::RingAnswer>([&] {
      return internal::RingAnswer{AwaitRoom(length, timeout_ns), cursor_.head(), length};
    });
    frame = RingFrame(ring_.data, ring_.capacity, answer.position + kRingLine,
                      answer.status == RingStatus::kOk ? length : 0);
    return answer.status;
  }

  __device__ void Publish(const RingFrame& frame) {
    if (internal::LeadsBlock()) {
      internal::StoreChunk(internal::ChunkAt(ring_.data, ring_.capacity, cursor_.head()),
                           {frame.length(), cursor_.head()});
      cursor_.Pass(frame.length());
    }
    Announce(0);
  }

  // Tells the consumer that no frame follows.
  __device__ void Close() { Announce(kRingClosed); }

 private:
  __device__ uint64_t* Head() const { return internal::ProducerLine(ring_.data, ring_.capacity); }

  __device__ RingStatus AwaitRoom(uint64_t length, uint64_t timeout_ns) {
    if (length > ring_.capacity - kRingLine) return RingStatus::kTooLong;
    const uint64_t bytes = RingRecordBytes(length);
    if (cursor_.HasRoom(bytes)) return RingStatus::kOk;
    return internal::SpinOnRing(
        timeout_ns, [&] { return cursor_.See(internal::LoadAcquire(ring_.tail), bytes); });
  }

  __device__ void Announce(uint64_t flags) {
    // The block's stores to the frame come before the head's.
    __syncthreads();
    if (internal::LeadsBlock()) internal::PublishRingWord(Head(), cursor_.head() | flags);
  }

  const GpuRing ring_;
  // Only the first thread's counts.
  internal::ProducerCursor cursor_;
};

}  // namespace barlease
