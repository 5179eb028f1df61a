// The CPU sides of a channel, which carries the latest frame from one writer to any number of
// readers. The writer never waits. docs/channels.md has the layout.
//
// Each handle belongs to one thread, and its window must outlast its last call other than *_free.
// Once it is made, no call allocates or locks, unless it fails. A call that returns a count gives
// zero for NULL.

#pragma once

#include "barlease/c/base.h"
#include "barlease/c/meter.h"
#include "barlease/c/window.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  // One look both finds and fetches a frame. The fastest, for frames of up to 3,072 bytes.
  BARLEASE_FORMAT_TAGGED,
  // The frame as it is, then its number, as a DMA engine writes them.
  BARLEASE_FORMAT_TRAILER
} barlease_format_t;

// The bytes of window that a channel needs. It begins at a multiple of 64.
BARLEASE_API barlease_status_t barlease_channel_bytes(size_t frame_bytes, barlease_format_t format,
                                                      size_t* bytes);

typedef struct {
  // Both sides must give the same.
  barlease_format_t format;
  // A writer counts each frame, and starts the clock. A reader counts each, with those missed
  // before it, and stops the clock; a wait that times out is a missed deadline.
  barlease_meter_t* meter;
  // A reader begins with the frame that is there, however old, and not with the next.
  bool start_with_latest;
  // How long a reader spins before it offers its core to other threads between looks. Zero: 100 us.
  barlease_duration_t spin;
  uint64_t reserved[8];
} barlease_channel_options_t;

typedef struct barlease_channel_writer barlease_channel_writer_t;

// There must be one at a time, as a write lease ensures. It goes on from the last writer's frames,
// and opens a closed channel again. `options` may be NULL.
BARLEASE_API barlease_status_t barlease_channel_writer_create(
    const barlease_window_t* window, size_t frame_bytes, const barlease_channel_options_t* options,
    barlease_channel_writer_t** writer);
// It does not close.
BARLEASE_API void barlease_channel_writer_free(barlease_channel_writer_t* writer);

// `length` must be the channel's `frame_bytes`. `sequence`, which may be NULL, is the frame's
// number.
BARLEASE_API barlease_status_t barlease_channel_write(barlease_channel_writer_t* writer,
                                                      const void* frame, size_t length,
                                                      uint64_t* sequence);
// Tells the readers that no frame follows.
BARLEASE_API barlease_status_t barlease_channel_close(barlease_channel_writer_t* writer);

typedef struct barlease_channel_reader barlease_channel_reader_t;

// There may be any number. `options` may be NULL.
BARLEASE_API barlease_status_t barlease_channel_reader_create(
    const barlease_window_t* window, size_t frame_bytes, const barlease_channel_options_t* options,
    barlease_channel_reader_t** reader);
BARLEASE_API void barlease_channel_reader_free(barlease_channel_reader_t* reader);

// Waits for a whole frame that it has not returned yet. `length` must be the channel's
// `frame_bytes`. With BARLEASE_TIMED_OUT or BARLEASE_CLOSED, `frame` holds nothing of use. A
// timeout of zero or less only looks.
BARLEASE_API barlease_status_t barlease_channel_read(barlease_channel_reader_t* reader, void* frame,
                                                     size_t length, barlease_duration_t timeout);
// The number of the last frame read, or passed over at the start.
BARLEASE_API uint64_t barlease_channel_sequence(const barlease_channel_reader_t* reader);
// How many frames since the start were overwritten unread, or never finished.
BARLEASE_API uint64_t barlease_channel_missed(const barlease_channel_reader_t* reader);

#ifdef __cplusplus
}
#endif
