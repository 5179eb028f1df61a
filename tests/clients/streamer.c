// The C side of tests/python/stream_soak_test.py, which gives the rules.

#include <barlease.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void fail(const char* what) {
  fprintf(stderr, "%s; %s\n", what, barlease_error_message());
  _Exit(1);
}

static void expect(bool holds, const char* what) {
  if (!holds) fail(what);
}

static void fill(uint64_t* words, size_t count, uint64_t number) {
  const uint64_t first = number * (uint64_t)getpid();
  for (size_t i = 0; i < count; ++i) words[i] = first + i;
}

static bool is_frame(const uint64_t* words, const barlease_frame_t* frame) {
  bool right = frame->meta_length == (frame->number % 5 == 0 ? 8 : 0) &&
               (frame->meta_length == 0 || memcmp(frame->meta, &frame->number, 8) == 0);
  for (size_t i = 0; i < frame->length / 8; ++i)
    right &= words[i] == frame->number * (uint64_t)frame->time_ns + i;
  return right;
}

static void write_for_ever(barlease_session_t* session, const char* name) {
  const barlease_stream_writer_options_t options = {.wait = BARLEASE_SECONDS(60)};
  barlease_stream_writer_t* writer = NULL;
  expect(barlease_create_stream(session, name, NULL, &options, &writer) == BARLEASE_OK, "create");
  const size_t length = barlease_stream_writer_info(writer)->frame_bytes;
  uint64_t* words = malloc(length);
  puts("ready");
  for (uint64_t number = barlease_stream_written(writer) + 1;; ++number) {
    const barlease_frame_notes_t notes = {getpid(), true, &number, number % 5 == 0 ? 8 : 0};
    barlease_slot_t slot;
    if (number % 3 != 0) {
      fill(words, length / 8, number);
      expect(barlease_stream_write(writer, words, length, &notes, BARLEASE_FOREVER) == BARLEASE_OK,
             "write");
    } else {
      expect(barlease_stream_reserve(writer, &slot, BARLEASE_FOREVER) == BARLEASE_OK, "reserve");
      fill(slot.window.data, length / 8, slot.number);
      expect(barlease_stream_publish(writer, length, &notes) == BARLEASE_OK, "publish");
    }
  }
}

static void read_until_closed(barlease_session_t* session, const char* name, const char* policy) {
  barlease_stream_reader_options_t options = {.element_type = "uint64"};
  if (strcmp(policy, "lossless") == 0) options.policy = BARLEASE_READER_LOSSLESS;
  if (strcmp(policy, "latest") == 0) options.policy = BARLEASE_READER_LATEST;
  barlease_stream_reader_t* reader = NULL;
  expect(barlease_open_stream(session, name, &options, &reader) == BARLEASE_OK, "open");
  const size_t length = barlease_stream_reader_info(reader)->frame_bytes;
  uint64_t* words = malloc(length);
  puts("ready");
  uint64_t read = 0;
  uint64_t before_first = 0;
  uint64_t last = 0;
  for (barlease_status_t status = BARLEASE_OK; status != BARLEASE_CLOSED;) {
    barlease_frame_t frame;
    barlease_slot_t slot;
    bool right = false;
    if (read % 3 != 0) {
      status = barlease_stream_read(reader, words, length, &frame, BARLEASE_FOREVER);
      right = status == BARLEASE_OK && is_frame(words, &frame);
    } else {
      status = barlease_stream_borrow(reader, &frame, &slot, BARLEASE_FOREVER);
      right = status == BARLEASE_OK && is_frame(slot.window.data, &frame);
      if (status == BARLEASE_OK) status = barlease_stream_return(reader);
    }
    if (status == BARLEASE_WRITER_LOST) barlease_stream_await_writer(reader, BARLEASE_FOREVER);
    if (status == BARLEASE_WRITER_LOST || status == BARLEASE_CLOSED || status == BARLEASE_OVERRUN)
      continue;
    expect(status == BARLEASE_OK && right, "a wrong frame");
    const uint64_t counted = ++read + barlease_stream_missed(reader);
    if (read == 1) before_first = frame.number - counted;
    expect(frame.number > last && frame.number == before_first + counted, "a wrong count");
    last = frame.number;
  }
  printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", read, barlease_stream_missed(reader), last);
  expect(barlease_stream_reader_close(reader) == BARLEASE_OK, "close");
  barlease_stream_reader_free(reader);
  free(words);
}

int main(int argc, char** argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  barlease_session_t* session = NULL;
  expect(argc == 3 && barlease_connect(NULL, &session) == BARLEASE_OK, "connect");
  if (strcmp(argv[2], "writer") == 0) write_for_ever(session, argv[1]);
  read_until_closed(session, argv[1], argv[2]);
  barlease_session_free(session);
  return 0;
}
