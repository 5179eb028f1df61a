// Leases, their addresses, and their views other than the window.

#pragma once

#include "barlease/c/base.h"
#include "barlease/c/info.h"
#include "barlease/c/session.h"

#ifdef __cplusplus
extern "C" {
#endif

// The right to a byte range. It keeps its session open. Any thread may call it, also beside a
// barlease_release. barlease_lease_free must be the last call.
typedef struct barlease_lease barlease_lease_t;

// What a DMA engine can take. Zero means no limit.
typedef struct {
  uint32_t max_extents;
  uint64_t max_extent_bytes;
  uint64_t alignment_bytes;
  uint64_t address_mask;
  uint64_t reserved[4];
} barlease_dma_limits_t;

typedef struct {
  // "adc" is the tenant's own; "optics/adc" is anyone's way to say it. It has no default.
  const char* buffer;
  uint64_t offset;
  // Zero: up to the buffer's end.
  uint64_t length;
  // Zero: BARLEASE_ACCESS_READ.
  barlease_access_t access;
  // Of barlease_view_t: those that are mapped at once, or there is no lease. Any can follow later.
  uint32_t views;
  // The PCI address of the device that is to reach the range: one of the tenant's peers. It gets
  // its view at once, and barlease_bus_extents says where.
  const char* peer;
  // What the peer's DMA engine can take.
  barlease_dma_limits_t dma_limits;
  // If the peer is driven through VFIO, the container that has its group. It stays the caller's.
  // Zero: none.
  int vfio_container;
  // If `has_gpu_ordinal`, the GPU whose kernels are to use the GPU view, as cudaSetDevice counts.
  // Any but the buffer's own needs CUDA's peer access to that.
  int gpu_ordinal;
  bool has_gpu_ordinal;
  // A kernel will stay on the buffer's GPU for it. The session warns if that will stall others.
  bool resident_loop;
  // Inherit the quarantine that this tenant's crashed driver left on the same pages, with the same
  // access and peer, at the same addresses. Its device may still be running.
  bool take_over;
  // Refuse any view or address that cannot be cut off by force.
  bool require_revocable;
  // Unless zero, the lease is revoked when this process stops for so long. The library renews it.
  barlease_duration_t time_to_live;
  // Called once, when anything but its own release begins to end the lease. Stop the device and
  // release within `time_left`. It runs on a thread of its own, maybe before barlease_acquire has
  // returned, and may release any lease. barlease_release and barlease_lease_free wait for it,
  // unless an `on_lost` or an `on_warning` is what calls them. So a callback may free its own
  // lease, but another lease only under a lock that the other's callback takes too. NULL: the
  // session's warning tells of the loss.
  void (*on_lost)(const barlease_lease_info_t* info, void* user);
  void* user;
  // The next three go with a `vfio_container`, and zero leaves each to the broker. This is what the
  // peer is to put on the bus for the lease's first byte.
  barlease_bus_address_t bus_address;
  // In place of that, bus addresses that you have set aside. The broker picks among them.
  barlease_bus_extent_t bus_range;
  // The descriptor of the IOMMU group that you have put into the container. It must be the peer's.
  // A process with only one container can leave it out, as the library then finds it.
  int64_t vfio_group;
  // Unless zero, the window's first page gets an address that is a multiple of this power of two.
  uint64_t window_alignment;
  uint64_t reserved[3];
} barlease_lease_spec_t;

// Finds the VFIO container in which this process has the IOMMU group of `peer`, or gives zero if
// VFIO does not translate for it. `peer` is written as `lspci -D` does. It fails if the process has
// that group in no container, or has several containers.
BARLEASE_API barlease_status_t barlease_find_vfio_container(const char* peer, int* container);

// Waits up to `wait` for the range, in order of arrival.
BARLEASE_API barlease_status_t barlease_acquire(barlease_session_t* session,
                                                const barlease_lease_spec_t* spec,
                                                barlease_duration_t wait, barlease_lease_t** lease);

// All or none. `specs` and `leases` each have `count` elements.
BARLEASE_API barlease_status_t barlease_acquire_all(barlease_session_t* session,
                                                    const barlease_lease_spec_t* specs,
                                                    size_t count, barlease_duration_t wait,
                                                    barlease_lease_t** leases);

// Unmaps, and ends the lease on the caller's word that its device has stopped. It is also how a
// lost lease gives its proofs. `state`, which may be NULL, is BARLEASE_LEASE_ENDED, or
// BARLEASE_LEASE_QUARANTINED if a view lives on. After BARLEASE_ERROR_UNAVAILABLE, the library
// releases the lease when the broker is back. A second call waits for the first, and does nothing
// more. The handle is still to be freed.
BARLEASE_API barlease_status_t barlease_release(barlease_lease_t* lease,
                                                barlease_lease_state_t* state);

// Frees the handle. A lease that was not released is unmapped and abandoned. That stops no device,
// so if it has addresses that cannot be revoked the range is quarantined.
BARLEASE_API void barlease_lease_free(barlease_lease_t* lease);

// As it was granted, with the views that it has now and how each is enforced. Valid until the
// lease is freed.
BARLEASE_API barlease_status_t barlease_lease_info(barlease_lease_t* lease,
                                                   const barlease_lease_info_t** info);

// As last heard. It costs one atomic load. NULL counts as ended.
BARLEASE_API barlease_lease_state_t barlease_lease_state(const barlease_lease_t* lease);
// BARLEASE_ERROR_LEASE_LOST, with the cause in its message, unless the lease is active.
BARLEASE_API barlease_status_t barlease_lease_check(const barlease_lease_t* lease);

// What to program the spec's peer with, in order, within the spec's limits. Behind an IOMMU the
// addresses are consecutive. They are valid until the lease and any quarantine end, or the peer's
// driver is unbound or its container closed. The array is the lease's, until this is called again
// or the lease is freed.
BARLEASE_API barlease_status_t barlease_bus_extents(barlease_lease_t* lease,
                                                    const barlease_bus_extent_t** extents,
                                                    size_t* count);

// What barlease_physical_address gives, for all of the lease's bytes, in order. `limits` may be
// NULL. The array is the lease's, until this is called again or the lease is freed.
BARLEASE_API barlease_status_t barlease_physical_extents(barlease_lease_t* lease,
                                                         const barlease_dma_limits_t* limits,
                                                         const barlease_extent_t** extents,
                                                         size_t* count);

// The lease's bytes for CUDA.
typedef struct {
  barlease_device_pointer_t pointer;
  uint64_t length;
  // This process's number for the GPU, as cudaSetDevice takes it.
  int ordinal;
  // Whether a running kernel sees another device's writes here in the order of their arrival.
  bool peer_writes_ordered;
  uint64_t reserved[2];
} barlease_gpu_view_t;

// A view of a GPU's buffer serves every context on that GPU. One of `host` memory is made in the
// thread's current context, or else on GPU 0. If there is one already, it gives that.
BARLEASE_API barlease_status_t barlease_map_gpu(barlease_lease_t* lease, barlease_gpu_view_t* view);

// The lease's bytes for an RDMA stack: ibv_reg_dmabuf_mr(pd, offset, length, iova, fd, access).
typedef struct {
  // It stays the lease's. Deregister before releasing, or the range is quarantined until then.
  int fd;
  uint64_t offset;
  uint64_t length;
  uint64_t reserved[2];
} barlease_dma_buf_view_t;

// If there is one already, it gives that. A failure leaves `fd` at -1.
BARLEASE_API barlease_status_t barlease_map_dma_buf(barlease_lease_t* lease,
                                                    barlease_dma_buf_view_t* view);

// Takes one view away, which nothing may still use. A peer view lasts as long as its lease.
BARLEASE_API barlease_status_t barlease_unmap_view(barlease_lease_t* lease, barlease_view_t view);

#ifdef __cplusplus
}
#endif
