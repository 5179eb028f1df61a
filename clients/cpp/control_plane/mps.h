// Joining a GPU's MPS service, and saying what happens to resident loops without one.
//
// A process under a service sees only that service's GPU, as its GPU 0, and CUDA reads any numbers
// in CUDA_VISIBLE_DEVICES in that light. So a process joins only where that keeps its choice of
// GPU.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "barlease/types.h"
#include "clients/cpp/control_plane/gpu_choice.h"

namespace barlease::internal {

// Why a process would join.
struct MpsRequest {
  // For a call of Session::JoinMps: the name that it was given, which may be empty.
  std::optional<std::string> named = std::nullopt;
  // For the process's first GPU views: each one's device, and its spec's `gpu_ordinal`.
  struct ViewOn {
    std::string device;
    std::optional<int> ordinal = std::nullopt;
  };
  std::vector<ViewOn> views = {};
};

// The GPU among `devices` that the process may be narrowed to, or null.
const DeviceInfo* ChooseMpsGpu(const std::vector<DeviceInfo>& devices, const MpsRequest& request,
                               const std::vector<HostGpu>& host, const GpuChoice& choice);

// Whether a call of JoinMps has settled it for this process.
bool MpsIsSettled();

// Points CUDA at the service of the GPU that ChooseMpsGpu picks. CUDA looks only as it starts, so
// only the first call counts. A service that the environment names is kept. Returns whether CUDA is
// pointed at that GPU's.
bool JoinMps(const std::vector<DeviceInfo>& devices, const MpsRequest& request);

// For a lease that a resident loop has just got. Empty if all is well. `under_mps` is what CUDA
// says.
std::string WarnOfStalls(const DeviceInfo& device, uint32_t other_loops,
                         std::optional<bool> under_mps);

}  // namespace barlease::internal
