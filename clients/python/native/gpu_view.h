#pragma once

#include <memory>
#include <mutex>

#include "clients/cpp/data_path/copier/engines.h"
#include "clients/cpp/data_path/gpu_mapping.h"

namespace barlease::python {

// A GPU view, and DMA copies through it. Thread-safe.
//
// Only Unmap unmaps it. Kernels may still use a view that Python has dropped, and CUDA cannot be
// called in a forked child, so the destructor leaves the mapping to the process's end.
class GpuView {
 public:
  GpuView(std::unique_ptr<internal::GpuMapping> mapping, uint64_t length)
      : view_(mapping->view(length)),
        under_mps_(mapping->UnderMps()),
        mapping_(mapping.release()) {}

  const barlease::GpuView& view() const { return view_; }
  std::optional<bool> under_mps() const { return under_mps_; }

  // Waits for the bytes, and for nobody's kernel. False if the view has been unmapped.
  bool Copy(const internal::CopyOrder& order);
  // Waits for the work that is queued on `stream`, or with none on any stream of the context.
  void AwaitWork(std::optional<uintptr_t> stream);
  // False if CUDA refused, and so kernels may still reach the memory. Call it on one thread at a
  // time.
  bool Unmap(bool after_queued_work);

 private:
  const barlease::GpuView view_;
  const std::optional<bool> under_mps_;
  // Taken only without the GIL. It guards the two owning pointers.
  std::mutex mutex_;
  internal::GpuMapping* mapping_;
  internal::CopyEngines* engines_ = nullptr;
};

}  // namespace barlease::python
