#include "bench/papers/processor.h"

namespace barlease::bench {

Region::Region(const Bed& bed, size_t size, const std::string& device,
               std::optional<int> gpu_ordinal)
    : session_(bed.session()),
      lease_(session_.Acquire(
          {.buffer = bed.NewBuffer(size, device),
           .access = Access::kWrite,
           .views = gpu_ordinal ? std::vector{View::kCpu, View::kGpu} : std::vector{View::kCpu},
           .gpu_ordinal = gpu_ordinal})),
      window_(lease_.window()),
      reach_(gpu_ordinal ? lease_.gpu_view().pointer.As() : window_.data()) {}

Region::~Region() {
  try {
    lease_.Release();
    session_.DeleteBuffer(lease_.info().buffer);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The buffer is transient, so it goes with the session.
  }
}

Processor::Processor(const Bed& bed, [[maybe_unused]] bool gpu)
    : bed_(bed), kernels_(CpuKernels()) {
#if BARLEASE_HAVE_CUDA
  if (!gpu) return;
  // A GPU view says which of this process's GPUs the device is.
  const Lease probe =
      bed.session().Acquire({.buffer = bed.NewBuffer(1, bed.device().name), .views = {View::kGpu}});
  ordinal_ = probe.gpu_view().ordinal;
  kernels_ = CudaKernels(*ordinal_);
#endif
}

Region Processor::Allocate(size_t size, bool own) const {
  return {bed_, size, own && is_gpu() ? bed_.device().name : "host", ordinal_};
}

Json Processor::Describe() const {
  Json report = bed_.Describe();
  if (!is_gpu()) report["not_run"]["gpu"] = bed_.WhyNoKernels() + kStandIn;
  return report;
}

}  // namespace barlease::bench
