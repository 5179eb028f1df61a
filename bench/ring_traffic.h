// The frames of `barlease-bench ring`, and their check, for the CPU and the kernel alike.
//
// A frame's first word is its number, from which its length and its other bytes follow. Those are a
// slice of one pool, so that making a frame costs the producer nothing.

#pragma once

#include <cstdint>

#include "barlease/ring_layout.h"

namespace barlease::bench {

struct RingTraffic {
  static constexpr uint64_t kLongest = 65536;
  // Slices begin at any of so many lines, so a stale byte is all but sure to be a wrong one.
  static constexpr uint64_t kSlices = 512;
  static constexpr uint64_t kPoolWords = (kSlices * kRingLine + kLongest) / 8;

  BARLEASE_ANYWHERE static uint64_t PoolWord(uint64_t i) { return (i + 1) * 0x9e37'79b9'7f4a'7c15; }
  // In words.
  BARLEASE_ANYWHERE static uint64_t SliceOf(uint64_t number) {
    return (PoolWord(number) >> 55) * (kRingLine / 8);
  }

  BARLEASE_ANYWHERE uint64_t LengthOf(uint64_t number) const {
    if (!mixed) return kLongest;
    const uint64_t random = PoolWord(PoolWord(number) >> 32) >> 32;
    uint64_t spread = 256;
    if (random % 16 == 0) spread = 2048;
    if (random % 1024 == 0) spread = kLongest;
    const uint64_t length = (random >> 10 & (spread - 1)) + 1;
    return length < 8 ? 8 : length;
  }

  // Whether `word` is right as word `i` of a frame of `length` bytes. Padding always is.
  BARLEASE_ANYWHERE static bool IsRight(uint64_t number, uint64_t length, uint64_t i,
                                        uint64_t word) {
    if (8 * i >= length) return true;
    const uint64_t difference = word ^ (i == 0 ? number : PoolWord(SliceOf(number) + i));
    const uint64_t left = length - 8 * i;
    return (left >= 8 ? difference : difference << (64 - 8 * left)) == 0;
  }

  // Mostly short frames of any length, with some up to kLongest. Otherwise all are kLongest.
  bool mixed = false;
};

// What a consumer has found among frames numbered from 0.
struct RingTally {
  BARLEASE_ANYWHERE void Count(uint64_t number, bool right) {
    ++frames;
    if (!right) {
      ++wrong;
      ++expected;
    } else if (number < expected) {
      ++reordered;
    } else {
      lost += number - expected;
      expected = number + 1;
    }
  }

  uint64_t frames = 0;
  uint64_t lost = 0;
  uint64_t wrong = 0;
  uint64_t reordered = 0;
  uint64_t expected = 0;
  RingStatus last = RingStatus::kOk;
};

// bench/ring_kernel.cu. Each throws on a CUDA error.
void UseRingGpu(int ordinal);
// One block checks every byte, until the ring is closed or has been silent for `patience_ns`.
void LaunchRingCheck(GpuRing ring, RingTraffic traffic, unsigned threads, uint64_t patience_ns);
RingTally AwaitRingCheck();

}  // namespace barlease::bench
