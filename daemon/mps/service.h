// NVIDIA's MPS for one GPU, as a service apart from the broker, so that it outlives it.
//
// The two meet in a folder beside the broker's socket. The service holds a lock there for as long
// as MPS runs, and the broker advertises the folder while that is held.

#pragma once

#include <string>

#include "daemon/core/policy.h"

namespace barlease::mps {

// What CUDA_MPS_PIPE_DIRECTORY must be for the GPU, if its service runs; else empty.
std::string PipeDirectoryIfRunning(const std::string& socket, const std::string& pci_address);

// Whether a user other than `own_uid` may use the GPU, and so one server must serve them all.
bool NeedsMultiUser(const core::Policy& policy, const core::DeviceIdentity& gpu, uint32_t own_uid);

// Runs until SIGTERM or SIGINT, or fails if MPS ends. nvidia-cuda-mps-control is found
// through PATH. No setting of the GPU is changed. Call it before any thread starts.
absl::Status RunService(const core::Policy& policy, const core::DeviceIdentity& gpu,
                        const std::string& socket);

}  // namespace barlease::mps
