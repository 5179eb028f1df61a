// A meter's page, which its holder writes and the broker reads. docs/meters.md has the same as a
// specification. Words are 64 bits, little-endian, and stored whole. Counts only rise.

#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "barlease/anywhere.h"

namespace barlease {

inline constexpr size_t kMeterPageBytes = 4096;
// Two for each octave from 0.5 µs to 131 ms, and a last one with no bound.
inline constexpr size_t kMeterBuckets = 38;

enum MeterWord : size_t {
  kMeterWritten,
  kMeterRead,
  kMeterDropped,
  kMeterMissedDeadlines,
  kMeterLatencySumNs,
  // Not zero once the holder is done with the page.
  kMeterClosed,
  kMeterFirstBucket = 8,
  kMeterWords = kMeterFirstBucket + kMeterBuckets,
};

// The longest latency that a bucket counts: 500, 750, 1000, 1500, 2000, 3000 ns and so on.
BARLEASE_ANYWHERE constexpr uint64_t MeterBucketBound(size_t bucket) {
  return (bucket % 2 == 0 ? uint64_t{500} : uint64_t{750}) << (bucket / 2);
}

BARLEASE_ANYWHERE constexpr size_t MeterBucket(uint64_t latency_ns) {
  if (latency_ns <= MeterBucketBound(0)) return 0;
  const uint64_t quarters = (latency_ns - 1) / 250;
#ifdef __CUDA_ARCH__
  const auto octave = static_cast<size_t>(62 - __clzll(static_cast<long long>(quarters)));
#else
  const auto octave = static_cast<size_t>(std::bit_width(quarters)) - 2;
#endif
  const size_t bucket = 2 * octave + (quarters >> octave) - 1;
  return bucket < kMeterBuckets ? bucket : kMeterBuckets - 1;
}

// A meter as a kernel takes it (meter.cuh).
struct GpuMeter {
  uint64_t* words = nullptr;
  uint64_t deadline_ns = UINT64_MAX;
};

}  // namespace barlease
