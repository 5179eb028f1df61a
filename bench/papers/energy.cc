#include "bench/papers/energy.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <memory>
#include <stdexcept>

#include "common/nvml_energy.h"

namespace barlease::bench {
namespace {

template <class Value>
std::optional<Value> ReadValue(const std::filesystem::path& path) {
  Value value;
  return std::ifstream(path) >> value ? std::optional(value) : std::nullopt;
}

}  // namespace

EnergyMeter::EnergyMeter(const std::string& gpu_pci_address, const std::string& powercap) {
  if (!gpu_pci_address.empty()) {
    counters_.push_back({"gpu", [nvml = std::make_shared<NvmlEnergy>(gpu_pci_address)] {
                           const std::optional<uint64_t> millijoules = nvml->Millijoules();
                           return millijoules ? std::optional(*millijoules * 1000) : std::nullopt;
                         }});
  }
  std::error_code none;
  for (const auto& entry : std::filesystem::directory_iterator(powercap, none)) {
    const std::filesystem::path& zone = entry.path();
    // The other zones are parts of a package, or the same counters by another way.
    const std::string name = ReadValue<std::string>(zone / "name").value_or("");
    if (!zone.filename().string().starts_with("intel-rapl:")) continue;
    if (name != "dram" && !name.starts_with("package-")) continue;
    counters_.push_back({name == "dram" ? "dram" : "cpu",
                         [zone] { return ReadValue<uint64_t>(zone / "energy_uj"); },
                         ReadValue<uint64_t>(zone / "max_energy_range_uj").value_or(0)});
  }
  std::erase_if(counters_, [](const Counter& counter) { return !counter.microjoules(); });
}

std::map<std::string, double> EnergyMeter::During(const std::function<void()>& work) const {
  const auto read = [](const Counter& counter) {
    if (const std::optional<uint64_t> value = counter.microjoules()) return *value;
    throw std::runtime_error("the energy counter of the " + counter.part + " no longer answers");
  };
  std::vector<uint64_t> before(counters_.size());
  std::ranges::transform(counters_, before.begin(), read);
  work();
  std::map<std::string, double> joules;
  for (size_t i = 0; i < counters_.size(); ++i) {
    const uint64_t after = read(counters_[i]);
    const uint64_t used = after - before[i] + (after < before[i] ? counters_[i].wraps_at : 0);
    joules[counters_[i].part] += static_cast<double>(used) / 1e6;
  }
  return joules;
}

bool EnergyMeter::Has(const std::string& part) const {
  return std::ranges::find(counters_, part, &Counter::part) != counters_.end();
}

}  // namespace barlease::bench
