// Statuses, times and addresses. barlease.h has the rules that hold for every call.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "barlease/c/enums.h"

#ifdef __cplusplus
extern "C" {
#endif

#define BARLEASE_API __attribute__((visibility("default")))

// Errors are negative, and a later release may add some. The positive values are outcomes of the
// data path alone, and have no message.
typedef enum barlease_status {
  BARLEASE_OK = 0,

  // The range is leased or quarantined, the name is taken, or the thing is in use.
  BARLEASE_ERROR_CONFLICT = -1,
  // A quota, a device's memory, its aperture, or one of the broker's limits is used up.
  BARLEASE_ERROR_QUOTA = -2,
  BARLEASE_ERROR_ACCESS_DENIED = -3,
  BARLEASE_ERROR_NOT_FOUND = -4,
  BARLEASE_ERROR_INVALID_ARGUMENT = -5,
  // It cannot be had on this device or host.
  BARLEASE_ERROR_UNSUPPORTED = -6,
  // The lease, or the whole session, has ended or is being revoked.
  BARLEASE_ERROR_LEASE_LOST = -7,
  // The broker or the device is not there. Here alone, a call may have taken effect: if the broker
  // died before it could answer.
  BARLEASE_ERROR_UNAVAILABLE = -8,
  // A system or driver call failed, or this process is out of memory.
  BARLEASE_ERROR_SYSTEM = -9,

  BARLEASE_TIMED_OUT = 1,
  // The writing side has closed, and too little is left for this call.
  BARLEASE_CLOSED = 2,
  // The frame is longer than the ring, or than the buffer for it. Nothing has changed.
  BARLEASE_TOO_LONG = 3,
  // A raw ring's samples were overwritten unread, or a stream's frame was overwritten while it was
  // needed. The next read begins with new ones.
  BARLEASE_OVERRUN = 4,
  // The other side has written what the layout rules out. For a ring, stop both sides, and zero
  // ring and index.
  BARLEASE_CORRUPT = 5,
  // A stream's writer has gone without closing it, and its last frame has been read.
  BARLEASE_WRITER_LOST = 6,
  // This lossless reader has stalled past the writer's patience. It gets no more frames.
  BARLEASE_EVICTED = 7
} barlease_status_t;

// Lower-case words: "ok", "access_denied", "timed_out". For any other value, "unknown".
BARLEASE_API const char* barlease_status_name(barlease_status_t status);

// The cause of this thread's last error, and the way out; "" before the first. The next error
// overwrites it, and a call that succeeds does not.
BARLEASE_API const char* barlease_error_message(void);
// Likewise its ErrorReason, of proto/barlease/v1/errors.proto, less the prefix: "RANGE_CONFLICT".
BARLEASE_API const char* barlease_error_reason(void);
// The same as a value to compare. It is BARLEASE_REASON_UNKNOWN if only a newer broker knows it.
BARLEASE_API barlease_reason_t barlease_error_typed_reason(void);

// That of the library which is loaded: "0.1.0".
BARLEASE_API const char* barlease_version(void);

// In nanoseconds.
typedef int64_t barlease_duration_t;
#define BARLEASE_MICROSECONDS(count) ((barlease_duration_t)((count) * INT64_C(1000)))
#define BARLEASE_MILLISECONDS(count) ((barlease_duration_t)((count) * INT64_C(1000000)))
#define BARLEASE_SECONDS(count) ((barlease_duration_t)((count) * INT64_C(1000000000)))
#define BARLEASE_FOREVER INT64_MAX

// Where the CPU finds a byte on the bus. A device behind a translating IOMMU cannot use it.
typedef struct {
  uint64_t value;
} barlease_physical_address_t;

// What one peer must put on the bus to reach a byte, with or without an IOMMU.
typedef struct {
  uint64_t value;
} barlease_bus_address_t;

// An address for CUDA kernels and copies: a CUdeviceptr.
typedef struct {
  uint64_t value;
} barlease_device_pointer_t;

typedef struct barlease_extent {
  barlease_physical_address_t address;
  uint64_t length;
} barlease_extent_t;

typedef struct barlease_bus_extent {
  barlease_bus_address_t address;
  uint64_t length;
} barlease_bus_extent_t;

#ifdef __cplusplus
}
#endif
