#include "bench/papers/processor.h"

namespace barlease::bench {

Region::Region(const Bed& bed, size_t size, const std::string& device,
               const std::vector<View>& views, std::optional<int> gpu_ordinal)
    : session_(bed.session()),
      lease_(session_.Acquire({.buffer = bed.NewBuffer(size, device),
                               .access = Access::kWrite,
                               .views = views,
                               .gpu_ordinal = gpu_ordinal})) {
  if (views.front() == View::kCpu) window_ = lease_.window();
  reach_ = gpu_ordinal ? lease_.gpu_view().pointer.As() : window().data();
}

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
  if (!is_gpu()) return {bed_, size, "host", {View::kCpu}, std::nullopt};
  return {bed_, size, own ? bed_.device().name : "host", {View::kCpu, View::kGpu}, ordinal_};
}

Region Processor::AllocateWithNoWindow(size_t size) const {
  if (!is_gpu()) return Allocate(size, /*own=*/true);
  return {bed_, size, bed_.device().name, {View::kGpu}, ordinal_};
}

Json Processor::Describe() const {
  Json report = bed_.Describe();
  if (!is_gpu()) report["not_run"]["gpu"] = bed_.WhyNoKernels() + kStandIn;
  return report;
}

}  // namespace barlease::bench
