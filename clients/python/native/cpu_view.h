#pragma once

#include <atomic>
#include <string>
#include <utility>

#include "barlease/window.h"
#include "clients/python/native/gpu_view.h"
#include "clients/python/native/pages.h"

namespace barlease::python {

// A lease's window, which another thread may retire at any time. Each call needs the GIL.
class CpuView : public Pages {
 public:
  using Span = std::pair<size_t, size_t>;

  // The lease's bytes are `length` from `lease_offset` in the mapping.
  CpuView(int fd, uint64_t mmap_offset, size_t mmap_length, size_t lease_offset, size_t length,
          bool writable, bool write_combined, std::string name, size_t alignment);

  // Touch it only within Use.
  const Window& window() const { return window_; }
  bool retired() const { return retired_ || !live(); }
  // As `retired`, for a thread that is within Use and lacks the GIL.
  bool retiring() const { return retired_; }
  bool copying() const { return copies_ != 0; }

  // Runs `work`, which moves about `bytes` in this window and a word at most in `other`. Throws if
  // either is retired or has been cut off. Other threads run beside a long copy.
  void Use(CpuView& other, size_t bytes, bool write, const std::function<void()>& work);
  void Use(const std::function<void()>& work) { Use(*this, 0, /*write=*/true, work); }

  // By DMA where `gpu` is given and that is faster. Returns once the bytes have arrived.
  void Copy(const internal::CopyOrder& order, GpuView* gpu);

  // Makes each later Use throw: LeaseLostError if the lease is `lost`, and else ConflictError.
  void Retire(bool lost);
  void AwaitCopies() const;
  // Replaces the pages with a private copy of the spans, each a start and an end in the window.
  // Returns why it could not, or an empty string.
  std::string Keep(const std::vector<Span>& spans);

 private:
  void CheckOpen() const;

  const std::string name_;
  const Window window_;
  std::atomic<bool> retired_ = false;
  bool lost_ = false;
  // How many threads are in Use without the GIL.
  std::atomic<int> copies_ = 0;
};

}  // namespace barlease::python
