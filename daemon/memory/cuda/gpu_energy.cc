#include "daemon/memory/cuda/gpu_energy.h"

#include <thread>
#include <utility>

namespace barlease::memory {

GpuEnergy::GpuEnergy(std::string pci_address, std::string library)
    : nvml_(std::make_shared<Nvml>(std::move(pci_address), std::move(library))) {}

std::optional<uint64_t> GpuEnergy::Millijoules() {
  const auto take = [&](std::chrono::milliseconds patience) {
    if (pending_.valid() && pending_.wait_for(patience) == std::future_status::ready)
      last_ = pending_.get();
  };
  take({});
  if (pending_.valid()) return last_;
  std::packaged_task<std::optional<uint64_t>()> read(
      [nvml = nvml_] { return nvml->Millijoules(); });
  pending_ = read.get_future();
  std::thread(std::move(read)).detach();
  take(std::chrono::milliseconds(1));
  return last_;
}

}  // namespace barlease::memory
