// Counts a loop's frames and latencies in a page that the broker reads when it is scraped. Give a
// meter to a loop's channels, or record by hand.

#pragma once

#include "barlease/c/base.h"
#include "barlease/c/session.h"

#ifdef __cplusplus
extern "C" {
#endif

// It belongs to one thread, and recording takes no system call, allocation or lock. It keeps its
// session open, and is reported again after a restart of the broker. Meters of one name in one
// tenant add up.
typedef struct barlease_meter barlease_meter_t;

// The name is as a buffer's. Unless `deadline` is zero, a latency above it is a missed deadline.
BARLEASE_API barlease_status_t barlease_meter_create(barlease_session_t* session, const char* name,
                                                     barlease_duration_t deadline,
                                                     barlease_meter_t** meter);
// No channel that has it may be read or written afterwards.
BARLEASE_API void barlease_meter_free(barlease_meter_t* meter);

// Starts the clock, as a channel's writer does with each frame.
BARLEASE_API barlease_status_t barlease_meter_begin(barlease_meter_t* meter);
// Records the time since then, once, as a channel's reader does with each frame.
BARLEASE_API barlease_status_t barlease_meter_end(barlease_meter_t* meter);
// For a latency that the caller has measured, as from a time stamp in the frame.
BARLEASE_API barlease_status_t barlease_meter_record_latency(barlease_meter_t* meter,
                                                             barlease_duration_t latency);

// For frames that pass through no channel with this meter.
BARLEASE_API barlease_status_t barlease_meter_count_written(barlease_meter_t* meter,
                                                            uint64_t frames);
BARLEASE_API barlease_status_t barlease_meter_count_read(barlease_meter_t* meter, uint64_t frames);
BARLEASE_API barlease_status_t barlease_meter_count_dropped(barlease_meter_t* meter,
                                                            uint64_t frames);
// If the clock runs, its end does not count a second one.
BARLEASE_API barlease_status_t barlease_meter_count_missed_deadline(barlease_meter_t* meter);

#ifdef __cplusplus
}
#endif
