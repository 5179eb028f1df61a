#pragma once

#include <string>
#include <vector>

#include "common/cuda/driver.h"
#include "tests/support/harness.h"

namespace barlease::testing {

// Skips the test if this machine has no GPU. One that is there and does not work is a failure.
const cuda::Driver& RequireGpu();

// A real broker, run by hand, and CUDA in this process.
struct GpuLab : Lab {
  GpuLab() : Lab((RequireGpu(), PrivateBrokerOptions{.by_hand = true})) {}

  DeviceInfo Gpu() const { return session.Devices().front(); }
};

std::vector<uint8_t> CopyOut(const GpuView& view);
void CopyIn(const GpuView& view, const std::vector<uint8_t>& bytes);
std::vector<uint8_t> RandomBytes(size_t count);

}  // namespace barlease::testing
