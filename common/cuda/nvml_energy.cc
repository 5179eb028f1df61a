#include "common/cuda/nvml_energy.h"

#include <dlfcn.h>

namespace barlease {

std::optional<uint64_t> NvmlEnergy::Millijoules() {
  if (!std::exchange(tried_, true)) Open();
  uint64_t millijoules = 0;
  if (read_ == nullptr || read_(device_, &millijoules) != 0) return std::nullopt;
  return millijoules;
}

void NvmlEnergy::Open() {
  void* library = dlopen(library_.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return;
  // The v2 calls open only the GPU that is asked for.
  const auto init = reinterpret_cast<int (*)()>(dlsym(library, "nvmlInit_v2"));
  const auto find = reinterpret_cast<int (*)(const char*, void**)>(
      dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2"));
  if (init == nullptr || find == nullptr || init() != 0 ||
      find(pci_address_.c_str(), &device_) != 0)
    return;
  read_ = reinterpret_cast<decltype(read_)>(dlsym(library, "nvmlDeviceGetTotalEnergyConsumption"));
}

}  // namespace barlease
