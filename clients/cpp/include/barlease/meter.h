// Counts a loop's frames and latencies in a page that the broker reads when it is scraped:
//
//   barlease::Meter meter(session, "plant-1", /*deadline=*/10us);
//   writer.set_meter(&meter);
//   reader.set_meter(&meter);
//
// Recording takes no system call and no lock, so a meter belongs to one thread. Meters of one name
// in one tenant add up.

#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "barlease/meter_layout.h"
#include "barlease/session.h"

namespace barlease {

// It keeps its session open, and is reported again after a restart of the broker.
class BARLEASE_API Meter {
 public:
  // The name is as a buffer's. A latency above `deadline` counts as a missed deadline.
  Meter(const Session& session, const std::string& name,
        std::optional<Duration> deadline = std::nullopt);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  // Starts the clock, as a channel's writer does with each frame.
  void Begin() {
    begun_ = Now();
    timed_out_ = false;
  }
  // Records the time since Begin, once, as a channel's reader does with each frame.
  void End() {
    if (begun_ == 0) return;
    const auto ticks = static_cast<int64_t>(Now() - begun_);
    begun_ = 0;
    Record(static_cast<int64_t>(static_cast<double>(ticks) * ns_per_tick_), timed_out_);
  }
  // For a latency that the caller has measured, as from a time stamp in the frame.
  void RecordLatency(Duration latency) { Record(latency.count(), /*counted_as_missed=*/false); }

  void CountWritten(uint64_t frames = 1) { Add(kMeterWritten, frames); }
  void CountRead(uint64_t frames = 1) { Add(kMeterRead, frames); }
  void CountDropped(uint64_t frames = 1) { Add(kMeterDropped, frames); }
  // If the clock runs, its End does not count a second one.
  void CountMissedDeadline() {
    Add(kMeterMissedDeadlines, 1);
    timed_out_ = true;
  }

  // For a KernelMeter (meter.cuh) on that GPU, which then counts in place of this object. It is
  // valid while this object lives. Call it before a resident kernel starts.
  GpuMeter OnGpu(int ordinal);

 protected:
  // Makes a page that no broker knows of yet.
  [[gnu::visibility("hidden")]] explicit Meter(std::optional<Duration> deadline);
  // The page's sealed file, for the broker.
  [[gnu::visibility("hidden")]] int file() const;
  // Tells the broker that the counts are final. Later ones go nowhere.
  [[gnu::visibility("hidden")]] void Close();
  uint64_t count(MeterWord word) const { return __atomic_load_n(words_ + word, __ATOMIC_RELAXED); }

 private:
  struct Page;

  uint64_t Now() const {
#ifdef __x86_64__
    // Half the cost of the system's clock.
    if (by_tsc_) [[likely]] {
      return __builtin_ia32_rdtsc();
    }
#endif
    return static_cast<uint64_t>(
        Duration(std::chrono::steady_clock::now().time_since_epoch()).count());
  }

  void Record(int64_t signed_ns, bool counted_as_missed) {
    const uint64_t ns = signed_ns > 0 ? static_cast<uint64_t>(signed_ns) : 0;
    Add(kMeterFirstBucket + MeterBucket(ns), 1);
    Add(kMeterLatencySumNs, ns);
    if (ns > deadline_ns_ && !counted_as_missed) Add(kMeterMissedDeadlines, 1);
  }

  void Add(size_t word, uint64_t amount) {
    __atomic_store_n(words_ + word, words_[word] + amount, __ATOMIC_RELAXED);
  }

  std::unique_ptr<Page> page_;
  uint64_t* words_ = nullptr;
  uint64_t deadline_ns_ = UINT64_MAX;
  double ns_per_tick_ = 1;
  // Zero unless the clock runs.
  uint64_t begun_ = 0;
  bool by_tsc_ = false;
  bool timed_out_ = false;
};

}  // namespace barlease
