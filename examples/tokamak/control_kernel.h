#pragma once

#include "barlease/channel_layout.h"
#include "barlease/placement.h"
#include "barlease/stream_cursor.h"

namespace tokamak {

// Launches the resident controller. It ends when its input is closed, or silent for kPatience.
void LaunchController(const barlease::GpuView& samples, const barlease::GpuView& currents,
                      barlease::Format format, const barlease::Placement& placement = {});
// The same, between the streams that lie in those two views.
void LaunchController(const barlease::GpuView& samples, const barlease::GpuView& currents,
                      const barlease::GpuStream& input, const barlease::GpuStream& output);
// Sleeps until it has ended. All of these throw on a CUDA error.
void AwaitController();

}  // namespace tokamak
