// The CPU sides of rings, which docs/rings.md describes.
//
// Each handle belongs to one thread, and its windows must outlast its last call other than *_free.
// Once it is made, no call allocates or locks, unless it fails. A timeout of zero or less only
// looks. A call that returns a count gives zero for NULL.

#pragma once

#include "barlease/c/base.h"
#include "barlease/c/window.h"

#ifdef __cplusplus
extern "C" {
#endif

// The length of a ring's lease. The capacity is a power of two, from 128 up.
#define BARLEASE_RING_BYTES(capacity) ((capacity) + 64)
// That of the consumer's index. Give it a page of its own.
#define BARLEASE_RING_INDEX_BYTES 64
// The longest frame.
#define BARLEASE_RING_MAX_LENGTH(capacity) ((capacity) - 64)

typedef struct barlease_ring_producer barlease_ring_producer_t;

// There must be one at a time, as a write lease on the ring ensures. It goes on after the last
// frame that was published, and opens a closed ring again.
BARLEASE_API barlease_status_t barlease_ring_producer_create(const barlease_window_t* ring,
                                                             const barlease_window_t* index,
                                                             barlease_ring_producer_t** producer);
// It neither publishes nor closes.
BARLEASE_API void barlease_ring_producer_free(barlease_ring_producer_t* producer);

// Waits for room, and publishes the frame. With BARLEASE_TIMED_OUT, BARLEASE_TOO_LONG or
// BARLEASE_CORRUPT it has not been written.
BARLEASE_API barlease_status_t barlease_ring_write(barlease_ring_producer_t* producer,
                                                   const void* frame, size_t length,
                                                   barlease_duration_t timeout);
// The same, but the frame stays unseen until it is published, or until the ring is full.
BARLEASE_API barlease_status_t barlease_ring_append(barlease_ring_producer_t* producer,
                                                    const void* frame, size_t length,
                                                    barlease_duration_t timeout);
// Shows the consumer every frame that was appended.
BARLEASE_API barlease_status_t barlease_ring_publish(barlease_ring_producer_t* producer);
// Publishes, and waits until the consumer has released every frame.
BARLEASE_API barlease_status_t barlease_ring_drain(barlease_ring_producer_t* producer,
                                                   barlease_duration_t timeout);
// Publishes, and tells the consumer that no frame follows.
BARLEASE_API barlease_status_t barlease_ring_close(barlease_ring_producer_t* producer);
// How many frames have found the ring full.
BARLEASE_API uint64_t barlease_ring_stalls(const barlease_ring_producer_t* producer);

typedef struct barlease_ring_consumer barlease_ring_consumer_t;

// There must be one at a time, as a write lease on the index ensures. It begins with the first
// frame that the last consumer did not release.
BARLEASE_API barlease_status_t barlease_ring_consumer_create(const barlease_window_t* ring,
                                                             const barlease_window_t* index,
                                                             barlease_ring_consumer_t** consumer);
BARLEASE_API void barlease_ring_consumer_free(barlease_ring_consumer_t* consumer);

// Waits for the next frame, copies it to the start of `buffer` and releases it. `length` is the
// frame's with BARLEASE_OK, and with BARLEASE_TOO_LONG, which leaves the frame for a call with a
// longer buffer. It may also return BARLEASE_TIMED_OUT, BARLEASE_CLOSED or BARLEASE_CORRUPT.
BARLEASE_API barlease_status_t barlease_ring_read(barlease_ring_consumer_t* consumer, void* buffer,
                                                  size_t size, size_t* length,
                                                  barlease_duration_t timeout);

// The driver's side of a raw ring: one for a device that writes bare samples round a range, and
// cannot be held back.
typedef struct barlease_raw_ring_publisher barlease_raw_ring_publisher_t;

// It goes on from the last publisher's head, and opens a closed ring again. The device must never
// write more than `lead` bytes beyond the published head. Readers take those bytes for overwritten,
// and cannot know of any others.
BARLEASE_API barlease_status_t barlease_raw_ring_publisher_create(
    const barlease_window_t* ring, uint64_t lead, barlease_raw_ring_publisher_t** publisher);
// It does not close.
BARLEASE_API void barlease_raw_ring_publisher_free(barlease_raw_ring_publisher_t* publisher);

// Publishes `bytes` more, a whole number of samples, once the device has reported them written.
BARLEASE_API barlease_status_t barlease_raw_ring_advance(barlease_raw_ring_publisher_t* publisher,
                                                         uint64_t bytes);
// Tells the readers that no sample follows.
BARLEASE_API barlease_status_t barlease_raw_ring_close(barlease_raw_ring_publisher_t* publisher);
// Where in the device's stream its next byte belongs.
BARLEASE_API uint64_t barlease_raw_ring_head(const barlease_raw_ring_publisher_t* publisher);
// And where in the ring.
BARLEASE_API uint64_t barlease_raw_ring_offset(const barlease_raw_ring_publisher_t* publisher);

typedef struct barlease_raw_ring_reader barlease_raw_ring_reader_t;

// There may be any number. Each begins with the next sample that is published.
BARLEASE_API barlease_status_t barlease_raw_ring_reader_create(const barlease_window_t* ring,
                                                               barlease_raw_ring_reader_t** reader);
BARLEASE_API void barlease_raw_ring_reader_free(barlease_raw_ring_reader_t* reader);

// Waits until it can fill `samples`. With BARLEASE_TIMED_OUT, BARLEASE_CLOSED, BARLEASE_TOO_LONG,
// BARLEASE_OVERRUN or BARLEASE_CORRUPT they hold nothing of use.
BARLEASE_API barlease_status_t barlease_raw_ring_read(barlease_raw_ring_reader_t* reader,
                                                      void* samples, size_t length,
                                                      barlease_duration_t timeout);
// The same, but it also returns the last bytes of a closed ring, which may be fewer than `size`.
// With BARLEASE_OK, `length` says how many it has read.
BARLEASE_API barlease_status_t barlease_raw_ring_read_up_to(barlease_raw_ring_reader_t* reader,
                                                            void* samples, size_t size,
                                                            size_t* length,
                                                            barlease_duration_t timeout);
// Of the next byte to be read, in the device's stream.
BARLEASE_API uint64_t barlease_raw_ring_position(const barlease_raw_ring_reader_t* reader);
// How often a read has returned BARLEASE_OVERRUN, and the bytes that it passed over then.
BARLEASE_API uint64_t barlease_raw_ring_overruns(const barlease_raw_ring_reader_t* reader);
BARLEASE_API uint64_t barlease_raw_ring_lost_bytes(const barlease_raw_ring_reader_t* reader);

#ifdef __cplusplus
}
#endif
