#include "daemon/memory/nvml.h"

#include <dlfcn.h>

#include <array>

namespace barlease::memory {
namespace {

// NVML_INIT_FLAG_NO_ATTACH and nvmlBAR1Memory_t, in nvml.h.
constexpr unsigned kAttachOnDemand = 2;
struct Bar1Memory {
  uint64_t total;
  uint64_t free;
  uint64_t used;
};

}  // namespace

template <class... Args>
bool Nvml::Call(const char* symbol, Args... args) const {
  const auto function = reinterpret_cast<int (*)(Args...)>(dlsym(library_, symbol));
  return function != nullptr && function(args...) == 0;
}

std::optional<Nvml> Nvml::Open(const std::string& pci_address) {
  Nvml nvml;
  nvml.library_ = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  if (nvml.library_ == nullptr || !nvml.Call("nvmlInitWithFlags", kAttachOnDemand) ||
      !nvml.Call("nvmlDeviceGetHandleByPciBusId_v2", pci_address.c_str(), &nvml.device_)) {
    return std::nullopt;
  }
  return nvml;
}

std::string Nvml::Uuid() const {
  std::array<char, 96> uuid{};
  return Call("nvmlDeviceGetUUID", device_, uuid.data(), unsigned{uuid.size()}) ? uuid.data() : "";
}

std::optional<uint64_t> Nvml::Bar1Used() const {
  Bar1Memory memory{};
  if (!Call("nvmlDeviceGetBAR1MemoryInfo", device_, &memory)) return std::nullopt;
  return memory.used;
}

}  // namespace barlease::memory
