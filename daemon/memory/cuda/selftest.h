#pragma once

#include "daemon/core/device.h"
#include "daemon/memory/cuda/driver_client.h"
#include "daemon/memory/cuda/gpu_context.h"

namespace barlease::memory {

// Shows, on memory of its own, that this GPU and driver give what barlease promises: that a window
// reaches the bytes that CUDA sees, both ways, at an address inside BAR1. On the way it measures
// the page size of BAR1, on which every address that the broker gives out rests.
absl::StatusOr<core::DeviceTraits> SelfTestGpu(const Card& card, const GpuContext& gpu);

}  // namespace barlease::memory
