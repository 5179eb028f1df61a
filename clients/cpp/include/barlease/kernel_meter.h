// The counting of a kernel's meter. meter.cuh shows its use.

#pragma once

#include "barlease/meter_layout.h"

namespace barlease {

// It has no constructor, so that it can lie in shared memory.
class KernelMeter {
 public:
  // Goes on from the page's counts.
  BARLEASE_ANYWHERE void Open(const GpuMeter& meter) {
    Attach(meter);
    for (size_t word = 0; word < kMeterWords; ++word) counts_[word] = page_[word];
  }
  // For a zeroed object, and a page with no counts yet.
  BARLEASE_ANYWHERE void Attach(const GpuMeter& meter) {
    page_ = meter.words;
    deadline_ns_ = meter.deadline_ns;
  }

  // A latency above the meter's deadline also counts as a missed deadline.
  BARLEASE_ANYWHERE void RecordLatency(uint64_t nanoseconds) {
    Add(kMeterFirstBucket + MeterBucket(nanoseconds), 1);
    Add(kMeterLatencySumNs, nanoseconds);
    if (nanoseconds > deadline_ns_) CountMissedDeadline();
  }
  BARLEASE_ANYWHERE void CountWritten(uint64_t frames = 1) { Add(kMeterWritten, frames); }
  BARLEASE_ANYWHERE void CountRead(uint64_t frames = 1) { Add(kMeterRead, frames); }
  BARLEASE_ANYWHERE void CountDropped(uint64_t frames = 1) { Add(kMeterDropped, frames); }
  BARLEASE_ANYWHERE void CountMissedDeadline() { Add(kMeterMissedDeadlines, 1); }

 private:
  BARLEASE_ANYWHERE void Add(size_t word, uint64_t amount) {
    if (amount != 0) page_[word] = counts_[word] += amount;
  }

  volatile uint64_t* page_;
  uint64_t deadline_ns_;
  uint64_t counts_[kMeterWords];  // NOLINT(modernize-avoid-c-arrays): kernels have no std::array.
};

}  // namespace barlease
