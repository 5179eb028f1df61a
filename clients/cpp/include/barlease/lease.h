#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "barlease/error.h"
#include "barlease/types.h"
#include "barlease/window.h"

namespace barlease {

struct LeaseSpec {
  // "adc" is the tenant's own; "optics/adc" is anyone's way to say it.
  std::string buffer;
  uint64_t offset = 0;
  // Absent: up to the buffer's end.
  std::optional<uint64_t> length = std::nullopt;
  Access access = Access::kRead;
  // Mapped at once. A driver that only wants addresses can leave it empty.
  std::vector<View> views = {View::kCpu};
  // The GPU whose kernels are to use the GPU view, as cudaSetDevice counts. Absent: the buffer's
  // own. Another needs CUDA's peer access to that.
  std::optional<int> gpu_ordinal = std::nullopt;
  // A kernel will stay on the buffer's GPU for it. The session warns if that will stall others.
  bool resident_loop = false;
  // The PCI address of the device that is to reach the range: one of the tenant's peers. It gets
  // its view at once, and BusExtents says where.
  std::string peer = {};
  // If the peer is driven through VFIO, the container that has its group. It stays the caller's.
  // Keep the group's descriptor open, by which the library checks that.
  int vfio_container = -1;
  // What the peer's DMA engine can take.
  DmaLimits dma_limits = {};
  // Inherit the quarantine that this tenant's crashed driver left on the same pages, with the same
  // access and peer, at the same addresses. Its device may still be running.
  bool take_over = false;
  // Refuse any view or address that cannot be cut off by force.
  bool require_revocable = false;
  // If set, the lease is revoked when this process stops for so long. The library renews it.
  std::optional<Duration> time_to_live = std::nullopt;
  // Called once, when anything but its own release begins to end the lease. Stop the device and
  // release within `time_left`. It runs on a thread of its own, maybe before Acquire has returned,
  // and may release any lease. Release and the destructor wait for it, unless an `on_lost` or an
  // `on_warning` is what calls them. So a callback may destroy its own lease, but another lease
  // only under a lock that the other's callback takes too. With none, the session's warning tells
  // of the loss.
  std::function<void(const LeaseInfo&)> on_lost = nullptr;
};

// The lease's bytes for CUDA.
struct GpuView {
  DevicePointer pointer;
  uint64_t length = 0;
  // This process's number for the GPU, as cudaSetDevice takes it.
  int ordinal = 0;
  // Whether a running kernel sees another device's writes here in the order of their arrival:
  // GPU_DIRECT_RDMA_WRITES_ORDERING is OWNER or more, or this is host memory.
  bool peer_writes_ordered = false;
};

// The lease's bytes for an RDMA stack: ibv_reg_dmabuf_mr(pd, offset, length, iova, fd, access).
struct DmaBufView {
  // It stays the lease's. Deregister before Release, or the range is quarantined until then.
  int fd = -1;
  uint64_t offset = 0;
  uint64_t length = 0;
};

namespace internal {
class StreamSide;
}

// The right to a byte range. It keeps its session open. Any thread may call it, also beside a
// Release, until it is moved or destroyed. A Lease that was moved from can only be destroyed
// or assigned to.
class BARLEASE_API Lease {
 public:
  Lease(Lease&& other) noexcept;
  Lease& operator=(Lease&& other) noexcept;
  // Unmaps and gives the lease up. That stops no device, so if it has addresses that cannot be
  // revoked the range is quarantined. Call Release once the device has stopped.
  ~Lease();

  // As it was granted, with the views that it has now and how each is enforced. The result does not
  // change, and lasts as long as the lease.
  const LeaseInfo& info() const;
  // As last heard. It costs one atomic load.
  LeaseState state() const;
  // Throws LeaseLostError unless the lease is active.
  void CheckActive() const;

  // These three throw if the view is not mapped. A lost lease's views stay until it is released,
  // but once the grace period is over, touching a revocable window gives SIGBUS. They throw for any
  // other view once an admin has cleared its quarantine, as the range may have a new holder.
  Window window() const;
  GpuView gpu_view() const;
  DmaBufView dma_buf() const;

  // A GPU view of a GPU's buffer serves every context on that GPU. One of `host` memory is made in
  // the thread's current context, or else on GPU 0. Mapping a view twice does nothing.
  void Map(View view);
  // No thread or kernel may still use the view, nor hardware that you have mapped a window for.
  void Unmap(View view);

  // What to program the spec's peer with, in order, within the spec's limits. Behind an IOMMU the
  // addresses are consecutive. Valid until the lease and any quarantine end, or the peer's driver
  // is unbound or its container closed.
  std::vector<BusExtent> BusExtents();
  // Where the lease's bytes lie in BAR1, in order. Valid until the lease and any quarantine end.
  std::vector<Extent> PhysicalExtents(const DmaLimits& limits = {});

  // Unmaps, and ends the lease on the caller's word that its device has stopped. It is also how a
  // lost lease gives its proofs. Returns kEnded, or kQuarantined if a view lives on.
  // If it throws UnavailableError, the library releases the lease when the broker is back. A second
  // call waits for the first, and does nothing more. No thread or kernel may still use a view.
  LeaseState Release();

 private:
  friend class Copier;
  friend class Session;
  friend class internal::StreamSide;
  class Impl;
  explicit Lease(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace barlease
