#include <dlfcn.h>

#include "tests/clients/c_cases.h"

static void test_windows(void) {
  barlease_window_t window;
  barlease_window_t part;
  char text[4] = "";
  hold("ram", 0, 100, &window);
  OK(barlease_subwindow(&window, 90, 10, &part));
  OK(barlease_window_write(&part, 7, "abc", 3));
  FAILS(barlease_window_write(&part, 8, "xyz", 3), INVALID_ARGUMENT, "RANGE_PAST_END");
  FAILS(barlease_window_read(&part, SIZE_MAX, text, 2), INVALID_ARGUMENT, "RANGE_PAST_END");
  OK(barlease_window_read(&window, 97, text, 3));
  SAME(text, "abc");
  OK(barlease_window_write(&window, 100, NULL, 0));
  REFUSED(barlease_window_write(&window, 0, NULL, 1), "from is NULL");
  REFUSED(barlease_subwindow(&window, 0, 1, &window), "another struct");
  FAILS(barlease_subwindow(&window, 90, 11, &part), INVALID_ARGUMENT, "RANGE_PAST_END");
  REFUSED(barlease_window_flush(&part), "window has no data");
}

static void test_copier(void) {
  barlease_window_t window;
  barlease_lease_t* lease = hold("adc", 0, 4096, NULL);
  barlease_copier_t* copier = GARBAGE;
  REFUSED(barlease_copier_create(session, lease, NULL, &copier), "no view");
  CHECK(copier == NULL);
  OK(barlease_map(lease, &window));
  barlease_copier_options_t options = {.resident_kernel = true, .kernel_life = BARLEASE_SECONDS(2)};
  REFUSED(barlease_copier_create(session, lease, &options, &copier), "at most a second");
  const barlease_crossovers_t given = {{1, 2, 3}, {4, 5, 6}};
  OK(barlease_copier_create(session, lease, &(barlease_copier_options_t){.crossovers = &given},
                            &copier));
  // With one engine there is nothing to time.
  barlease_crossovers_t found;
  OK(barlease_copier_calibrate(copier, &found));
  CHECK(memcmp(&found, &given, sizeof given) == 0);

  void* pinned;
  REFUSED(barlease_copier_allocate_pinned(copier, SIZE_MAX, &pinned), "size is");
  OK(barlease_copier_allocate_pinned(copier, 6, &pinned));
  OK(barlease_copier_write(copier, 10, "hello", 6, BARLEASE_ENGINE_AUTO));
  OK(barlease_copier_read(copier, 10, pinned, 6, BARLEASE_ENGINE_BAR));
  SAME(pinned, "hello");
  barlease_copy_t* copy = GARBAGE;
  FAILS(barlease_copier_start_write(copier, 10, "J", 1, BARLEASE_ENGINE_DMA, &copy), UNSUPPORTED,
        "VIEW_UNSUPPORTED");
  CHECK(copy == NULL);
  REFUSED(barlease_copier_write(copier, 10, "J", 1, 4), "engine is 4");
  OK(barlease_copier_start_write(copier, 14, "!", 1, BARLEASE_ENGINE_AUTO, &copy));
  barlease_copy_free(copy);
  OK(barlease_copier_start_read(copier, 10, pinned, 6, BARLEASE_ENGINE_AUTO, &copy));
  barlease_engine_t engine;
  bool done;
  OK(barlease_copy_engine(copy, &engine));
  OK(barlease_copy_wait(copy));
  OK(barlease_copy_done(copy, &done));
  CHECK(done && engine == BARLEASE_ENGINE_BAR);
  SAME(pinned, "hell!");
  barlease_copy_free(copy);
  OK(barlease_copier_free_pinned(copier, pinned));
  REFUSED(barlease_copier_free_pinned(copier, pinned), "freed already");
  barlease_copier_free(copier);
}

