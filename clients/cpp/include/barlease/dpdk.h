// Turns a lease into a pool of mbufs for one DPDK port, so that the NIC receives straight into it.
// It is for C and C++, with DPDK 22.11 or later. docs/dpdk.md has the steps.
//
// Each call returns BARLEASE_OK, or else an error whose message is in the struct's `error`.

#pragma once

#include <barlease.h>
#include <inttypes.h>
#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_mbuf.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// Some releases of DPDK call two of the functions here experimental.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
// NOLINTBEGIN(modernize-*, readability-implicit-bool-conversion, performance-no-int-to-ptr)

typedef struct {
  // The longest packet, or the longest payload behind split headers. Zero: 2,048.
  uint16_t packet_bytes;
  // With either of the next two, a NIC that can do so puts each packet's headers into an mbuf in
  // RAM, and chains the payload's to it. Some NICs split after a number of bytes, and others after
  // the protocols in a mask of RTE_PTYPE_ values, so give both.
  uint16_t header_bytes;
  uint32_t header_protocols;
  // The pools' cache for each lcore, in mbufs.
  unsigned cache_size;
} barlease_dpdk_options_t;

// Begin with it zeroed, and do not move it.
typedef struct {
  barlease_lease_t* lease;
  barlease_window_t window;
  // Its mbufs have their bytes in the lease.
  struct rte_mempool* packets;
  // NULL unless the headers are split off.
  struct rte_mempool* headers;
  // Add these to the port's rxmode.offloads before rte_eth_dev_configure.
  uint64_t rx_offloads;
  char error[512];

  // The rest is this header's own.
  uint16_t port;
  char peer[RTE_ETH_NAME_MAX_LEN];
  union rte_eth_rxseg segments[2];
} barlease_dpdk_t;

__attribute__((format(printf, 3, 4))) static inline barlease_status_t barlease_dpdk_fail(
    barlease_dpdk_t* nic, barlease_status_t status, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(nic->error, sizeof nic->error, format, arguments);
  va_end(arguments);
  return status;
}

// Passes on the status of a call of the library.
static inline barlease_status_t barlease_dpdk_pass(barlease_dpdk_t* nic, barlease_status_t status) {
  return status == BARLEASE_OK ? status
                               : barlease_dpdk_fail(nic, status, "%s", barlease_error_message());
}

// Only under VFIO or UIO does a NIC get the address that an mbuf states.
static inline bool barlease_dpdk_drives_alone(const char* peer) {
  char link[128];
  char driver[256] = "";
  snprintf(link, sizeof link, "/sys/bus/pci/devices/%s/driver", peer);
  return readlink(link, driver, sizeof driver - 1) > 0 &&
         (strstr(driver, "vfio") || strstr(driver, "uio"));
}

// DPDK gives its memory the bus addresses that it has in this process. So a mapping of nothing
// keeps it from some. That is never undone, as the container keeps the addresses of a lost lease.
// Every IOMMU translates 39 bits, and DPDK works its way up from 4 GiB.
static inline barlease_status_t barlease_dpdk_set_aside(barlease_dpdk_t* nic, uint64_t bytes,
                                                        barlease_lease_spec_t* spec) {
  const uint64_t address_mask = spec->dma_limits.address_mask;
  const uint64_t huge_page = UINT64_C(2) << 20;
  const uint64_t length = RTE_ALIGN_CEIL(bytes, huge_page) + huge_page;
  uint64_t top = UINT64_C(1) << 39;
  if (address_mask != 0 && address_mask < top) top = address_mask + 1;
  // The IOMMU keeps some addresses just below 4 GiB for interrupts.
  if (top == UINT64_C(1) << 32) top = UINT64_C(0xfe000000);
  for (; length > bytes && top > length; top -= length) {
    void* const wanted = (void*)(uintptr_t)(top - length);
    if (mmap(wanted, length, PROT_NONE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0) == wanted) {
      spec->bus_range.address.value = top - length;
      spec->bus_range.length = length;
      return BARLEASE_OK;
    }
  }
  return barlease_dpdk_fail(nic, BARLEASE_ERROR_QUOTA,
                            "no %" PRIu64
                            " bytes of addresses are free for the lease; lease less, "
                            "or see `ulimit -v`",
                            length);
}

