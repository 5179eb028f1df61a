#pragma once

#include <functional>
#include <optional>
#include <string>

#include "daemon/device_list.h"

namespace barlease {

struct DaemonOptions {
  std::string socket;
  // If this is absent, the broker takes the default address.
  std::optional<std::string> metrics;
  // This is empty if there is no config file.
  std::string config;
  std::function<absl::StatusOr<Devices>(state::DescriptorStore&, shim::Shim&)> find_gpus;
};

absl::StatusOr<core::Policy> LoadPolicy(const DaemonOptions& options);

// Puts the parts together and serves until SIGTERM or SIGINT. Call it before any thread starts.
absl::Status RunDaemon(const DaemonOptions& options);

}  // namespace barlease
