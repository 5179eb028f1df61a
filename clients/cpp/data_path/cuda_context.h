// CUDA in the holder's process. It is loaded at its first use.

#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "common/cuda/driver.h"

namespace barlease::internal {

// Throws UnsupportedError if this process cannot have it.
const cuda::Driver& Cuda();
void CheckCuda(cuda::Result result, const char* action);

// While it lives, this thread's CUDA calls leave alone any graph that the application is capturing,
// on this thread or another. In the default mode CUDA refuses many calls then, and spoils the
// graph. A wait for a whole context is refused in any mode, so the library makes none.
class BesideCapture {
 public:
  BesideCapture() { driver_.cuThreadExchangeStreamCaptureMode(&mode_); }
  BesideCapture(const BesideCapture&) = delete;
  BesideCapture& operator=(const BesideCapture&) = delete;
  ~BesideCapture() { driver_.cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  const cuda::Driver& driver_ = Cuda();
  int mode_ = cuda::kCaptureRelaxed;
};

// The thread's current context if that is on `device`, or else the GPU's primary one, as the
// runtime uses. With no device, any current context will do, or else GPU 0's.
class CudaContext {
 public:
  explicit CudaContext(std::optional<cuda::Device> device);
  CudaContext(const CudaContext&) = delete;
  CudaContext& operator=(const CudaContext&) = delete;
  ~CudaContext();

  // If it is set, each later object takes the primary context and keeps it alive for good, as
  // PyTorch and CuPy do. Starting a context again would stall the GPU's other loops.
  static inline bool always_primary = false;

  cuda::Context get() const { return context_; }
  cuda::Device device() const { return device_; }
  // Zero if the driver does not know it.
  int Attribute(int attribute) const;

  // Makes it the thread's context, and puts the former one back. It includes a BesideCapture.
  class Scope {
   public:
    explicit Scope(const CudaContext& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const BesideCapture beside_capture_;
    const bool pushed_;
  };

 private:
  cuda::Device device_ = 0;
  cuda::Context context_ = nullptr;
  bool retained_ = false;
};

// The addresses that cudaMalloc gave, or those that cuMemAddressReserve gave, in which several
// allocations may be mapped.
struct Reservation {
  cuda::Pointer start = 0;
  size_t size = 0;
};
Reservation ReservationOf(cuda::Pointer pointer);

// Page-locked host memory, which kernels reach at the same address. It keeps the context.
std::shared_ptr<std::byte> AllocatePinned(const std::shared_ptr<const CudaContext>& context,
                                          size_t size);

// A stream that waits for no other.
class Stream {
 public:
  // The blocks of an `urgent` stream get multiprocessors before those of other streams.
  explicit Stream(const CudaContext& context, bool urgent = false);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  // Waits for its work.
  ~Stream();

  const CudaContext& context() const { return context_; }
  cuda::Stream get() const { return stream_; }
  bool Idle() const;
  void Wait() const;

 private:
  const CudaContext& context_;
  cuda::Stream stream_ = nullptr;
};

}  // namespace barlease::internal
