#pragma once

#include <memory>
#include <optional>
#include <string>

#include "barlease/types.h"
#include "common/posix/unique_fd.h"

namespace barlease::internal {

struct ExportedMemory {
  UniqueFd fd;
  uint64_t size = 0;
  // A GPU's UUID, or "dma_buf".
  std::string device;
};

// Takes a copy of the descriptor.
ExportedMemory OfDmaBuf(int fd);

// The caller's CUDA memory that begins at `pointer`: a whole allocation of cuMemCreate's, or else
// `size` bytes that are lent (lent_memory.h) to `buffer`. Throws, with what to do instead, if it
// cannot be shared, or may not be the bytes that the caller means. With `refuse_pools` it also
// refuses an allocation that seems to be a piece of an allocator's pool, since a caller who has the
// address of a tensor cannot know what else lies in that piece. With an `owner` it is always lent.
ExportedMemory ExportOwnMemory(DevicePointer pointer, std::optional<uint64_t> size,
                               const std::string& buffer, std::shared_ptr<void> owner,
                               bool refuse_pools = false);

}  // namespace barlease::internal