static void test_bad_channels(void) {
  barlease_window_t window;
  barlease_window_t crooked;
  hold("ram", 0, 128, &window);
  hold("adc", 8, 128, &crooked);
  barlease_channel_writer_t* writer = GARBAGE;
  size_t bytes;
  FAILS(barlease_channel_bytes(3073, BARLEASE_FORMAT_TAGGED, &bytes), INVALID_ARGUMENT, "BAD_SIZE");
  FAILS(barlease_channel_bytes(SIZE_MAX, BARLEASE_FORMAT_TRAILER, &bytes), INVALID_ARGUMENT,
        "BAD_SIZE");
  FAILS(barlease_channel_writer_create(&window, 0, NULL, &writer), INVALID_ARGUMENT, "BAD_SIZE");
  CHECK(writer == NULL);
  REFUSED(barlease_channel_writer_create(&window, 100, NULL, &writer), "do not fit");
  REFUSED(barlease_channel_writer_create(&crooked, 8, NULL, &writer), "multiple of 64");
  REFUSED(barlease_channel_writer_create(&window, 8, &(barlease_channel_options_t){.format = 2},
                                         &writer),
          "format is 2");
  OK(barlease_channel_writer_create(&window, 8, NULL, &writer));
  uint64_t sequence = 9;
  REFUSED(barlease_channel_write(writer, "short", 5, &sequence), "channel's 8 bytes");
  CHECK(sequence == 0);
  OK(barlease_channel_write(writer, "just so", 8, &sequence));
  CHECK(sequence == 1);
  barlease_channel_writer_free(writer);
}

static void test_ring_outcomes(void) {
  barlease_window_t ring;
  barlease_window_t index;
  hold("adc", 0, BARLEASE_RING_BYTES(256), &ring);
  hold("ram", 0, BARLEASE_RING_INDEX_BYTES, &index);
  barlease_ring_producer_t* producer = GARBAGE;
  barlease_ring_consumer_t* consumer;
  REFUSED(barlease_ring_producer_create(&index, &index, &producer), "cannot be 64 bytes");
  CHECK(producer == NULL);
  OK(barlease_ring_producer_create(&ring, &index, &producer));
  OK(barlease_ring_consumer_create(&ring, &index, &consumer));
  char frame[BARLEASE_RING_MAX_LENGTH(256) + 1] = "first";
  size_t length;
  CHECK(barlease_ring_write(producer, frame, sizeof frame, 0) == BARLEASE_TOO_LONG);
  OK(barlease_ring_append(producer, frame, sizeof frame - 1, 0));
  CHECK(barlease_ring_read(consumer, frame, sizeof frame, &length, 0) == BARLEASE_TIMED_OUT);
  OK(barlease_ring_publish(producer));
  CHECK(barlease_ring_read(consumer, frame, 1, &length, 0) == BARLEASE_TOO_LONG && length == 192);
  CHECK(barlease_ring_write(producer, NULL, 0, BARLEASE_MILLISECONDS(1)) == BARLEASE_TIMED_OUT);
  CHECK(barlease_ring_drain(producer, 0) == BARLEASE_TIMED_OUT &&
        barlease_ring_stalls(producer) == 1);
  OK(barlease_ring_read(consumer, frame, sizeof frame, &length, BARLEASE_FOREVER));
  OK(barlease_ring_drain(producer, BARLEASE_FOREVER));
  OK(barlease_ring_close(producer));
  CHECK(barlease_ring_read(consumer, frame, sizeof frame, &length, 0) == BARLEASE_CLOSED);
  OK(barlease_window_write(&ring, 256, "nonsense", 8));
  CHECK(barlease_ring_read(consumer, frame, sizeof frame, &length, 0) == BARLEASE_CORRUPT);
  barlease_ring_producer_free(producer);
  barlease_ring_consumer_free(consumer);
}

static void test_raw_ring(void) {
  barlease_window_t ring;
  hold("adc", 0, BARLEASE_RING_BYTES(128), &ring);
  barlease_raw_ring_publisher_t* publisher;
  barlease_raw_ring_reader_t* reader;
  REFUSED(barlease_raw_ring_publisher_create(&ring, 128, &publisher), "lead of 128");
  OK(barlease_raw_ring_publisher_create(&ring, 16, &publisher));
  OK(barlease_raw_ring_reader_create(&ring, &reader));
  char samples[4];
  OK(barlease_window_write(&ring, 0, "abc", 4));
  OK(barlease_raw_ring_advance(publisher, 4));
  OK(barlease_raw_ring_read(reader, samples, 4, 0));
  SAME(samples, "abc");
  OK(barlease_raw_ring_advance(publisher, 200));
  CHECK(barlease_raw_ring_head(publisher) == 204 && barlease_raw_ring_offset(publisher) == 76);
  CHECK(barlease_raw_ring_read(reader, samples, 4, 0) == BARLEASE_OVERRUN);
  CHECK(barlease_raw_ring_overruns(reader) == 1 && barlease_raw_ring_lost_bytes(reader) == 200);
  CHECK(barlease_raw_ring_position(reader) == 204);
  barlease_raw_ring_publisher_free(publisher);
  barlease_raw_ring_reader_free(reader);
}

