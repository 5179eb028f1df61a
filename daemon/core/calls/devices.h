// Listing, draining and resuming devices.

#pragma once

#include "daemon/core/broker.h"

namespace barlease::core {

// Slow.
absl::StatusOr<std::vector<DeviceInfo>> ListDevices(Broker& broker, const Caller& caller);
absl::StatusOr<DeviceInfo> DrainDevice(Broker& broker, const Caller& caller,
                                       const std::string& selector, std::optional<Duration> grace);
// Slow.
absl::StatusOr<DeviceInfo> ResumeDevice(Broker& broker, const Caller& caller,
                                        const std::string& selector);

// Whether a GPU or a `pci` device has buffers.
bool HasDeviceMemory(Broker& broker);
// Treats each such device as faulted.
void FailDevicesWithMemory(Broker& broker, const std::string& problem);

}  // namespace barlease::core
