// The host's side of the resident copy kernel (protocol.h). One order is under way at a time.

#pragma once

#include <functional>
#include <memory>

#include "barlease/window.h"
#include "clients/cpp/data_path/copier/protocol.h"
#include "clients/cpp/data_path/kernels.h"

namespace barlease::internal {

inline constexpr size_t kDoorbellBytes =
    sizeof(uint64_t) * copy_protocol::kDoorbellWords * copy_protocol::kBlocks;

// That many zeros in GPU memory, which a control plane has leased for the kernel's orders.
struct Doorbell {
  Window window;
  // Whether the lease is active, so that the window may be written.
  std::function<bool()> active;
  // Where the kernel finds the bytes. It throws once the range may have another holder.
  std::function<DevicePointer()> pointer;
};

class ResidentKernel {
 public:
  ResidentKernel(Doorbell doorbell, std::shared_ptr<const CudaContext> context, Duration life);
  ResidentKernel(const ResidentKernel&) = delete;
  ResidentKernel& operator=(const ResidentKernel&) = delete;
  ~ResidentKernel();

  // False once the doorbell's lease is lost.
  bool HasDoorbell() const { return doorbell_.active(); }
  // Throws LeaseLostError then.
  void CheckDoorbell() const;
  // First waits for the last order. The two pointers must be equal modulo kUnit, and `length` must
  // not be zero.
  void Start(cuda::Pointer from, cuda::Pointer to, size_t length);
  // These two throw if the kernel has faulted.
  bool Done();
  void Wait();

 private:
  void Ring(unsigned blocks, cuda::Pointer from, cuda::Pointer to, size_t length);
  // Whether the order is done. Launches the kernel again if it has left without carrying it out.
  bool Look();
  void Launch();

  const std::shared_ptr<const CudaContext> context_;
  const uint64_t life_ns_;
  const Doorbell doorbell_;
  const std::shared_ptr<std::byte> pinned_;
  copy_protocol::Report* const reports_;
  const Module module_;
  const cuda::Function function_ = module_.Find("BarleaseCopy");
  // It is destroyed before the members above, as it waits for the kernel, which uses them.
  const Stream stream_;
  uint32_t launch_ = 0;
  copy_protocol::Tags tags_{};
  // How many blocks have a part in the order under way.
  unsigned blocks_ = 0;
};

}  // namespace barlease::internal
