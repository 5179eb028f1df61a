// Fenced access to a window. Any thread may make these calls. None allocates or locks, unless it
// fails.

#pragma once

#include "barlease/c/base.h"

#ifdef __cplusplus
extern "C" {
#endif

// A lease's bytes in this process, from barlease_map. It owns nothing: it is valid until its lease
// is unmapped, released or freed, and not in a forked child.
//
// GPU memory is write-combined: stores may wait in the CPU and leave in any order, and each load
// crosses PCIe. The calls below take care of that. Plain access through `data` must fence by
// itself.
typedef struct {
  void* data;
  size_t size;
  bool writable;
  bool write_combined;
} barlease_window_t;

// Any offset and length inside the window; no byte outside them is touched. The bytes arrive before
// those of any later write.
BARLEASE_API barlease_status_t barlease_window_write(const barlease_window_t* window, size_t offset,
                                                     const void* from, size_t length);

// Reads after every earlier write and read of this thread.
BARLEASE_API barlease_status_t barlease_window_read(const barlease_window_t* window, size_t offset,
                                                    void* to, size_t length);

// Returns once this thread's stores have arrived, so that a kernel launched next sees them.
BARLEASE_API barlease_status_t barlease_window_flush(const barlease_window_t* window);

// A part of the window, as for one of several channels in a lease. `part` must be another struct.
BARLEASE_API barlease_status_t barlease_subwindow(const barlease_window_t* window, size_t offset,
                                                  size_t length, barlease_window_t* part);

#ifdef __cplusplus
}
#endif
