// GPU memory that this process lends to a broker as a dma-buf, such as a part of what cudaMalloc
// gave.
//
// The dma-buf keeps the pages, but the process's allocator could still give their addresses to
// another array. So the memory's owner is kept until the kernel frees the dma-buf. By then the
// broker, its keeper, the shim and every holder have let go of it.

#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "barlease/types.h"
#include "common/posix/unique_fd.h"

namespace barlease::internal {

// Exports the bytes, once the work on CUDA's default stream is done. Throws, with what to do
// instead, if they share a page with others, are lent already, or cannot be exported.
UniqueFd LendAsDmaBuf(DevicePointer pointer, uint64_t size, const std::string& buffer,
                      std::shared_ptr<void> owner);

// Throws ConflictError if any of the bytes are lent, or are marked as a view.
void CheckNotLent(DevicePointer pointer, uint64_t size);

// While the result lives, the bytes are a GPU view of some buffer, and cannot become another.
std::shared_ptr<void> MarkAsView(DevicePointer pointer, uint64_t size);

// Returns true if the caller is to start a thread, which calls ReclaimLentMemory at this interval
// for as long as that returns true. Python needs a thread of its own to let go of an array.
bool NeedsReclaimer();
inline constexpr std::chrono::milliseconds kReclaimInterval{200};
// Lets go of the owners whose dma-bufs are gone.
bool ReclaimLentMemory();

}  // namespace barlease::internal