// c_api_test.py also looks at what the broker then exports.
static void test_metered_loop(void) {
  barlease_window_t channel;
  barlease_window_t ring;
  barlease_window_t index;
  hold("adc", 0, 4096, &channel);
  hold("adc", 4096, BARLEASE_RING_BYTES(1024), &ring);
  hold("ram", 0, BARLEASE_RING_INDEX_BYTES, &index);
  barlease_channel_options_t options = {0};
  barlease_channel_writer_t* writer;
  barlease_channel_reader_t* reader;
  barlease_ring_producer_t* producer;
  barlease_ring_consumer_t* consumer;
  REFUSED(barlease_meter_create(session, "loop", -1, &options.meter), "deadline is -1 ns");
  OK(barlease_meter_create(session, "loop", BARLEASE_SECONDS(100), &options.meter));
  const size_t before_creating = allocations();
  OK(barlease_channel_writer_create(&channel, 8, &options, &writer));
  OK(barlease_channel_reader_create(&channel, 8, &options, &reader));
  OK(barlease_ring_producer_create(&ring, &index, &producer));
  OK(barlease_ring_consumer_create(&ring, &index, &consumer));

  const size_t before = allocations();
  CHECK(before >= before_creating + 4);
  for (uint64_t i = 0; i < 100; ++i) {
    uint64_t frame = 0;
    size_t length;
    OK(barlease_window_write(&channel, 2048, &i, 8));
    OK(barlease_window_read(&channel, 2048, &frame, 8));
    OK(barlease_channel_write(writer, &frame, 8, NULL));
    OK(barlease_channel_read(reader, &frame, 8, 0));
    OK(barlease_ring_write(producer, &frame, 8, 0));
    OK(barlease_ring_read(consumer, &frame, 8, &length, 0));
    CHECK(frame == i && barlease_channel_read(reader, &frame, 8, 0) == BARLEASE_TIMED_OUT);
  }
  OK(barlease_meter_begin(options.meter));
  OK(barlease_meter_end(options.meter));
  OK(barlease_meter_record_latency(options.meter, BARLEASE_SECONDS(101)));
  OK(barlease_meter_count_missed_deadline(options.meter));
  OK(barlease_meter_count_written(options.meter, 10));
  OK(barlease_meter_count_read(options.meter, 20));
  OK(barlease_meter_count_dropped(options.meter, 30));
  CHECK(allocations() == before);

  barlease_ring_consumer_free(consumer);
  barlease_ring_producer_free(producer);
  barlease_channel_reader_free(reader);
  barlease_channel_writer_free(writer);
  barlease_meter_free(options.meter);
}

static void test_stream_on_gpu(void) {
  // As mock_cuda.c has a stream.
  struct {
    long queued, finished;
  } work = {0}, other = {0};
  const barlease_lease_spec_t with_gpu = {.views = BARLEASE_VIEW_GPU};
  barlease_stream_writer_t* writer;
  barlease_stream_reader_t *reader, *of_cpu;
  OK(barlease_create_stream(session, "cam", &(barlease_stream_description_t){.element_type = "S4"},
                            &(barlease_stream_writer_options_t){.lease = &with_gpu}, &writer));
  OK(barlease_open_stream(session, "cam", &(barlease_stream_reader_options_t){.lease = &with_gpu},
                          &reader));
  OK(barlease_open_stream(session, "cam", NULL, &of_cpu));

  barlease_slot_t first, second;
  barlease_device_pointer_t pointer;
  OK(barlease_stream_reserve(writer, &first, 0));
  OK(barlease_stream_reserve(writer, &second, 0));
  OK(barlease_stream_reserved_on_gpu(writer, &second, &other, &pointer));
  OK(barlease_stream_reserved_on_gpu(writer, &first, &work, &pointer));
  memcpy((void*)pointer.value, "one", 4);  // NOLINT(performance-no-int-to-ptr)
  work.queued = other.queued = 1;
  OK(barlease_stream_publish(writer, 4, NULL));
  CHECK(work.finished == 1 && other.finished == 0);
  OK(barlease_stream_withdraw(writer));
  CHECK(other.finished == 1);
  FAILS(barlease_stream_reserved_on_gpu(writer, &first, &work, &pointer), CONFLICT, "WRONG_STATE");

  barlease_frame_t frame;
  FAILS(barlease_stream_borrowed_on_gpu(reader, &work, &pointer), CONFLICT, "WRONG_STATE");
  OK(barlease_stream_borrow(reader, &frame, &first, 0));
  OK(barlease_stream_borrowed_on_gpu(reader, &work, &pointer));
  SAME((const char*)pointer.value, "one");  // NOLINT(performance-no-int-to-ptr)
  work.queued = 2;
  OK(barlease_stream_return(reader));
  CHECK(work.finished == 2);

  OK(barlease_stream_borrow(of_cpu, &frame, &first, 0));
  CHECK(barlease_stream_borrowed_on_gpu(of_cpu, &work, &pointer) < 0 && pointer.value == 0);
  OK(barlease_stream_return(of_cpu));
  barlease_stream_reader_free(of_cpu);
  barlease_stream_reader_free(reader);

  const long* waits = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "mock_synchronizations");
  const long waits_before = *waits;
  OK(barlease_stream_reserve(writer, &first, 0));
  OK(barlease_stream_reserved_on_gpu(writer, &first, &work, &pointer));
  barlease_stream_writer_free(writer);
  CHECK(*waits == waits_before + 1);
}

