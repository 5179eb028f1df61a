#include "bench/papers/processor.h"

namespace barlease::bench {

Region::Region(const Processor& processor, size_t size, bool own)
    : session_(processor.bed_.session()),
      lease_(session_.Acquire(
          {.buffer = processor.bed_.NewBuffer(
               size, processor.is_gpu() && own ? processor.bed_.device().name : "host"),
           .access = Access::kWrite,
           .views =
               processor.is_gpu() ? std::vector{View::kCpu, View::kGpu} : std::vector{View::kCpu},
           .gpu_ordinal = processor.ordinal_})),
      window_(lease_.window()),
      reach_(processor.is_gpu() ? lease_.gpu_view().pointer.As() : window_.data()) {}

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

Json Processor::Describe() const {
  Json report = bed_.Describe();
  if (!is_gpu()) report["not_run"]["gpu"] = bed_.WhyNoKernels() + kStandIn;
  return report;
}

}  // namespace barlease::bench
