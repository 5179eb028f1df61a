// How the CPU sides of channels and rings make themselves known to the broker, which checks that
// they agree. Their constructors use it, and a program need not.

#pragma once

#include <atomic>
#include <memory>

#include "barlease/window.h"

namespace barlease {
namespace internal {

// The broker knows of the side for as long as this lives.
struct SideEntry {
  // A writer that has closed makes way for the next one.
  std::atomic<bool> closed = false;
};

}  // namespace internal

// `bytes` is the channel or the ring, and `size` a frame's length or the ring's capacity. `index`
// is where a ring's index lies, or null. Throws ConflictError if another side disagrees, or writes
// too. A window that is no lease's goes unchecked.
BARLEASE_API std::shared_ptr<internal::SideEntry> AddSide(SideKind kind, bool writes,
                                                          const Window& bytes, uint64_t size,
                                                          const void* index = nullptr);

}  // namespace barlease
