// One GPU's CUDA context, as its agent holds it.

#pragma once

#include <memory>
#include <string>

#include "common/cuda_driver.h"
#include "common/unique_fd.h"
#include "daemon/memory/driver_client.h"

namespace barlease::memory {

// A process has at most one, and uses it from one thread.
class GpuContext {
 public:
  // Hides all other GPUs from this process's CUDA, so that they are never opened.
  static absl::StatusOr<GpuContext> Open(const Card& card);

  struct Allocation {
    std::unique_ptr<cuda::MappedAllocation> mapped;
    // Keeps the memory alive by itself.
    UniqueFd fd;
  };
  // Zeroed.
  absl::StatusOr<Allocation> Allocate(uint64_t footprint) const;
  // Whether `allocation` is `footprint` bytes of this GPU's memory, laid out as ours is.
  absl::Status CheckForeign(int allocation, uint64_t footprint) const;
  // `allocation` is the descriptor of one of `footprint` bytes. The dma-buf keeps it alive.
  absl::StatusOr<UniqueFd> ExportDmaBuf(int allocation, uint64_t footprint,
                                        core::Range pages) const;
  absl::Status CopyIn(cuda::Pointer to, const void* from, size_t size) const;
  absl::Status CopyOut(void* to, cuda::Pointer from, size_t size) const;
  // By all programs.
  absl::StatusOr<uint64_t> MemoryUsed() const;
  // Fails once the GPU or the context has faulted.
  absl::Status CheckHealth() const;

  const std::string& uuid() const { return uuid_; }
  uint64_t granule() const { return granule_; }
  uint64_t memory_bytes() const { return memory_bytes_; }

 private:
  absl::Status Check(cuda::Result result, const char* action) const;

  const cuda::Driver* driver_ = nullptr;
  std::string uuid_;
  cuda::AllocationProperties properties_;
  size_t granule_ = 0;
  size_t memory_bytes_ = 0;
  void* zeros_ = nullptr;
};

}  // namespace barlease::memory
