// The energy that a host uses while something runs, idle draw included.

#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/cuda/nvml.h"

namespace barlease::bench {

struct EnergyReading {
  uint64_t microjoules = 0;
  std::chrono::steady_clock::time_point time;
};

// From frequent readings of a counter that moves in steps: between the first step and the last, as
// the readings before and after those are stale by an unknown time. With fewer than two steps,
// between the first reading and the last.
double WattsBetweenSteps(const std::vector<EnergyReading>& readings);

class EnergyMeter {
 public:
  // With no address there is no GPU. `powercap` is where Linux has the RAPL counters.
  explicit EnergyMeter(const std::string& gpu_pci_address,
                       const std::string& powercap = "/sys/class/powercap",
                       const std::string& nvml_library = kNvmlLibrary);

  // The mean watts by part: "gpu", "cpu" and "dram", as far as this host has counters. The GPU's
  // moves in steps of up to 100 ms, and RAPL's wrap after some minutes.
  std::map<std::string, double> WattsDuring(const std::function<void()>& work) const;
  bool Has(const std::string& part) const;

 private:
  struct Counter {
    std::string part;
    std::function<std::optional<uint64_t>()> microjoules;
    uint64_t wraps_at = 0;
  };

  static uint64_t Read(const Counter& counter);

  std::optional<Counter> gpu_;
  std::vector<Counter> rapl_;
};

}  // namespace barlease::bench