static void test_loop(void) {
  const uint64_t two = 2;
  const barlease_stream_description_t frames = {
      .element_type = "int16", .shape = &two, .dimensions = 1};
  const barlease_stream_writer_options_t on_host = {.device = "host"};
  barlease_stream_writer_t* writer = NULL;
  OK(barlease_create_stream(session, "in", &frames, &on_host, &writer));
  float weights[] = {1, 0, 0, -1};
  const float bias[] = {0.25F, 0};
  barlease_dense_layer_t layer = {2, 2, weights, bias, (barlease_activation_t)99};
  const barlease_dense_model_t model = {
      .layers = &layer, .layer_count = 1, .output_type = "int8", .output_scale = 4};
  barlease_loop_t* loop = GARBAGE;
  REFUSED(barlease_run_dense(session, &model, "in", "out", NULL, &loop), "unknown activation");
  REFUSED(barlease_run_graph(session, NULL, "in", "out", NULL, &loop), "model");
  CHECK(loop == NULL);
  layer.activation = BARLEASE_ACTIVATION_RELU;
  OK(barlease_run_dense(session, &model, "in", "out", NULL, &loop));
  barlease_stream_reader_t* reader = NULL;
  OK(barlease_open_stream(session, "out", NULL, &reader));
  for (int8_t wanted = 13; wanted < 30; wanted += 12) {
    const int16_t frame[] = {3, -100};
    int8_t answer[2];
    barlease_frame_t about;
    OK(barlease_stream_write(writer, frame, sizeof frame, NULL, 0));
    OK(barlease_stream_read(reader, answer, sizeof answer, &about, BARLEASE_SECONDS(30)));
    CHECK(answer[0] == wanted && answer[1] == 127);
    weights[0] = 2;
    OK(barlease_loop_update_dense(loop, &model));
  }
  CHECK(barlease_loop_wait(loop, 0) == BARLEASE_TIMED_OUT);
  OK(barlease_loop_close(loop));
  CHECK(barlease_loop_wait(loop, 0) == BARLEASE_CLOSED);
  barlease_loop_info_t info;
  OK(barlease_loop_info(loop, &info));
  CHECK(strcmp(info.way, "cpu") == 0 && info.answered == 2 && info.missed == 0);
  barlease_loop_free(loop);
  barlease_stream_reader_free(reader);
  barlease_stream_writer_free(writer);
}

const test_case_t data_path_cases[] = {
    {"a loop answers frames, and takes an update", test_loop},
    {"a window refuses bytes outside it", test_windows},
    {"a copier uses the engines that it has", test_copier},
    {"a channel refuses a size, place or format that cannot work", test_bad_channels},
    {"a ring says why a frame did not pass", test_ring_outcomes},
    {"a raw ring counts what was overrun", test_raw_ring},
    {"a metered loop allocates nothing", test_metered_loop},
    {"with CUDA, a stream's slot is let go only after the work that is queued on it",
     test_stream_on_gpu},
    {0},
};
