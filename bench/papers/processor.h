// Where an experiment's kernels run, and the leases that they work in.

#pragma once

#include "bench/bench.h"
#include "bench/papers/kernels.h"

namespace barlease::bench {

class Processor {
 public:
  // The processor is the testbed's GPU if that can run kernels and `gpu` allows it, or else the
  // CPU.
  explicit Processor(const Testbed& testbed, [[maybe_unused]] bool gpu = true) : testbed_(testbed) {
#if BARLEASE_HAVE_CUDA
    if (!gpu || !testbed.on_gpu()) return;
    // A GPU view says which of this process's GPUs the device is.
    const Lease probe = testbed.NewLease(1, /*on_device=*/true, {.views = {View::kGpu}});
    ordinal_ = probe.gpu_view().ordinal;
    kernels_ = CudaKernels(*ordinal_);
#endif
  }

  bool is_gpu() const { return ordinal_.has_value(); }
  const Testbed& testbed() const { return testbed_; }
  Kernels* operator->() const { return kernels_.get(); }

  // Leases a new buffer, in the processor's `own` memory or else in the host's.
  Lease NewLease(size_t size, bool own) const {
    LeaseSpec spec = WriteSpec(is_gpu());
    spec.gpu_ordinal = ordinal_;
    return testbed_.NewLease(size, is_gpu() && own, spec);
  }

  // Returns the testbed's report, which also says what stood in for a GPU.
  Json Report(const Json& results) const {
    Json report = testbed_.Report();
    if (!is_gpu()) report["not_run"]["gpu"] = testbed_.WhyNoKernels() + kStandIn;
    report.update(results);
    return report;
  }

 private:
  const Testbed& testbed_;
  std::optional<int> ordinal_;
  std::unique_ptr<Kernels> kernels_ = CpuKernels();
};

// A buffer that the CPU and the processor's kernels both reach. It is deleted with this object.
class Region {
 public:
  Region(const Processor& processor, size_t size, bool own)
      : session_(processor.testbed().session()),
        lease_(processor.NewLease(size, own)),
        for_kernels_(processor.is_gpu() ? lease_.gpu_view().pointer.As() : window_.data()) {}
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region() {
    try {
      lease_.Release();
      session_.DeleteBuffer(lease_.info().buffer);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // The buffer is transient, so it goes with the session.
    }
  }

  const Window& window() const { return window_; }
  template <class T>
  T* ForCpu() const {
    return reinterpret_cast<T*>(window_.data());
  }
  void* ForKernels() const { return for_kernels_; }

 private:
  const Session& session_;
  Lease lease_;
  const Window window_ = lease_.window();
  void* const for_kernels_;
};

// The controller's gains, in the processor's own memory.
class GainMatrix {
 public:
  GainMatrix(const Processor& processor, GainShape shape)
      : shape_(shape), region_(processor, shape.inputs * shape.outputs, /*own=*/true) {
    std::vector<int8_t> gains(shape.inputs * shape.outputs);
    for (int i = 0; i < std::ssize(gains); ++i)
      gains[i] = static_cast<int8_t>(tokamak::Gain(i / shape.inputs, i % shape.inputs));
    region_.window().Write(0, gains.data(), gains.size());
    region_.window().Flush();
  }

  GainJob JobOn(void* samples, void* currents) const {
    return {shape_, static_cast<const int8_t*>(region_.ForKernels()), samples, currents};
  }

 private:
  const GainShape shape_;
  const Region region_;
};

}  // namespace barlease::bench
