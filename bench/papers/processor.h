// Where an experiment's kernels run, and the leases that they work in.

#pragma once

#include "bench/bench.h"
#include "bench/papers/kernels.h"

namespace barlease::bench {

// A new buffer, and a write lease on all of it.
class Region {
 public:
  Region(const Bed& bed, size_t size, const std::string& device, const std::vector<View>& views,
         std::optional<int> gpu_ordinal);
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region();

  const Window& window() const { return window_.value(); }
  // As the kernels reach it.
  template <class T = std::byte>
  T* As() const {
    return static_cast<T*>(reach_);
  }

 private:
  const Session& session_;
  Lease lease_;
  std::optional<Window> window_;
  void* reach_ = nullptr;
};

class Processor {
 public:
  // The bed's GPU if it can run kernels, or else the CPU.
  explicit Processor(const Bed& bed) : Processor(bed, bed.WhyNoKernels().empty()) {}
  Processor(const Bed& bed, bool gpu);

  bool is_gpu() const { return ordinal_.has_value(); }
  Kernels* operator->() const { return kernels_.get(); }
  // In the processor's own memory, or in the host's.
  Region Allocate(size_t size, bool own) const;
  // In its own memory, for copies and kernels alone: a scheme that stages pays for no window.
  Region AllocateWithNoWindow(size_t size) const;
  // The bed's description, and what stood in for a GPU.
  Json Describe() const;

 private:
  const Bed& bed_;
  std::optional<int> ordinal_;
  std::unique_ptr<Kernels> kernels_;
};

}  // namespace barlease::bench
