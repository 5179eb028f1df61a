#include "bench/papers/energy.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <future>
#include <memory>
#include <stdexcept>

namespace barlease::bench {
namespace {

template <class Value>
std::optional<Value> ReadValue(const std::filesystem::path& path) {
  Value value;
  return std::ifstream(path) >> value ? std::optional(value) : std::nullopt;
}

double Watts(const EnergyReading& from, const EnergyReading& to, uint64_t wraps_at = 0) {
  const uint64_t used =
      to.microjoules - from.microjoules + (to.microjoules < from.microjoules ? wraps_at : 0);
  return static_cast<double>(used) /
         std::chrono::duration<double, std::micro>(to.time - from.time).count();
}

}  // namespace

double WattsBetweenSteps(const std::vector<EnergyReading>& readings) {
  std::vector<EnergyReading> steps;
  for (size_t i = 1; i < readings.size(); ++i) {
    if (readings[i].microjoules != readings[i - 1].microjoules) steps.push_back(readings[i]);
  }
  const std::vector<EnergyReading>& span = steps.size() >= 2 ? steps : readings;
  return Watts(span.front(), span.back());
}

EnergyMeter::EnergyMeter(const std::string& gpu_pci_address, const std::string& powercap,
                         const std::string& nvml_library) {
  if (!gpu_pci_address.empty()) {
    gpu_ = {"gpu", [nvml = std::make_shared<Nvml>(gpu_pci_address, nvml_library)] {
              const std::optional<uint64_t> millijoules = nvml->Millijoules();
              return millijoules ? std::optional(*millijoules * 1000) : std::nullopt;
            }};
    if (!gpu_->microjoules()) gpu_.reset();
  }
  std::error_code none;
  for (const auto& entry : std::filesystem::directory_iterator(powercap, none)) {
    const std::filesystem::path& zone = entry.path();
    // The other zones are parts of a package, or the same counters by another way.
    const std::string name = ReadValue<std::string>(zone / "name").value_or("");
    if (!zone.filename().string().starts_with("intel-rapl:")) continue;
    if (name != "dram" && !name.starts_with("package-")) continue;
    rapl_.push_back({name == "dram" ? "dram" : "cpu",
                     [zone] { return ReadValue<uint64_t>(zone / "energy_uj"); },
                     ReadValue<uint64_t>(zone / "max_energy_range_uj").value_or(0)});
  }
  std::erase_if(rapl_, [](const Counter& counter) { return !counter.microjoules(); });
}

uint64_t EnergyMeter::Read(const Counter& counter) {
  if (const std::optional<uint64_t> value = counter.microjoules()) return *value;
  throw std::runtime_error("the energy counter of the " + counter.part + " no longer answers");
}

std::map<std::string, double> EnergyMeter::WattsDuring(const std::function<void()>& work) const {
  const auto now = std::chrono::steady_clock::now;
  std::future<double> gpu;
  // If the work throws, this goes first, and so ends the thread that `gpu` waits for.
  std::promise<void> done;
  if (gpu_) {
    gpu = std::async(std::launch::async, [&counter = *gpu_, now, end = done.get_future()] {
      std::vector<EnergyReading> readings = {{Read(counter), now()}};
      for (bool last = false; !last; readings.push_back({Read(counter), now()}))
        last = end.wait_for(std::chrono::milliseconds(5)) == std::future_status::ready;
      return WattsBetweenSteps(readings);
    });
  }
  std::vector<uint64_t> before(rapl_.size());
  std::ranges::transform(rapl_, before.begin(), Read);
  const auto start = now();
  work();
  const auto end = now();
  done.set_value();
  std::map<std::string, double> watts;
  for (size_t i = 0; i < rapl_.size(); ++i)
    watts[rapl_[i].part] += Watts({before[i], start}, {Read(rapl_[i]), end}, rapl_[i].wraps_at);
  if (gpu_) watts["gpu"] = gpu.get();
  return watts;
}

bool EnergyMeter::Has(const std::string& part) const {
  if (part == "gpu") return gpu_.has_value();
  return std::ranges::find(rapl_, part, &Counter::part) != rapl_.end();
}

}  // namespace barlease::bench
