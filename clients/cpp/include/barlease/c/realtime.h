// What a latency-critical thread asks of Linux before its loop. A loop runs without any of it, with
// a longer tail, so a refusal is a result and no error. It changes nothing, and nothing else is
// tried in its place.

#pragma once

#include "barlease/c/base.h"
#include "barlease/c/session.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  bool granted;
  // The one that barlease_pin_near chose; in any other result, -1.
  int cpu;
  // What was done, or else the cause and the way out.
  char message[512];
} barlease_realtime_result_t;

// Pins the calling thread to one CPU that it may run on now and that is on the NUMA node of
// `device`, a name like "cuda:0"; to any such CPU if it has no node. Threads that may run on the
// same CPUs get different physical cores for different values of `index`: isolated cores first, and
// CPU 0's last.
//
// Threads started later inherit the pin, so acquire the leases and start CUDA first.
BARLEASE_API barlease_status_t barlease_pin_near(barlease_session_t* session, const char* device,
                                                 size_t index, barlease_realtime_result_t* result);

// Keeps all of the process's memory in RAM, now and from now on.
BARLEASE_API barlease_status_t barlease_lock_memory(barlease_realtime_result_t* result);

// Puts the calling thread under SCHED_FIFO, which the threads and processes that it starts do not
// inherit. A priority of zero means 40, which is below the 50 of the kernel's interrupt threads.
BARLEASE_API barlease_status_t barlease_request_fifo(int priority,
                                                     barlease_realtime_result_t* result);

#ifdef __cplusplus
}
#endif
