#pragma once

#include <memory>
#include <optional>
#include <string>

#include "barlease/lease.h"
#include "clients/cpp/data_path/cuda_context.h"
#include "common/posix/mapping.h"

namespace barlease::internal {

// A GPU view in this process.
class GpuMapping {
 public:
  // Imports the allocation `fd` of the GPU `uuid`, for the kernels of the GPU `ordinal`, or else
  // for that GPU's own.
  GpuMapping(int fd, const std::string& uuid, uint64_t size, uint64_t lease_offset,
             std::optional<int> ordinal);
  // Registers host memory.
  GpuMapping(Mapping host, uint64_t lease_offset, std::optional<int> ordinal);
  GpuMapping(const GpuMapping&) = delete;
  GpuMapping& operator=(const GpuMapping&) = delete;
  ~GpuMapping();

  GpuView view(uint64_t length) const { return {{pointer_}, length, context_.device(), ordered_}; }
  // Whether this process's kernels run under MPS. Absent for a driver that is too old to say.
  std::optional<bool> UnderMps() const;
  // Waits for the work of every stream in the view's context. False if CUDA has failed.
  bool WaitForQueuedWork() const;
  void WaitForStream(cuda::Stream stream) const;
  // False if CUDA refused, and so kernels may still reach the memory.
  bool Unmap();

 private:
  const CudaContext context_;
  cuda::Pointer pointer_ = 0;
  bool ordered_ = true;
  std::unique_ptr<cuda::MappedAllocation> imported_;
  std::shared_ptr<void> mark_;
  Mapping registered_;
};

}  // namespace barlease::internal
