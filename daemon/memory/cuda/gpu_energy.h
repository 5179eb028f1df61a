// A GPU's energy counter, for the broker's metrics.
//
// NVML can take a second to start and tens of milliseconds to answer. It gets a thread of its own,
// so that the agent goes on allocating meanwhile.

#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <string>

#include "common/cuda/nvml.h"

namespace barlease::memory {

class GpuEnergy {
 public:
  explicit GpuEnergy(std::string pci_address, std::string library = kNvmlLibrary);

  // Waits a moment for a fresh reading, and else gives the last. Absent until there is one, and
  // where NVML or the counter is missing.
  std::optional<uint64_t> Millijoules();

 private:
  // Shared with the thread, which may outlive this.
  const std::shared_ptr<Nvml> nvml_;
  std::future<std::optional<uint64_t>> pending_;
  std::optional<uint64_t> last_;
};

}  // namespace barlease::memory