// Fills in the peer, the container and the bus range of a spec for at most `bytes`, unless it has
// them. barlease_dpdk_create_pool does this by itself. Call it for a stream, or a lease of your
// own.
static inline barlease_status_t barlease_dpdk_prepare(barlease_dpdk_t* nic, uint16_t port,
                                                      uint64_t bytes, barlease_lease_spec_t* spec) {
  nic->port = port;
  if (rte_eth_dev_get_name_by_port(port, nic->peer) != 0) {
    return barlease_dpdk_fail(nic, BARLEASE_ERROR_NOT_FOUND,
                              "DPDK has no port %u; bind the NIC to vfio-pci, and allow it with -a",
                              (unsigned)port);
  }
  // The name of a NIC's second port has more behind the address.
  nic->peer[strcspn(nic->peer, "_")] = '\0';
  if (!barlease_dpdk_drives_alone(nic->peer)) {
    return barlease_dpdk_fail(
        nic, BARLEASE_ERROR_UNSUPPORTED,
        "port %u is no PCI function under VFIO or UIO, so it would ignore the "
        "lease's addresses; for a NIC that keeps its kernel driver, as mlx5's "
        "do, use the lease's dma-buf with the RDMA stack",
        (unsigned)port);
  }
  if (spec->peer == NULL) spec->peer = nic->peer;
  if (spec->vfio_container == 0) {
    const barlease_status_t found = barlease_find_vfio_container(nic->peer, &spec->vfio_container);
    if (found != BARLEASE_OK) return barlease_dpdk_pass(nic, found);
  }
  if (spec->vfio_container == 0 || spec->bus_address.value != 0 || spec->bus_range.length != 0)
    return BARLEASE_OK;
  if (rte_eal_iova_mode() != RTE_IOVA_VA) {
    return barlease_dpdk_fail(nic, BARLEASE_ERROR_UNSUPPORTED,
                              "DPDK uses physical addresses as bus addresses, and could later pick "
                              "the lease's; start it with --iova-mode=va");
  }
  return barlease_dpdk_set_aside(nic, bytes, spec);
}

typedef struct {
  char name[160];
  uint64_t size;
  bool is_stream;
} barlease_dpdk_buffer_t;

static inline bool barlease_dpdk_note_buffer(const barlease_buffer_info_t* info, void* found) {
  barlease_dpdk_buffer_t* const buffer = (barlease_dpdk_buffer_t*)found;
  snprintf(buffer->name, sizeof buffer->name, "%s", info->name);
  buffer->size = info->size_bytes;
  return true;
}

static inline bool barlease_dpdk_note_stream(const barlease_stream_info_t* info, void* found) {
  barlease_dpdk_buffer_t* const buffer = (barlease_dpdk_buffer_t*)found;
  buffer->is_stream = strcmp(info->name, buffer->name) == 0;
  return !buffer->is_stream;
}

// Gives the most bytes that a lease of `spec` can have.
static inline barlease_status_t barlease_dpdk_measure(barlease_dpdk_t* nic,
                                                      barlease_session_t* session,
                                                      const barlease_lease_spec_t* spec,
                                                      uint64_t* bytes) {
  if (spec->buffer == NULL)
    return barlease_dpdk_fail(nic, BARLEASE_ERROR_INVALID_ARGUMENT, "the spec names no buffer");
  barlease_dpdk_buffer_t buffer = {"", 0, false};
  barlease_status_t status =
      barlease_get_buffer(session, spec->buffer, barlease_dpdk_note_buffer, &buffer);
  if (status == BARLEASE_OK)
    status = barlease_list_streams(session, barlease_dpdk_note_stream, &buffer);
  *bytes = spec->length != 0 && spec->length < buffer.size ? spec->length : buffer.size;
  if (!buffer.is_stream) return barlease_dpdk_pass(nic, status);
  return barlease_dpdk_fail(
      nic, BARLEASE_ERROR_INVALID_ARGUMENT,
      "\"%s\" is a stream, which a pool would overwrite; name a plain buffer, "
      "or receive into the stream's slots as `dpdk-receiver --stream` does",
      buffer.name);
}

