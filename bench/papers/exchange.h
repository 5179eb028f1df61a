// What a rank does in `barlease-bench comm`, written once for a block of GPU threads and for the
// CPU thread that stands in for one. A Link has the calls of SpaceBlock, and knows its rank.

#pragma once

#include <cstddef>
#include <cstdint>

#include "barlease/space.h"

#ifdef __CUDACC__
#define BARLEASE_IN_RANK __device__
#else
#define BARLEASE_IN_RANK
#endif

namespace barlease::bench {

// staged_mpi.c has the same numbers for these, and the same window.
enum class CommTask { kBandwidth, kPingPong, kBarrier };
// How many messages of a stream may be in flight.
inline constexpr uint64_t kCommWindow = 16;
inline constexpr uint64_t kLongestMessage = uint64_t{2} << 20;
inline constexpr uint64_t kCheckedBarriers = 8;
inline constexpr uint64_t kCommPatienceNs = 30'000'000'000;

struct CommOrder {
  CommTask task = CommTask::kBarrier;
  uint32_t ranks = 2;
  // A power of two, from 8.
  uint64_t bytes = 8;
  uint64_t count = 1;
  // Above every signal and stamp of earlier orders. It also seeds the data.
  uint64_t base = 0;
};

struct CommOutcome {
  uint64_t nanoseconds = 0;
  bool right = false;
  bool answered = false;
};

// Blocks that share a message each move one part of it, under a signal of their own.
template <class Link>
class Exchange {
 public:
  BARLEASE_IN_RANK Exchange(const Link& link, const CommOrder& order, uint32_t part, uint32_t parts)
      : link_(link),
        order_(order),
        signal_(part),
        length_(order.bytes / parts),
        start_(part * length_),
        peer_(1 - link.rank()) {}

  BARLEASE_IN_RANK CommOutcome Run() {
    const bool barrier = order_.task == CommTask::kBarrier;
    if (!(barrier ? CheckBarriers() : Prepare())) return {};
    const uint64_t start = link_.NowNs();
    const bool answered = barrier                              ? Barriers()
                          : order_.task == CommTask::kPingPong ? PingPong()
                          : link_.rank() == 0                  ? SendStream()
                                                               : ReceiveStream();
    const uint64_t took = link_.NowNs() - start;
    if (last_ != nullptr) {
      for (uint64_t i = 1 + link_.thread(); i < length_ / 8; i += link_.threads())
        right_ &= last_[i] == Pattern(i);
    }
    return {took, link_.All(right_), answered};
  }

 private:
  BARLEASE_IN_RANK uint64_t Pattern(uint64_t word) const {
    return (order_.base + start_ / 8 + word) * 0x9e3779b97f4a7c15;
  }
  BARLEASE_IN_RANK const uint64_t* From(uint32_t rank, uint64_t offset = 0) const {
    return reinterpret_cast<const uint64_t*>(link_.From(rank) + offset + start_);
  }
  BARLEASE_IN_RANK uint64_t* To(uint32_t rank, uint64_t offset = 0) const {
    return reinterpret_cast<uint64_t*>(link_.To(rank) + offset + start_);
  }
  // Step 0 is the greeting.
  BARLEASE_IN_RANK uint64_t Stamp(uint64_t step) const { return order_.base + 1 + step; }
  BARLEASE_IN_RANK void Tell(uint64_t step) const { link_.Signal(peer_, signal_, Stamp(step)); }
  BARLEASE_IN_RANK bool Hear(uint64_t step) const {
    return link_.Wait(peer_, signal_, Stamp(step));
  }

  // The source lies in the rank's own slot. The clock starts once both kernels run.
  BARLEASE_IN_RANK bool Prepare() const {
    uint64_t* source = To(link_.rank());
    for (uint64_t i = link_.thread(); i < length_ / 8; i += link_.threads()) source[i] = Pattern(i);
    Tell(0);
    return Hear(0);
  }

  // A message's first word shows that it is fresh. Only the first thread's counts.
  BARLEASE_IN_RANK void Send(uint64_t step, uint64_t offset, uint64_t first,
                             const uint64_t* source) const {
    if (link_.thread() == 0) *To(peer_, offset) = first;
    if (length_ > 8) link_.Put(peer_, offset + start_ + 8, source + 1, length_ - 8);
    Tell(step);
  }

  // Each sends on what it got, with one added to the first word.
  BARLEASE_IN_RANK bool PingPong() {
    const bool serves = link_.rank() == 0;
    const uint64_t* ball = From(link_.rank());
    for (uint64_t step = 1; step <= order_.count; ++step) {
      if (serves) Send(step, 0, ball[0] + 1, ball);
      if (!Hear(step)) return false;
      ball = From(peer_);
      if (!serves) Send(step, 0, ball[0] + 1, ball);
    }
    right_ &= ball[0] == Pattern(0) + 2 * order_.count - (serves ? 0 : 1);
    last_ = ball;
    return true;
  }

  // The receiver frees half of the window at a time.
  BARLEASE_IN_RANK bool SendStream() const {
    for (uint64_t step = 1; step <= order_.count; ++step) {
      if (step > kCommWindow && step % kHalf == 1 && !Hear(step - 1 - kHalf)) return false;
      Send(step, step % kCommWindow * order_.bytes, Stamp(step), From(link_.rank()));
    }
    return Hear(order_.count);
  }

  BARLEASE_IN_RANK bool ReceiveStream() {
    for (uint64_t step = 1; step <= order_.count; ++step) {
      if (!Hear(step)) return false;
      last_ = From(peer_, step % kCommWindow * order_.bytes);
      right_ &= last_[0] == Stamp(step);
      if (step % kHalf == 0 || step == order_.count) Tell(step);
    }
    return true;
  }

  // A rank that got through early would find its neighbour's old word. This is the warm-up too.
  BARLEASE_IN_RANK bool CheckBarriers() {
    const uint32_t next = (link_.rank() + 1) % order_.ranks;
    const uint32_t previous = (link_.rank() + order_.ranks - 1) % order_.ranks;
    for (uint64_t step = 0; step < kCheckedBarriers; ++step) {
      if (link_.thread() == 0) *To(next) = Stamp(step);
      if (!link_.Barrier()) return false;
      right_ &= *From(previous) == Stamp(step);
      if (!link_.Barrier()) return false;
    }
    return true;
  }

  BARLEASE_IN_RANK bool Barriers() const {
    for (uint64_t step = 0; step < order_.count; ++step) {
      if (!link_.Barrier()) return false;
    }
    return true;
  }

  static constexpr uint64_t kHalf = kCommWindow / 2;

  const Link& link_;
  const CommOrder order_;
  const uint32_t signal_;
  const uint64_t length_;
  const uint64_t start_;
  const uint32_t peer_;
  // The last message that arrived, which is checked whole.
  const uint64_t* last_ = nullptr;
  bool right_ = true;
};

SpaceSpec SpaceFor(const CommOrder& order);

// Only in a build with nvcc. The CPU sleeps meanwhile.
CommOutcome ExchangeOnGpu(const SpaceMember& member, const CommOrder& order);

}  // namespace barlease::bench
