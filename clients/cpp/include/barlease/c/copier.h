// Copies between host memory and a lease, each by the engine that is fastest for its size.
// docs/copies.md describes the engines.

#pragma once

#include "barlease/c/base.h"
#include "barlease/c/lease.h"
#include "barlease/c/session.h"

#ifdef __cplusplus
extern "C" {
#endif

// One thread at a time may call it and its copies. It works in the thread's CUDA context if that is
// on the lease's GPU, and else in the primary one, on streams of its own.
typedef struct barlease_copier barlease_copier_t;
// A copy under way. Free it before its copier.
typedef struct barlease_copy barlease_copy_t;

typedef enum {
  BARLEASE_ENGINE_AUTO,
  // This thread's stores and loads. It needs the lease's CPU view.
  BARLEASE_ENGINE_BAR,
  // The GPU's copy engines. It needs the lease's GPU view.
  BARLEASE_ENGINE_DMA,
  // A resident kernel behind a doorbell. It needs the GPU view, and `resident_kernel`.
  BARLEASE_ENGINE_KERNEL
} barlease_engine_t;

// The longest copies, in bytes, for which one engine beats another.
typedef struct {
  size_t bar_over_kernel;
  size_t bar_over_dma;
  size_t kernel_over_dma;
} barlease_crossover_t;

typedef struct {
  barlease_crossover_t write;
  barlease_crossover_t read;
} barlease_crossovers_t;

typedef struct {
  // It takes a granule of the tenant's GPU memory, and counts as a resident loop.
  bool resident_kernel;
  // How long the kernel stays after a launch, and so the longest that it holds up a
  // cudaDeviceSynchronize or a cudaFree. At most a second. Zero: 20 ms.
  barlease_duration_t kernel_life;
  // NULL: those that suit a GPU on PCIe 5.
  const barlease_crossovers_t* crossovers;
  uint64_t reserved[8];
} barlease_copier_options_t;

// It uses the views that the lease has now, and must be freed before those go. `options` may be
// NULL.
BARLEASE_API barlease_status_t barlease_copier_create(barlease_session_t* session,
                                                      const barlease_lease_t* lease,
                                                      const barlease_copier_options_t* options,
                                                      barlease_copier_t** copier);
// It frees what is left of its pinned memory too.
BARLEASE_API void barlease_copier_free(barlease_copier_t* copier);

// These return once the bytes have arrived: any kernel launched afterwards sees those written. They
// are in no order with the caller's kernels.
BARLEASE_API barlease_status_t barlease_copier_write(barlease_copier_t* copier, size_t offset,
                                                     const void* from, size_t length,
                                                     barlease_engine_t engine);
BARLEASE_API barlease_status_t barlease_copier_read(barlease_copier_t* copier, size_t offset,
                                                    void* to, size_t length,
                                                    barlease_engine_t engine);

// The host memory must stay, untouched, until the copy is done. Copies on different engines
// overlap, and are in no order. One by BARLEASE_ENGINE_BAR is done when this returns, so start it
// last. So may be one whose host memory is not pinned.
BARLEASE_API barlease_status_t barlease_copier_start_write(barlease_copier_t* copier, size_t offset,
                                                           const void* from, size_t length,
                                                           barlease_engine_t engine,
                                                           barlease_copy_t** copy);
BARLEASE_API barlease_status_t barlease_copier_start_read(barlease_copier_t* copier, size_t offset,
                                                          void* to, size_t length,
                                                          barlease_engine_t engine,
                                                          barlease_copy_t** copy);

// The engine that took it.
BARLEASE_API barlease_status_t barlease_copy_engine(const barlease_copy_t* copy,
                                                    barlease_engine_t* engine);
// Only looks.
BARLEASE_API barlease_status_t barlease_copy_done(barlease_copy_t* copy, bool* done);
// Returns once the bytes have arrived.
BARLEASE_API barlease_status_t barlease_copy_wait(barlease_copy_t* copy);
// It waits too, but cannot say that the copy failed.
BARLEASE_API void barlease_copy_free(barlease_copy_t* copy);

// Times the engines on this host, for some tens of milliseconds, and goes by that from then on. It
// uses a buffer of its own, of 8 MiB, never the lease. `crossovers` may be NULL, or be kept for
// next time.
BARLEASE_API barlease_status_t barlease_copier_calibrate(barlease_copier_t* copier,
                                                         barlease_crossovers_t* crossovers);

// Host memory that the GPU reaches directly, as from cudaMallocHost. With no GPU view it is
// ordinary memory.
BARLEASE_API barlease_status_t barlease_copier_allocate_pinned(barlease_copier_t* copier,
                                                               size_t size, void** memory);
// `memory` is NULL, or came from this copier.
BARLEASE_API barlease_status_t barlease_copier_free_pinned(barlease_copier_t* copier, void* memory);

#ifdef __cplusplus
}
#endif
