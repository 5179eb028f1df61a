// Streams: named frames of one type and shape, from one writer to any number of readers.
// docs/streams.md describes them. Each handle belongs to one thread. A timeout of zero only looks.

#pragma once

#include "barlease/c/lease.h"
#include "barlease/c/window.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  const char* key;
  const char* value;
} barlease_attribute_t;

// When you create a stream, what is zero here is the existing stream's, or else the default.
typedef struct {
  // "uint16", ">f4", "bfloat16", or "[('i', 'int16'), ('q', 'int16')]".
  const char* element_type;
  const uint64_t* shape;
  size_t dimensions;
  // A frame may be shorter than the shape in its first dimension.
  bool variable_length;
  uint32_t slots;
  uint32_t meta_bytes;
  barlease_stream_layout_t layout;
  const barlease_attribute_t* attributes;
  size_t attribute_count;
  uint64_t reserved[4];
} barlease_stream_description_t;

// A later release may add fields at its end.
typedef struct {
  // "optics/cam".
  const char* name;
  const char* device;
  const barlease_stream_description_t* description;
  uint64_t frame_bytes;
  barlease_writer_state_t writer;
  uint64_t frames_written;
  uint32_t reader_count;
} barlease_stream_info_t;

// Calls `visit` for each stream that the tenant can see, until it returns false.
BARLEASE_API barlease_status_t
barlease_list_streams(barlease_session_t* session,
                      bool (*visit)(const barlease_stream_info_t* info, void* user), void* user);
// The stream must have no writer and no reader.
BARLEASE_API barlease_status_t barlease_delete_stream(barlease_session_t* session,
                                                      const char* name);
// Gives `tenant` a read grant that allows lossless readers.
BARLEASE_API barlease_status_t barlease_grant_lossless(barlease_session_t* session,
                                                       const char* stream, const char* tenant);

// What goes with a frame, besides its bytes.
typedef struct {
  // Unless `has_time`, the frame gets the time of the system's real-time clock.
  int64_t time_ns;
  bool has_time;
  const void* meta;
  size_t meta_length;
} barlease_frame_notes_t;

typedef struct {
  uint64_t number;
  int64_t time_ns;
  size_t length;
  // It lasts until the reader's next read or borrow.
  const void* meta;
  size_t meta_length;
} barlease_frame_t;

// A slot that is reserved or borrowed.
typedef struct {
  // The number of its frame.
  uint64_t number;
  uint32_t index;
  // The whole slot for the writer, and the frame's bytes for a reader.
  barlease_window_t window;
} barlease_slot_t;

typedef struct barlease_stream_writer barlease_stream_writer_t;

typedef struct {
  // These two are as for a buffer.
  const char* device;
  bool transient;
  // Unless zero, a lossless reader that holds the writer back for so long is evicted.
  barlease_duration_t patience;
  // How the stream's buffer is leased, or NULL. Its buffer, range and access are ignored. With a
  // GPU view, long frames are copied by DMA.
  const barlease_lease_spec_t* lease;
  // How long to wait for an earlier writer's lease to end.
  barlease_duration_t wait;
  uint64_t reserved[4];
} barlease_stream_writer_options_t;

// Creates the stream, or goes on with the numbers of the one that has this name and these frames.
// `description` and `options` may be NULL.
BARLEASE_API barlease_status_t barlease_create_stream(
    barlease_session_t* session, const char* name, const barlease_stream_description_t* description,
    const barlease_stream_writer_options_t* options, barlease_stream_writer_t** writer);
// As it was when the side joined. It lasts as long as the handle.
BARLEASE_API const barlease_stream_info_t* barlease_stream_writer_info(
    const barlease_stream_writer_t* writer);
// Waits until the stream has at least `count` readers. Each gets the frames written afterwards.
BARLEASE_API barlease_status_t barlease_stream_await_readers(barlease_stream_writer_t* writer,
                                                             uint32_t count,
                                                             barlease_duration_t timeout);
// Waits for the lossless readers, and publishes the frame. `notes` may be NULL. With
// BARLEASE_TIMED_OUT the frame was not written.
BARLEASE_API barlease_status_t barlease_stream_write(barlease_stream_writer_t* writer,
                                                     const void* frame, size_t length,
                                                     const barlease_frame_notes_t* notes,
                                                     barlease_duration_t timeout);
// Waits in the same way, and gives the next slot to fill. Every slot can be reserved at once.
BARLEASE_API barlease_status_t barlease_stream_reserve(barlease_stream_writer_t* writer,
                                                       barlease_slot_t* slot,
                                                       barlease_duration_t timeout);
// Where a reserved slot lies for the work that you queue on that cudaStream_t. Publishing or
// withdrawing the slot then waits for that work. It needs a GPU view.
BARLEASE_API barlease_status_t barlease_stream_reserved_on_gpu(barlease_stream_writer_t* writer,
                                                               const barlease_slot_t* slot,
                                                               void* cuda_stream,
                                                               barlease_device_pointer_t* pointer);
