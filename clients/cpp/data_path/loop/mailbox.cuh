// How the stages of the fused way pass a frame on (protocol.h).

#pragma once

#include "clients/cpp/data_path/loop/ports.cuh"

namespace barlease::internal::loop {

inline constexpr unsigned kArrivalWords = sizeof(Arrival) / 4;

// The tag of the frame with which the intake has read `count`. Zeroed memory has no tag.
__device__ inline uint32_t TagOf(uint64_t count) { return static_cast<uint32_t>(count) | 1U << 31; }

__device__ inline uint64_t Tagged(uint32_t payload, uint32_t tag) {
  return uint64_t{tag} << 32 | payload;
}

__device__ inline void Post(uint64_t* word, uint32_t payload, uint32_t tag) {
  asm volatile("st.relaxed.gpu.u64 [%0], %1;" : : "l"(word), "l"(Tagged(payload, tag)));
}

// Returns two words, each as its payload and its tag.
__device__ inline Vector LoadPair(const uint64_t* words) {
  Vector pair;
  asm volatile(
      "{ .reg .b64 a, b; ld.relaxed.gpu.v2.u64 {a, b}, [%4]; mov.b64 {%0, %1}, a; mov.b64 {%2, "
      "%3}, b; }"
      : "=r"(pair.words[0]), "=r"(pair.words[1]), "=r"(pair.words[2]), "=r"(pair.words[3])
      : "l"(words));
  return pair;
}

class Inbox {
 public:
  // The values go to `input` in shared memory.
  __device__ Inbox(const FusedJob& job, const Stage& stage, const Thread& thread, std::byte* input)
      : job_(job),
        thread_(thread),
        words_(stage.input_bytes / 4),
        mailbox_(job.mailboxes + stage.inbox),
        input_(reinterpret_cast<uint2*>(input)) {}

  // Returns the round's findings, after at most so many looks. If `arrival` is given, the frame's
  // Arrival is there after the next barrier.
  __device__ unsigned Await(uint32_t tag, unsigned looks, Arrival* arrival) {
    ended_ = false;
    // Many blocks that polled a long mailbox would be in the way of the stores into it.
    if (words_ > kThreads) {
      const volatile uint64_t* found = job_.team->signals;
      const bool rung = thread_.warp != kPollingWarp ||
                        Poll(tag, looks, [&] { return *found == Tagged(0, tag); });
      if (!__syncthreads_and(rung)) return Ended();
    }
    bool whole = true;
    uint64_t news = 0;
    const unsigned word = thread_.index - (kThreads - kArrivalWords);
#pragma unroll 1
    for (unsigned first = 2 * thread_.index; first < words_ && whole; first += 4 * kThreads)
      whole = Poll(tag, looks, [&] { return TakeFour(first, tag); });
    if (arrival != nullptr && word < kArrivalWords && whole) {
      const volatile uint64_t* own = job_.team->news + word;
      whole = Poll(tag, looks, [&] { return (news = *own) >> 32 == tag; });
    }
    if (!__syncthreads_and(whole)) return Ended();
    if (arrival != nullptr && word < kArrivalWords)
      reinterpret_cast<uint32_t*>(arrival)[word] = static_cast<uint32_t>(news);
    return kFrame;
  }

 private:
  // Now and then it also looks, with no wait of its own, whether the intake has ended the launch.
  __device__ bool Poll(uint32_t tag, unsigned looks, const auto& look) {
    const volatile uint64_t* end = job_.team->signals + 1;
#pragma unroll 1
    for (unsigned count = 1; count <= looks && !ended_; ++count) {
      const uint64_t said = count % 4 == 0 ? *end : 0;
      if (look()) return true;
      ended_ = said == Tagged(job_.launch, TagOf(tag - 1));
    }
    return false;
  }

  __device__ unsigned Ended() const { return __syncthreads_or(ended_) ? kEndNow : 0U; }

  // Each load has two words, and a mailbox has whole pairs.
  __device__ bool TakeFour(unsigned first, uint32_t tag) const {
    const bool has_second = words_ > 2 * kThreads && first + 2 * kThreads < words_;
    const Vector one = LoadPair(mailbox_ + first);
    const Vector two = has_second ? LoadPair(mailbox_ + first + 2 * kThreads) : one;
    if (((one.words[1] ^ tag) | (one.words[3] ^ tag) | (two.words[1] ^ tag) |
         (two.words[3] ^ tag)) != 0)
      return false;
    input_[first / 2] = {one.words[0], one.words[2]};
    if (has_second) input_[first / 2 + kThreads] = {two.words[0], two.words[2]};
    return true;
  }

  const FusedJob& job_;
  const Thread thread_;
  const unsigned words_;
  const uint64_t* const mailbox_;
  uint2* const input_;
  bool ended_ = false;
};

}  // namespace barlease::internal::loop
