// Lets a kernel record into a meter (meter.h), with no CPU in the loop:
//
//   __shared__ barlease::KernelMeter meter;
//   if (threadIdx.x == 0) meter.Open(gpu_meter);  // From Meter::OnGpu.
//   ...
//   if (threadIdx.x == 0) meter.RecordLatency(barlease::GpuNowNs() - arrival_ns);
//
// One thread makes the calls. Only Open waits for the page, which lies in host memory.

#pragma once

#include "barlease/channel.cuh"
#include "barlease/kernel_meter.h"

namespace barlease {

// The GPU's clock. It moves in steps of 32 ns on Hopper, and of about 1 µs on older GPUs.
__device__ inline uint64_t GpuNowNs() { return internal::NowNs(); }

}  // namespace barlease
