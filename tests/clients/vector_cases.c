// Runs the steps of the shared test vectors, whose files are in the working directory.

#include <stdio.h>
#include <stdlib.h>

#include "tests/clients/c_cases.h"

static char words[4][512];
static barlease_window_t memory, index_memory, window;

static barlease_ring_producer_t* producer;
static barlease_ring_consumer_t* consumer;
static barlease_raw_ring_publisher_t* publisher;
static barlease_channel_writer_t* writer;
static barlease_channel_reader_t* reader;
static barlease_channel_options_t options;
static size_t frame_bytes;

typedef struct {
  unsigned char data[256];
  size_t length;
} bytes_t;

static bool step_is(const char* verb) { return strcmp(words[0], verb) == 0; }
static uint64_t number(int word) { return strtoull(words[word], NULL, 16); }

static bytes_t bytes(int word) {
  bytes_t out = {.length = strlen(words[word]) / 2};
  for (size_t i = 0; i < out.length; ++i) {
    const char digits[] = {words[word][2 * i], words[word][2 * i + 1], 0};
    out.data[i] = (unsigned char)strtoul(digits, NULL, 16);
  }
  return out;
}

static void expect(const void* found, int word) {
  const bytes_t expected = bytes(word);
  CHECK(memcmp(found, expected.data, expected.length) == 0);
}

static void free_sides(void) {
  barlease_ring_producer_free(producer);
  barlease_ring_consumer_free(consumer);
  barlease_raw_ring_publisher_free(publisher);
  barlease_channel_writer_free(writer);
  barlease_channel_reader_free(reader);
  producer = NULL, consumer = NULL, publisher = NULL, writer = NULL, reader = NULL;
}

static void begin(size_t size) {
  free_sides();
  memset(memory.data, 0, memory.size);
  OK(barlease_subwindow(&memory, 0, size, &window));
}

static void ring_step(void) {
  bytes_t frame = bytes(1);
  const uint64_t position = number(2);
  if (step_is("ring") || step_is("raw")) {
    begin(BARLEASE_RING_BYTES(number(1)));
    OK(barlease_window_write(&window, number(1), &position, 8));
  }
  if (step_is("ring")) {
    OK(barlease_window_write(&index_memory, 0, &position, 8));
    OK(barlease_ring_producer_create(&window, &index_memory, &producer));
    OK(barlease_ring_consumer_create(&window, &index_memory, &consumer));
  } else if (step_is("raw")) {
    OK(barlease_window_write(&window, number(1) + 8, &position, 8));
    OK(barlease_raw_ring_publisher_create(&window, number(3), &publisher));
  } else if (step_is("write")) {
    OK(barlease_ring_write(producer, frame.data, frame.length, 0));
  } else if (step_is("read")) {
    bytes_t found;
    OK(barlease_ring_read(consumer, found.data, sizeof found.data, &found.length, 0));
    CHECK(found.length == frame.length);
    expect(found.data, 1);
  } else if (step_is("close")) {
    OK(barlease_ring_close(producer));
  } else if (step_is("advance")) {
    OK(barlease_raw_ring_advance(publisher, number(1)));
  } else if (step_is("close-raw")) {
    OK(barlease_raw_ring_close(publisher));
  } else {
    CHECK(step_is("index"));
    expect(index_memory.data, 1);
  }
}

static void channel_step(void) {
  bytes_t frame = bytes(step_is("put") ? 2 : 1);
  if (step_is("channel")) {
    options.format =
        strcmp(words[1], "tagged") == 0 ? BARLEASE_FORMAT_TAGGED : BARLEASE_FORMAT_TRAILER;
    frame_bytes = number(2);
    size_t size;
    OK(barlease_channel_bytes(frame_bytes, options.format, &size));
    CHECK(size == number(3));
    begin(size);
  } else if (step_is("put")) {
    OK(barlease_window_write(&window, number(1), frame.data, frame.length));
  } else if (step_is("writer")) {
    barlease_channel_writer_free(writer);
    OK(barlease_channel_writer_create(&window, frame_bytes, &options, &writer));
  } else if (step_is("reader")) {
    barlease_channel_reader_free(reader);
    options.start_with_latest = strcmp(words[1], "latest") == 0;
    OK(barlease_channel_reader_create(&window, frame_bytes, &options, &reader));
  } else if (step_is("write")) {
    uint64_t sequence;
    OK(barlease_channel_write(writer, frame.data, frame.length, &sequence));
    CHECK(sequence == number(2));
  } else if (step_is("close")) {
    OK(barlease_channel_close(writer));
  } else if (step_is("read")) {
    bytes_t found = {0};
    OK(barlease_channel_read(reader, found.data, frame_bytes, 0));
    expect(found.data, 1);
    CHECK(barlease_channel_sequence(reader) == number(2) &&
          barlease_channel_missed(reader) == number(3));
  } else {
    CHECK(step_is("closed") || step_is("nothing"));
    CHECK(barlease_channel_read(reader, frame.data, frame_bytes, 0) ==
          (step_is("closed") ? BARLEASE_CLOSED : BARLEASE_TIMED_OUT));
  }
}

static void run_steps(const char* name, void (*step)(void)) {
  hold("adc", 0, 4096, &memory);
  hold("ram", 0, BARLEASE_RING_INDEX_BYTES, &index_memory);
  FILE* file = fopen(name, "r");
  CHECK(file != NULL);
  char line[1024];
  while (fgets(line, sizeof line, file) != NULL) {
    memset(words, 0, sizeof words);
    if (line[0] == '#' ||
        sscanf(line, "%511s %511s %511s %511s", words[0], words[1], words[2], words[3]) < 1)
      continue;
    fputs(line, stderr);
    if (step_is("at")) {
      expect((const char*)window.data + number(1), 2);
    } else {
      step();
    }
  }
  CHECK(window.data != NULL);
  fclose(file);
  free_sides();
}

static void test_rings(void) { run_steps("ring_vectors.txt", ring_step); }
static void test_channels(void) { run_steps("channel_vectors.txt", channel_step); }

const test_case_t vector_cases[] = {
    {"rings have the bytes of the shared vectors", test_rings},
    {"channels have the bytes of the shared vectors", test_channels},
    {0},
};
