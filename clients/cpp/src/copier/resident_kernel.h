// The host's side of the resident copy kernel (protocol.h). One order is under way at a time.

#pragma once

#include <memory>

#include "barlease/session.h"
#include "clients/cpp/src/copier/protocol.h"
#include "clients/cpp/src/copier/scratch.h"
#include "clients/cpp/src/cuda_context.h"

namespace barlease::internal {

class ResidentKernel {
 public:
  // Its doorbell lies on `device`.
  ResidentKernel(const Session& session, const std::string& device,
                 std::shared_ptr<const CudaContext> context, Duration life);
  ResidentKernel(const ResidentKernel&) = delete;
  ResidentKernel& operator=(const ResidentKernel&) = delete;
  ~ResidentKernel();

  // False once the doorbell's lease is lost.
  bool HasDoorbell() const { return scratch_.lease().state() == LeaseState::kActive; }
  // Waits for the order before. The two pointers are equal modulo kUnit, and `length` is not zero.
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
  const Scratch scratch_;
  const Window doorbell_;
  const std::shared_ptr<std::byte> pinned_;
  copy_protocol::Report* const reports_;
  std::shared_ptr<cuda::OpaqueModule> module_;
  cuda::Function function_ = nullptr;
  // Last of those that own something: it waits for the kernel, which uses the others.
  const Stream stream_;
  uint32_t launch_ = 0;
  copy_protocol::Tags tags_{};
  // How many blocks have a part in the order under way.
  unsigned blocks_ = 0;
};

}  // namespace barlease::internal
