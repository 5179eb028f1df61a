#pragma once

#include <memory>

#include "barlease/lease.h"
#include "barlease/v1/descriptors.pb.h"
#include "common/cuda_driver.h"
#include "common/mapping.h"

namespace barlease::internal {

// A GPU view in this process. CUDA is loaded when the first one is made.
class GpuMapping {
 public:
  // Imports a GPU's allocation, on the GPU that has its UUID.
  GpuMapping(const v1::CudaAllocation& allocation, int fd);
  // Registers host memory.
  GpuMapping(Mapping host, uint64_t lease_offset);
  GpuMapping(const GpuMapping&) = delete;
  GpuMapping& operator=(const GpuMapping&) = delete;
  ~GpuMapping() { Unmap(); }

  GpuView view(uint64_t length) const { return {{pointer_}, length, device_}; }
  // False if CUDA refused, and so kernels may still reach the memory.
  bool Unmap();

 private:
  struct ReleaseContext {
    const cuda::Driver* driver;
    cuda::Device device;
    void operator()(cuda::Context /*context*/) const { driver->cuDevicePrimaryCtxRelease(device); }
  };

  void ChooseContext(std::optional<cuda::Device> device);
  void Check(cuda::Result result, const char* action) const;

  const cuda::Driver& driver_;
  cuda::Device device_ = 0;
  std::unique_ptr<cuda::OpaqueContext, ReleaseContext> primary_;
  cuda::Context context_ = nullptr;
  cuda::Pointer pointer_ = 0;
  std::optional<cuda::MappedAllocation> imported_;
  Mapping registered_;
};

}  // namespace barlease::internal
