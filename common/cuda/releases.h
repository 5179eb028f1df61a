// The releases of NVIDIA's driver against which daemon/memory/cuda/nvidia_abi.h was checked.

#pragma once

namespace barlease::cuda {

inline constexpr int kOldestRelease = 535;
inline constexpr int kNewestCheckedRelease = 595;

}  // namespace barlease::cuda
