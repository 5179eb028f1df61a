#pragma once

#include "barlease/channel_layout.h"
#include "barlease/lease.h"

namespace tokamak {

// Launches the resident controller. It ends when its input is closed, or silent for kPatience.
void LaunchController(const barlease::GpuView& samples, const barlease::GpuView& currents,
                      barlease::Format format);
// Sleeps until it has ended. Both throw on a CUDA error.
void AwaitController();

}  // namespace tokamak
