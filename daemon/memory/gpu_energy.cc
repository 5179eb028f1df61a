#include "daemon/memory/gpu_energy.h"

#include <dlfcn.h>

#include <thread>
#include <utility>

namespace barlease::memory {

// One thread at a time.
class GpuEnergy::Nvml {
 public:
  Nvml(std::string pci_address, std::string library)
      : pci_address_(std::move(pci_address)), library_(std::move(library)) {}

  std::optional<uint64_t> Read() {
    if (!std::exchange(tried_, true)) Open();
    uint64_t millijoules = 0;
    if (read_ == nullptr || read_(device_, &millijoules) != 0) return std::nullopt;
    return millijoules;
  }

 private:
  void Open() {
    void* library = dlopen(library_.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return;
    // The v2 calls open only the GPU that is asked for.
    const auto init = reinterpret_cast<int (*)()>(dlsym(library, "nvmlInit_v2"));
    const auto find = reinterpret_cast<int (*)(const char*, void**)>(
        dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2"));
    if (init == nullptr || find == nullptr || init() != 0 ||
        find(pci_address_.c_str(), &device_) != 0)
      return;
    read_ =
        reinterpret_cast<decltype(read_)>(dlsym(library, "nvmlDeviceGetTotalEnergyConsumption"));
  }

  const std::string pci_address_;
  const std::string library_;
  bool tried_ = false;
  void* device_ = nullptr;
  int (*read_)(void*, uint64_t*) = nullptr;
};

GpuEnergy::GpuEnergy(std::string pci_address, std::string library)
    : nvml_(std::make_shared<Nvml>(std::move(pci_address), std::move(library))) {}

std::optional<uint64_t> GpuEnergy::Millijoules() {
  const auto take = [&](std::chrono::milliseconds patience) {
    if (pending_.valid() && pending_.wait_for(patience) == std::future_status::ready)
      last_ = pending_.get();
  };
  take({});
  if (pending_.valid()) return last_;
  std::packaged_task<std::optional<uint64_t>()> read([nvml = nvml_] { return nvml->Read(); });
  pending_ = read.get_future();
  std::thread(std::move(read)).detach();
  take(std::chrono::milliseconds(1));
  return last_;
}

}  // namespace barlease::memory
