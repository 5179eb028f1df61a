#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace barlease {

inline constexpr const char* kNvmlLibrary = "libnvidia-ml.so.1";

// A GPU's energy counter. NVML is loaded at the first reading. One thread at a time may call it.
class NvmlEnergy {
 public:
  explicit NvmlEnergy(std::string pci_address, std::string library = kNvmlLibrary)
      : pci_address_(std::move(pci_address)), library_(std::move(library)) {}

  // Since the driver was loaded. Absent where NVML or the counter is missing.
  std::optional<uint64_t> Millijoules();

 private:
  void Open();

  const std::string pci_address_;
  const std::string library_;
  bool tried_ = false;
  void* device_ = nullptr;
  int (*read_)(void*, uint64_t*) = nullptr;
};

}  // namespace barlease
