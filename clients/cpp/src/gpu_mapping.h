#pragma once

#include <memory>
#include <optional>

#include "barlease/lease.h"
#include "barlease/v1/descriptors.pb.h"
#include "clients/cpp/src/cuda_context.h"
#include "common/posix/mapping.h"

namespace barlease::internal {

// A GPU view in this process.
class GpuMapping {
 public:
  // Imports a GPU's allocation, for the kernels of the GPU `ordinal`, or else of its own.
  GpuMapping(const v1::CudaAllocation& allocation, int fd, std::optional<int> ordinal);
  // Registers host memory.
  GpuMapping(Mapping host, uint64_t lease_offset, std::optional<int> ordinal);
  GpuMapping(const GpuMapping&) = delete;
  GpuMapping& operator=(const GpuMapping&) = delete;
  ~GpuMapping();

  GpuView view(uint64_t length) const { return {{pointer_}, length, context_.device(), ordered_}; }
  // Whether this process's kernels run under MPS. Absent for a driver that is too old to say.
  std::optional<bool> UnderMps() const;
  // False if CUDA refused, and so kernels may still reach the memory.
  bool Unmap();

 private:
  const CudaContext context_;
  cuda::Pointer pointer_ = 0;
  bool ordered_ = true;
  std::unique_ptr<cuda::MappedAllocation> imported_;
  Mapping registered_;
};

}  // namespace barlease::internal
