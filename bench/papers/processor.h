// Where an experiment's kernels run, and the leases that they work in.

#pragma once

#include "bench/bench.h"
#include "bench/papers/kernels.h"

namespace barlease::bench {

class Processor {
 public:
  // The bed's GPU if it can run kernels, or else the CPU.
  explicit Processor(const Bed& bed) : Processor(bed, bed.WhyNoKernels().empty()) {}
  Processor(const Bed& bed, bool gpu);

  bool is_gpu() const { return ordinal_.has_value(); }
  Kernels* operator->() const { return kernels_.get(); }
  // The bed's description, and what stood in for a GPU.
  Json Describe() const;

 private:
  friend class Region;

  const Bed& bed_;
  std::optional<int> ordinal_;
  std::unique_ptr<Kernels> kernels_;
};

// A new buffer, and a write lease on all of it.
class Region {
 public:
  // In the processor's own memory, or in the host's.
  Region(const Processor& processor, size_t size, bool own);
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region();

  const Window& window() const { return window_; }
  // As the kernels reach it.
  template <class T = std::byte>
  T* As() const {
    return static_cast<T*>(reach_);
  }

 private:
  const Session& session_;
  Lease lease_;
  const Window window_;
  void* const reach_;
};

}  // namespace barlease::bench
