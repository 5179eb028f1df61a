#pragma once

#include <optional>
#include <string>

#include "barlease/types.h"
#include "common/posix/unique_fd.h"

namespace barlease::internal {

struct ExportedMemory {
  UniqueFd fd;
  uint64_t size = 0;
  std::string gpu_uuid;
};

// The caller's CUDA allocation that begins at `pointer`. Throws, with what to do instead, if it
// cannot be shared, or may not be the bytes that the caller means. `size` is how many it means.
// With `refuse_pools` it also refuses what seems to be a piece of an allocator's pool, since a
// caller who has the address of a tensor cannot know what else lies in that piece.
ExportedMemory ExportOwnMemory(DevicePointer pointer, std::optional<uint64_t> size,
                               bool refuse_pools = false);

}  // namespace barlease::internal
