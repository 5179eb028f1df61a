// The energy that a host uses while something runs, idle draw included.

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace barlease::bench {

class EnergyMeter {
 public:
  // With no address there is no GPU. `powercap` is where Linux has the RAPL counters.
  explicit EnergyMeter(const std::string& gpu_pci_address,
                       const std::string& powercap = "/sys/class/powercap");

  // Joules by part: "gpu", "cpu" and "dram", as far as this host has counters. Those move in steps
  // of up to 100 ms, and RAPL's wrap after some minutes.
  std::map<std::string, double> During(const std::function<void()>& work) const;
  bool Has(const std::string& part) const;

 private:
  struct Counter {
    std::string part;
    std::function<std::optional<uint64_t>()> microjoules;
    uint64_t wraps_at = 0;
  };
  std::vector<Counter> counters_;
};

}  // namespace barlease::bench
