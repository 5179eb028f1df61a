// The kernels of loop_test.cc. All calls throw on a CUDA error.

#pragma once

#include "barlease/gpu_placement.h"
#include "barlease/meter_layout.h"
#include "barlease/models.h"

namespace barlease::testing {

// A graph that adds `gain` times each frame of one float to its state, and answers with the sum.
// All such graphs share their memory. With `in_place` it changes the state itself.
GraphModel IntegratorGraph(float gain, bool in_place);
void SetIntegratorsState(float value);

// Launches a kernel as placed, which counts a frame of 3 µs in each block that takes the place.
// Returns the multiprocessor of the last such block.
unsigned RunPlacedAndMetered(const GpuPlacement& placement, const GpuMeter& meter);

}  // namespace barlease::testing
