#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/core/errors.h"
#include "daemon/core/policy.h"
#include "daemon/shim/shim.h"
#include "daemon/state/descriptor_store.h"

namespace barlease {

using Devices = std::vector<std::shared_ptr<core::Device>>;

struct DaemonOptions {
  std::string socket;
  // Absent: the default address, if it is free.
  std::optional<std::string> metrics;
  // Empty: none.
  std::string config;
  std::function<absl::StatusOr<Devices>(state::DescriptorStore&, shim::Shim&)> find_gpus;
};

absl::StatusOr<core::Policy> LoadPolicy(const DaemonOptions& options);

// Puts the parts together and serves until SIGTERM or SIGINT. Call it before any thread starts.
absl::Status RunDaemon(const DaemonOptions& options);

}  // namespace barlease
