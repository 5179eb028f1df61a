// Opens and closes devices, and moves them between the states of DeviceState.

#pragma once

#include <string>

#include "daemon/core/broker.h"

namespace barlease::core {

// Slow. Afterwards the device is ready, or has failed.
void StartDevice(Transaction& tx, DeviceEntry& device);
// Ends every buffer of a ready device at once.
void FailDevice(Parts& parts, DeviceEntry& device, std::string problem);
// Ends every buffer of the device. It is closed when the last of its memory has gone.
void EndBuffersOf(Parts& parts, DeviceEntry& device, EndCause cause, Duration grace);
// Closes the devices that hold no memory and are draining, have failed or are no longer wanted.
void StopIdleDevices(Transaction& tx);
void SetDeviceState(Parts& parts, DeviceEntry& device, DeviceState state, std::string problem = "");

}  // namespace barlease::core