// Cuts the lease's extents into mbufs. None of them spans two extents.
static inline barlease_status_t barlease_dpdk_fill_pool(barlease_dpdk_t* nic, const char* name,
                                                        uint16_t room, unsigned cache_size) {
  const barlease_bus_extent_t* extents;
  size_t count;
  const barlease_status_t status = barlease_bus_extents(nic->lease, &extents, &count);
  if (status != BARLEASE_OK) return barlease_dpdk_pass(nic, status);
  struct rte_pktmbuf_extmem* const runs = (struct rte_pktmbuf_extmem*)calloc(count, sizeof *runs);
  if (runs == NULL) return barlease_dpdk_fail(nic, BARLEASE_ERROR_SYSTEM, "out of memory");
  unsigned used = 0;
  uint64_t mbufs = 0;
  char* data = (char*)nic->window.data;
  for (size_t i = 0; i < count; data += extents[i++].length) {
    if (extents[i].length < room) continue;
    const struct rte_pktmbuf_extmem run = {data, extents[i].address.value, extents[i].length, room};
    runs[used++] = run;
    mbufs += extents[i].length / room;
  }
  rte_errno = EINVAL;
  if (mbufs != 0 && mbufs <= UINT32_MAX) {
    nic->packets = rte_pktmbuf_pool_create_extbuf(name, (unsigned)mbufs, cache_size, 0, room,
                                                  rte_eth_dev_socket_id(nic->port), runs, used);
  }
  free(runs);
  if (nic->packets != NULL) return BARLEASE_OK;
  return barlease_dpdk_fail(nic, BARLEASE_ERROR_INVALID_ARGUMENT,
                            "DPDK makes no pool of the lease's %" PRIu64
                            " mbufs of %u bytes (%s); "
                            "lease room for more mbufs than the cache has, and give DPDK 256 "
                            "bytes of its own memory for each",
                            mbufs, (unsigned)room, rte_strerror(rte_errno));
}

// Makes the pool for headers, if the NIC can split them off in one of the ways that `how` gives.
static inline barlease_status_t barlease_dpdk_split(barlease_dpdk_t* nic, const char* name,
                                                    const barlease_dpdk_options_t* how) {
  struct rte_eth_dev_info info;
  if (rte_eth_dev_info_get(nic->port, &info) != 0 ||
      !(info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT) || info.rx_seg_capa.max_nseg < 2 ||
      !info.rx_seg_capa.multi_pools) {
    return BARLEASE_OK;
  }
  const bool by_protocol = rte_eth_buffer_split_get_supported_hdr_ptypes(nic->port, NULL, 0) > 0;
  if (by_protocol ? how->header_protocols == 0 : how->header_bytes == 0) return BARLEASE_OK;
  nic->headers =
      rte_pktmbuf_pool_create(name, nic->packets->size, how->cache_size, 0,
                              RTE_MBUF_DEFAULT_BUF_SIZE, rte_eth_dev_socket_id(nic->port));
  if (nic->headers == NULL) {
    return barlease_dpdk_fail(
        nic, BARLEASE_ERROR_QUOTA,
        "DPDK makes no pool of %u mbufs for headers (%s); give it more memory", nic->packets->size,
        rte_strerror(rte_errno));
  }
  nic->segments[0].split.mp = nic->headers;
  nic->segments[0].split.length = by_protocol ? 0 : how->header_bytes;
  nic->segments[0].split.proto_hdr = by_protocol ? how->header_protocols : 0;
  nic->segments[1].split.mp = nic->packets;
  nic->rx_offloads =
      RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT | (info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_SCATTER);
  return BARLEASE_OK;
}

// Frees the pools, and releases the lease on your word that the NIC has stopped. So call
// rte_eth_dev_stop and rte_eth_dev_close first.
static inline barlease_status_t barlease_dpdk_release(barlease_dpdk_t* nic) {
  rte_mempool_free(nic->headers);
  rte_mempool_free(nic->packets);
  nic->headers = nic->packets = NULL;
  barlease_status_t status = BARLEASE_OK;
  if (nic->lease != NULL) {
    status = barlease_dpdk_pass(nic, barlease_release(nic->lease, NULL));
    barlease_lease_free(nic->lease);
    nic->lease = NULL;
  }
  return status;
}

