// Lets a kernel record into a meter (meter.h), with no CPU in the loop:
//
//   __shared__ barlease::KernelMeter meter;
//   if (threadIdx.x == 0) meter.Open(gpu_meter);  // From Meter::OnGpu.
//   ...
//   if (threadIdx.x == 0) meter.RecordLatency(barlease::GpuNowNs() - arrival_ns);
//
// One thread makes the calls. Only Open waits for the page, which lies in host memory.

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

#ifdef __CUDACC__
// The GPU's clock. It moves in steps of 32 ns on Hopper, and of about 1 µs on older GPUs.
__device__ inline uint64_t GpuNowNs() {
  uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}
#endif

}  // namespace barlease
