#pragma once

#include <string>

#include "barlease/types.h"
#include "common/unique_fd.h"

namespace barlease::internal {

struct ExportedMemory {
  UniqueFd fd;
  uint64_t size = 0;
  std::string gpu_uuid;
};

// The caller's CUDA allocation that begins at `pointer`. Throws, with what to do instead, if it
// cannot be shared.
ExportedMemory ExportOwnMemory(DevicePointer pointer);

}  // namespace barlease::internal