// Leases the range of `spec` for the port, and makes its pools. The lease is for write unless the
// spec says otherwise. `options` may be NULL. A failure leaves nothing to release.
static inline barlease_status_t barlease_dpdk_create_pool(barlease_dpdk_t* nic,
                                                          barlease_session_t* session,
                                                          uint16_t port, barlease_lease_spec_t spec,
                                                          const barlease_dpdk_options_t* options) {
  barlease_dpdk_options_t how = {0, 0, 0, 0};
  if (options != NULL) how = *options;
  const unsigned room = RTE_ALIGN_CEIL(
      (how.packet_bytes != 0 ? how.packet_bytes : 2048U) + RTE_PKTMBUF_HEADROOM, 128U);
  if (room > UINT16_MAX || spec.offset % 128 != 0) {
    return barlease_dpdk_fail(nic, BARLEASE_ERROR_INVALID_ARGUMENT,
                              "an mbuf has less than 64 KiB, and is aligned to 128 bytes; lower "
                              "packet_bytes, or lease from a multiple of 128");
  }
  if (spec.access == 0) spec.access = BARLEASE_ACCESS_WRITE;
  spec.views |= BARLEASE_VIEW_CPU;
  uint64_t size = 0;
  barlease_status_t status = barlease_dpdk_measure(nic, session, &spec, &size);
  if (status == BARLEASE_OK) status = barlease_dpdk_prepare(nic, port, size, &spec);
  if (status == BARLEASE_OK)
    status = barlease_dpdk_pass(nic, barlease_acquire(session, &spec, 0, &nic->lease));
  if (status != BARLEASE_OK) return status;

  const barlease_lease_info_t* info;
  barlease_lease_info(nic->lease, &info);
  char name[RTE_MEMPOOL_NAMESIZE];
  snprintf(name, sizeof name, "lease%" PRIx64, info->id);
  status = barlease_dpdk_pass(nic, barlease_map(nic->lease, &nic->window));
  if (status == BARLEASE_OK)
    status = barlease_dpdk_fill_pool(nic, name, (uint16_t)room, how.cache_size);
  snprintf(name, sizeof name, "heads%" PRIx64, info->id);
  if (status == BARLEASE_OK) status = barlease_dpdk_split(nic, name, &how);
  if (status != BARLEASE_OK) barlease_dpdk_release(nic);
  return status;
}

// In place of rte_eth_rx_queue_setup. Several queues may share the pools.
static inline barlease_status_t barlease_dpdk_setup_rx_queue(barlease_dpdk_t* nic, uint16_t queue,
                                                             uint16_t descriptors) {
  if (nic->packets == NULL) {
    return barlease_dpdk_fail(nic, BARLEASE_ERROR_INVALID_ARGUMENT,
                              "there is no pool; call barlease_dpdk_create_pool first");
  }
  // The NIC would report packets that the IOMMU has kept out.
  if (nic->lease != NULL && !nic->window.writable) {
    return barlease_dpdk_fail(nic, BARLEASE_ERROR_ACCESS_DENIED,
                              "a NIC writes what it receives, and the lease is for read; lease the "
                              "range for write");
  }
  if (descriptors >= nic->packets->size) {
    return barlease_dpdk_fail(
        nic, BARLEASE_ERROR_INVALID_ARGUMENT,
        "the lease has room for %u mbuf(s) of %u bytes, and the queue needs more "
        "than its %u descriptors; lease more, or take fewer",
        nic->packets->size, (unsigned)rte_pktmbuf_data_room_size(nic->packets),
        (unsigned)descriptors);
  }
  struct rte_eth_dev_info info;
  int result = rte_eth_dev_info_get(nic->port, &info);
  if (result == 0) {
    struct rte_eth_rxconf settings = info.default_rxconf;
    settings.offloads |= nic->rx_offloads;
    settings.rx_seg = nic->headers != NULL ? nic->segments : NULL;
    settings.rx_nseg = nic->headers != NULL ? 2 : 0;
    result = rte_eth_rx_queue_setup(nic->port, queue, descriptors,
                                    (unsigned)rte_eth_dev_socket_id(nic->port), &settings,
                                    nic->headers != NULL ? NULL : nic->packets);
  }
  if (result == 0) return BARLEASE_OK;
  return barlease_dpdk_fail(nic, BARLEASE_ERROR_INVALID_ARGUMENT,
                            "DPDK will not set up queue %u of port %u (%s); see its log, and call "
                            "rte_eth_dev_configure first",
                            (unsigned)queue, (unsigned)nic->port, rte_strerror(-result));
}

// NOLINTEND(modernize-*, readability-implicit-bool-conversion, performance-no-int-to-ptr)
#pragma GCC diagnostic pop
