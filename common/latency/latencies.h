#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace barlease {

// The times are in microseconds.
struct Percentiles {
  size_t count = 0;
  double p50 = 0;
  double p99 = 0;
  double p9999 = 0;
  double max = 0;
};

// Keeps every sample of a measurement.
class Latencies {
 public:
  Latencies() = default;
  // Room for `expected` samples is touched now, so that none of them waits for a page fault.
  explicit Latencies(size_t expected) : microseconds_(expected) { microseconds_.clear(); }

  void Add(std::chrono::nanoseconds sample) {
    microseconds_.push_back(std::chrono::duration<float, std::micro>(sample).count());
  }
  void Add(const Latencies& more) {
    microseconds_.insert(microseconds_.end(), more.microseconds_.begin(), more.microseconds_.end());
  }

  Percentiles Summarize() {
    if (microseconds_.empty()) return {};
    std::sort(microseconds_.begin(), microseconds_.end());
    const auto at = [&](size_t per_10000) {
      return microseconds_[(microseconds_.size() - 1) * per_10000 / 10000];
    };
    return {microseconds_.size(), at(5000), at(9900), at(9999), at(10000)};
  }

 private:
  std::vector<float> microseconds_;
};

}  // namespace barlease
