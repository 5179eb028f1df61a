// barlease for C99 and later. Less its error handling, a driver is:
//
//   barlease_connect(NULL, &session);
//   barlease_lease_spec_t spec = {.buffer = "adc", .access = BARLEASE_ACCESS_WRITE};
//   barlease_acquire(session, &spec, 0, &lease);
//   barlease_map(lease, &window);
//   barlease_physical_address(lease, 0, &extent);
//   ...
//   barlease_unmap(lease);
//   barlease_release(lease, NULL);
//   barlease_lease_free(lease);
//   barlease_session_free(session);
//
// Throughout:
//
// - A call that fails has changed nothing, and leaves its out-parameters NULL or zero.
// - A pointer may be NULL only where the contract says so. Each *_free takes NULL.
// - The library keeps no pointer that it is given, except callbacks, their `user`, a window's
//   bytes, a channel's meter, and the host memory of a copy under way.
// - In a struct of options, zero is each field's default and `reserved` must be zero. Later
//   releases put their fields there.
// - A callback must return: no longjmp, and no exception.

#pragma once

#include "barlease/c/base.h"
#include "barlease/c/channel.h"
#include "barlease/c/copier.h"
#include "barlease/c/info.h"
#include "barlease/c/lease.h"
#include "barlease/c/loop.h"
#include "barlease/c/meter.h"
#include "barlease/c/realtime.h"
#include "barlease/c/ring.h"
#include "barlease/c/session.h"
#include "barlease/c/stream.h"
#include "barlease/c/window.h"

#ifdef __cplusplus
extern "C" {
#endif

// Maps exactly the lease's bytes into this process, with no CUDA. If they are mapped already, it
// gives the same window. Once a lost lease's grace period is over, touching a revocable window
// gives SIGBUS.
BARLEASE_API barlease_status_t barlease_map(barlease_lease_t* lease, barlease_window_t* window);

// Takes the window away, which no thread may still use. The lease and its addresses stay.
BARLEASE_API barlease_status_t barlease_unmap(barlease_lease_t* lease);

// Where in BAR1 the lease's byte at `offset` lies, and how many of the lease's bytes are
// consecutive from there. Valid until the lease and any quarantine end, with or without a window.
//
// The tenant needs `physical_addresses`, and `host` memory has none. A device behind a translating
// IOMMU cannot use it: program devices with barlease_bus_extents.
BARLEASE_API barlease_status_t barlease_physical_address(barlease_lease_t* lease, uint64_t offset,
                                                         barlease_extent_t* extent);

#ifdef __cplusplus
}
#endif