// Publishes the oldest reserved slot, once all of its bytes have been written.
BARLEASE_API barlease_status_t barlease_stream_publish(barlease_stream_writer_t* writer,
                                                       size_t length,
                                                       const barlease_frame_notes_t* notes);
// Gives the newest reserved slot back. The frame that it held before is lost.
BARLEASE_API barlease_status_t barlease_stream_withdraw(barlease_stream_writer_t* writer);
// What to program the lease's peer with for a slot. The array lasts until the next such call.
BARLEASE_API barlease_status_t barlease_stream_writer_extents(barlease_stream_writer_t* writer,
                                                              uint32_t slot,
                                                              const barlease_bus_extent_t** extents,
                                                              size_t* count);
// From now on the peer writes all of the layout, as docs/stream-layout.md says. `extents` are those
// of the whole buffer, and last until the next call that gives extents.
BARLEASE_API barlease_status_t barlease_stream_hand_over(barlease_stream_writer_t* writer,
                                                         const barlease_bus_extent_t** extents,
                                                         size_t* count);
// The number of the last frame.
BARLEASE_API uint64_t barlease_stream_written(const barlease_stream_writer_t* writer);
// Tells the readers that no frame follows, and releases the lease. Stop any peer first.
BARLEASE_API barlease_status_t barlease_stream_writer_close(barlease_stream_writer_t* writer);
// Without a close, the readers are told that the writer is lost.
BARLEASE_API void barlease_stream_writer_free(barlease_stream_writer_t* writer);

typedef struct barlease_stream_reader barlease_stream_reader_t;

typedef struct {
  // Zero: BARLEASE_READER_LOSSY.
  barlease_reader_policy_t policy;
  // Unless NULL, the stream must have this type, and this shape.
  const char* element_type;
  const uint64_t* shape;
  size_t dimensions;
  // How long to wait for the stream to exist, and to have a live writer.
  barlease_duration_t wait;
  // How long a wait spins before it sleeps.
  barlease_duration_t spin;
  // As for the writer.
  const barlease_lease_spec_t* lease;
  uint64_t reserved[4];
} barlease_stream_reader_options_t;

// `options` may be NULL.
BARLEASE_API barlease_status_t barlease_open_stream(barlease_session_t* session, const char* name,
                                                    const barlease_stream_reader_options_t* options,
                                                    barlease_stream_reader_t** reader);
BARLEASE_API const barlease_stream_info_t* barlease_stream_reader_info(
    const barlease_stream_reader_t* reader);
// Waits for a frame, and copies it to the start of `buffer`. Every positive status can come. With
// BARLEASE_TOO_LONG, `frame` has the length that is needed.
BARLEASE_API barlease_status_t barlease_stream_read(barlease_stream_reader_t* reader, void* buffer,
                                                    size_t size, barlease_frame_t* frame,
                                                    barlease_duration_t timeout);
// Waits for a frame, and leaves it in its slot. Only one can be borrowed at a time.
BARLEASE_API barlease_status_t barlease_stream_borrow(barlease_stream_reader_t* reader,
                                                      barlease_frame_t* frame,
                                                      barlease_slot_t* slot,
                                                      barlease_duration_t timeout);
// Where the borrowed frame lies for the work that you queue on that cudaStream_t. The borrow's end
// then waits for that work. It needs a GPU view.
BARLEASE_API barlease_status_t barlease_stream_borrowed_on_gpu(barlease_stream_reader_t* reader,
                                                               void* cuda_stream,
                                                               barlease_device_pointer_t* pointer);
// Ends the borrow. Unless it returns BARLEASE_OK, throw away all that came from the frame.
BARLEASE_API barlease_status_t barlease_stream_return(barlease_stream_reader_t* reader);
BARLEASE_API barlease_status_t barlease_stream_reader_extents(barlease_stream_reader_t* reader,
                                                              uint32_t slot,
                                                              const barlease_bus_extent_t** extents,
                                                              size_t* count);
// Waits until the stream has a live writer, as after BARLEASE_CLOSED or BARLEASE_WRITER_LOST.
BARLEASE_API barlease_status_t barlease_stream_await_writer(barlease_stream_reader_t* reader,
                                                            barlease_duration_t timeout);
// A descriptor for poll and epoll, which stays the reader's. It is readable while a read would not
// time out.
BARLEASE_API barlease_status_t barlease_stream_fd(barlease_stream_reader_t* reader, int* fd);
// How many frames the reader did not get.
BARLEASE_API uint64_t barlease_stream_missed(const barlease_stream_reader_t* reader);
// Releases the lease. Stop any peer first.
BARLEASE_API barlease_status_t barlease_stream_reader_close(barlease_stream_reader_t* reader);
BARLEASE_API void barlease_stream_reader_free(barlease_stream_reader_t* reader);

#ifdef __cplusplus
}
#endif
