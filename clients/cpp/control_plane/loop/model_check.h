// Before a loop starts on a GPU, these compare its answers to a few frames with the ordinary ones.
// Each loads the model, and throws on a difference.

#pragma once

#include "clients/cpp/control_plane/loop/cpu_model.h"
#include "clients/cpp/data_path/loop/gpu_loop.h"

namespace barlease::internal::loop {

void LoadAndCheck(GpuLoop& gpu, CpuModel& model, const StreamInfo& input);
void LoadAndCheck(GpuLoop& gpu, const GraphModel& model, const StreamInfo& input);

}  // namespace barlease::internal::loop
