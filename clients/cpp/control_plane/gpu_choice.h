// Which GPUs CUDA will show this process, found without starting CUDA.

#pragma once

#include <optional>
#include <string>
#include <vector>

namespace barlease::internal {

struct HostGpu {
  std::string uuid;
  std::string model;
};

// The GPUs that this process may open, by PCI address. `root` is where /proc and /dev are.
std::vector<HostGpu> ListHostGpus(const std::string& root = "");

// What a process has told CUDA through its environment.
struct GpuChoice {
  // CUDA_VISIBLE_DEVICES.
  std::optional<std::string> visible;
  // Whether CUDA_DEVICE_ORDER is PCI_BUS_ID.
  bool by_pci_address = false;
};

// The UUID of the GPU behind each of CUDA's ordinals. One is empty where only CUDA can tell: it
// numbers GPUs of different models by its own guess of their speed. A name that `host` lacks is
// returned as it is.
std::vector<std::string> VisibleGpus(const std::vector<HostGpu>& host, const GpuChoice& choice);

}  // namespace barlease::internal
