// Joining a GPU's MPS service, and saying what happens to resident loops without one.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "barlease/types.h"

namespace barlease::internal {

// Whether a call of JoinMps has settled it for this process.
bool MpsIsSettled();

// Points CUDA at the service of the GPU called `device`; of the first GPU, if that names none. CUDA
// looks only as it starts, so only the first call counts. One that the environment names is kept.
// Returns whether CUDA is pointed at that GPU's.
bool JoinMps(const std::vector<DeviceInfo>& devices, const std::string& device);

// For a lease that a resident loop has just got. Empty if all is well. `has_service` is what the
// broker says, and `under_mps` what CUDA does.
std::string WarnOfStalls(const std::string& device, uint32_t other_loops, bool has_service,
                         std::optional<bool> under_mps);

}  // namespace barlease::internal
