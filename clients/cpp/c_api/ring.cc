#include "barlease/raw_ring.h"
#include "clients/cpp/c_api/call.h"

struct barlease_ring_producer : barlease::RingProducer {
  using RingProducer::RingProducer;
};
struct barlease_ring_consumer : barlease::RingConsumer {
  using RingConsumer::RingConsumer;
};
struct barlease_raw_ring_publisher : barlease::RawRingPublisher {
  using RawRingPublisher::RawRingPublisher;
};
struct barlease_raw_ring_reader : barlease::RawRingReader {
  using RawRingReader::RawRingReader;
};

namespace barlease::c {
namespace {

static_assert(BARLEASE_RING_BYTES(128) == RingBytes(128));
static_assert(BARLEASE_RING_INDEX_BYTES == kRingIndexBytes);

barlease_status_t Outcome(RingStatus status) {
  switch (status) {
    case RingStatus::kOk:
      return BARLEASE_OK;
    case RingStatus::kTimedOut:
      return BARLEASE_TIMED_OUT;
    case RingStatus::kClosed:
      return BARLEASE_CLOSED;
    case RingStatus::kTooLong:
      return BARLEASE_TOO_LONG;
    case RingStatus::kOverrun:
      return BARLEASE_OVERRUN;
    case RingStatus::kCorrupt:
      break;
  }
  return BARLEASE_CORRUPT;
}

}  // namespace
}  // namespace barlease::c

using barlease::Duration;

barlease_status_t barlease_ring_producer_create(const barlease_window_t* ring,
                                                const barlease_window_t* index,
                                                barlease_ring_producer_t** producer) {
  return c::CallInto(producer, "producer", [&] {
    return new barlease_ring_producer(c::WindowOf(ring, "ring"), c::WindowOf(index, "index"));
  });
}

void barlease_ring_producer_free(barlease_ring_producer_t* producer) { delete producer; }

barlease_status_t barlease_ring_write(barlease_ring_producer_t* producer, const void* frame,
                                      size_t length, barlease_duration_t timeout) {
  return c::Call([&] {
    return c::Outcome(c::NotNull(producer, "producer")
                          ->Write(c::Bytes(frame, length, "frame"), Duration(timeout)));
  });
}

barlease_status_t barlease_ring_append(barlease_ring_producer_t* producer, const void* frame,
                                       size_t length, barlease_duration_t timeout) {
  return c::Call([&] {
    return c::Outcome(c::NotNull(producer, "producer")
                          ->Append(c::Bytes(frame, length, "frame"), Duration(timeout)));
  });
}

barlease_status_t barlease_ring_publish(barlease_ring_producer_t* producer) {
  return c::Call([&] { c::NotNull(producer, "producer")->Publish(); });
}

barlease_status_t barlease_ring_drain(barlease_ring_producer_t* producer,
                                      barlease_duration_t timeout) {
  return c::Call(
      [&] { return c::Outcome(c::NotNull(producer, "producer")->Drain(Duration(timeout))); });
}

barlease_status_t barlease_ring_close(barlease_ring_producer_t* producer) {
  return c::Call([&] { c::NotNull(producer, "producer")->Close(); });
}

uint64_t barlease_ring_stalls(const barlease_ring_producer_t* producer) {
  return producer == nullptr ? 0 : producer->stalls();
}

barlease_status_t barlease_ring_consumer_create(const barlease_window_t* ring,
                                                const barlease_window_t* index,
                                                barlease_ring_consumer_t** consumer) {
  return c::CallInto(consumer, "consumer", [&] {
    return new barlease_ring_consumer(c::WindowOf(ring, "ring"), c::WindowOf(index, "index"));
  });
}

void barlease_ring_consumer_free(barlease_ring_consumer_t* consumer) { delete consumer; }

barlease_status_t barlease_ring_read(barlease_ring_consumer_t* consumer, void* buffer, size_t size,
                                     size_t* length, barlease_duration_t timeout) {
  return c::Call([&] {
    size_t& out = c::Out(length, "length");
    return c::Outcome(c::NotNull(consumer, "consumer")
                          ->Read(c::Bytes(buffer, size, "buffer"), out, Duration(timeout)));
  });
}

barlease_status_t barlease_raw_ring_publisher_create(const barlease_window_t* ring, uint64_t lead,
                                                     barlease_raw_ring_publisher_t** publisher) {
  return c::CallInto(publisher, "publisher", [&] {
    return new barlease_raw_ring_publisher(c::WindowOf(ring, "ring"), lead);
  });
}

void barlease_raw_ring_publisher_free(barlease_raw_ring_publisher_t* publisher) {
  delete publisher;
}

barlease_status_t barlease_raw_ring_advance(barlease_raw_ring_publisher_t* publisher,
                                            uint64_t bytes) {
  return c::Call([&] { c::NotNull(publisher, "publisher")->Advance(bytes); });
}

barlease_status_t barlease_raw_ring_close(barlease_raw_ring_publisher_t* publisher) {
  return c::Call([&] { c::NotNull(publisher, "publisher")->Close(); });
}

uint64_t barlease_raw_ring_head(const barlease_raw_ring_publisher_t* publisher) {
  return publisher == nullptr ? 0 : publisher->head();
}

uint64_t barlease_raw_ring_offset(const barlease_raw_ring_publisher_t* publisher) {
  return publisher == nullptr ? 0 : publisher->offset();
}

barlease_status_t barlease_raw_ring_reader_create(const barlease_window_t* ring,
                                                  barlease_raw_ring_reader_t** reader) {
  return c::CallInto(reader, "reader",
                     [&] { return new barlease_raw_ring_reader(c::WindowOf(ring, "ring")); });
}

void barlease_raw_ring_reader_free(barlease_raw_ring_reader_t* reader) { delete reader; }

barlease_status_t barlease_raw_ring_read(barlease_raw_ring_reader_t* reader, void* samples,
                                         size_t length, barlease_duration_t timeout) {
  return c::Call([&] {
    return c::Outcome(c::NotNull(reader, "reader")
                          ->Read(c::Bytes(samples, length, "samples"), Duration(timeout)));
  });
}

barlease_status_t barlease_raw_ring_read_up_to(barlease_raw_ring_reader_t* reader, void* samples,
                                               size_t size, size_t* length,
                                               barlease_duration_t timeout) {
  return c::Call([&] {
    size_t& count = c::Out(length, "length");
    return c::Outcome(c::NotNull(reader, "reader")
                          ->ReadUpTo(c::Bytes(samples, size, "samples"), count, Duration(timeout)));
  });
}

uint64_t barlease_raw_ring_position(const barlease_raw_ring_reader_t* reader) {
  return reader == nullptr ? 0 : reader->position();
}

uint64_t barlease_raw_ring_overruns(const barlease_raw_ring_reader_t* reader) {
  return reader == nullptr ? 0 : reader->overruns();
}

uint64_t barlease_raw_ring_lost_bytes(const barlease_raw_ring_reader_t* reader) {
  return reader == nullptr ? 0 : reader->lost_bytes();
}
