// Streams, and the sides of channels and rings, through libbarlease and a real broker.

#include "barlease/stream.h"

#include <poll.h>

#include <future>

#include "barlease/raw_ring.h"
#include "tests/support/harness.h"

namespace barlease::testing {
namespace {

using enum StreamStatus;

std::span<std::byte> BytesOf(uint64_t& word) { return std::as_writable_bytes(std::span(&word, 1)); }

// What an FPGA does, as docs/stream-layout.md says. Returns false if the limit forbids it.
bool WriteAsHardware(const Window& window, const StreamGeometry& geometry, uint64_t number) {
  uint64_t limit = 0;
  window.Read(kStreamLimitOffset, &limit, 8);
  if (number > limit) return false;
  const uint32_t slot = geometry.SlotOf(number);
  const FrameHeader header{number | kSlotBusy, 1, 8, 0};
  window.Write(geometry.HeaderOffset(slot), &header, sizeof header);
  for (const uint64_t offset :
       {geometry.SlotOffset(slot), geometry.HeaderOffset(slot), kStreamHeadOffset})
    window.Write(offset, &number, 8);
  return true;
}

TEST_CASE("a stream's sides report each outcome in C++") {
  const Lab lab;
  StreamWriter writer(lab.session, "adc", {.element_type = "<u8", .slots = 2}, {.patience = 0s});
  CHECK_THAT(Outcome([&] { StreamReader(lab.session, "adc", {.shape = {{3}}}); }),
             Says("FRAMES_DIFFER") && Says("are uint64 (), and you asked for uint64 (3,)"));
  CHECK_THAT(Outcome([&] {
               StreamWriter(lab.session, "x",
                            {.element_type = "u1", .attributes = {{"a", "\xff"}}});
             }),
             Says("not UTF-8"));
  StreamReader lossy(lab.session, "adc");
  StreamReader lossless(lab.session, "adc", {.policy = ReaderPolicy::kLossless});
  REQUIRE(writer.AwaitReaders(2, 0s) == kOk);
  uint64_t word = 7;
  FrameInfo frame;
  StreamSlot slot;
  pollfd ready{.fd = lossy.fd(), .events = POLLIN};
  CHECK(lossy.Read(BytesOf(word), frame, 1ms) == kTimedOut);
  CHECK(poll(&ready, 1, 0) == 0);
  CHECK_THAT(Outcome([&] { std::ignore = writer.Write(BytesOf(word).first(7), 0s); }),
             Says("BAD_SIZE"));
  REQUIRE(writer.Write(BytesOf(word), 0s, {.time_ns = 5}) == kOk);
  CHECK(poll(&ready, 1, 20'000) == 1);
  CHECK(lossy.Read(BytesOf(word).first(7), frame, 0s) == kTooLong);
  REQUIRE(lossy.Borrow(frame, slot, 0s) == kOk);
  CHECK(std::tuple(frame.number, frame.time_ns, *slot.window.data()) ==
        std::tuple(1, 5, std::byte{7}));
  for (word = 8; word < 10; ++word) REQUIRE(writer.Write(BytesOf(word), 0s) == kOk);
  CHECK(lossy.Return() == kOverrun);
  CHECK(lossless.Read(BytesOf(word), frame, 0s) == kEvicted);
  writer.Close();
  while (lossy.Read(BytesOf(word), frame, 0s) == kOk) continue;
  CHECK(std::tuple(word, lossy.missed(), lossy.writer()) == std::tuple(9, 1, WriterState::kClosed));

  std::ignore = StreamWriter(lab.session, "adc");
  CHECK(lossy.Read(BytesOf(word), frame, 0s) == kWriterLost);
  CHECK(lossy.AwaitWriter(1ms) == kTimedOut);
  lossy.Close();
  CHECK_THAT(Outcome([&] { std::ignore = lossy.Read(BytesOf(word), frame, 0s); }),
             Says("LEASE_LOST"));
}

TEST_CASE("hardware that writes all of a stream wakes its readers and waits for the lossless one") {
  constexpr uint64_t kFrames = 300;
  const Lab lab;
  StreamWriter writer(lab.session, "fpga",
                      {.element_type = "uint64", .slots = 4, .layout = StreamLayout::kSlots});
  writer.HandOver();
  StreamReader reader(lab.session, "fpga", {.policy = ReaderPolicy::kLossless});
  const Window window = writer.lease().window();
  const StreamGeometry geometry = GeometryOf(writer.info().description, 8);
  uint64_t word = 0;
  CHECK_THAT(Outcome([&] { std::ignore = writer.Write(BytesOf(word), 0s); }), Says("handed over"));
  for (uint64_t number = 1; number <= 5; ++number)
    CHECK(WriteAsHardware(window, geometry, number) == (number <= 4));
  std::future<void> hardware = std::async(std::launch::async, [&] {
    for (uint64_t number = 5; number <= kFrames;
         number += WriteAsHardware(window, geometry, number) ? 1 : 0)
      std::this_thread::yield();
    writer.Close();
  });
  FrameInfo frame;
  uint64_t right = 0;
  while (reader.Read(BytesOf(word), frame, 20s) == kOk) right += word == right + 1 ? 1 : 0;
  hardware.get();
  CHECK(right == kFrames);
  CHECK(lab.session.Stream("fpga").frames_written == kFrames);
}

TEST_CASE("a reader gets what hardware writes as soon as the reader has joined") {
  const Lab lab;
  StreamWriter writer(lab.session, "fpga",
                      {.element_type = "uint64", .slots = 4, .layout = StreamLayout::kSlots});
  writer.HandOver();
  std::future<void> hardware = std::async(std::launch::async, [&] {
    if (writer.AwaitReaders(1, 60s) != kOk) return;
    for (uint64_t number = 1; number <= 4; ++number)
      WriteAsHardware(writer.lease().window(), GeometryOf(writer.info().description, 8), number);
    writer.Close();
  });
  StreamReader reader(lab.session, "fpga",
                      {.policy = GENERATE(ReaderPolicy::kLossy, ReaderPolicy::kLossless)});
  FrameInfo frame;
  std::vector<uint64_t> words;
  for (uint64_t word = 0; reader.Read(BytesOf(word), frame, 20s) == kOk;) words.push_back(word);
  hardware.get();
  CHECK(words == std::vector<uint64_t>{1, 2, 3, 4});
}

TEST_CASE("the sides of a channel must agree, and a second writer waits for the first to close") {
  using Frame = std::array<int16_t, 96>;
  const Lab lab;
  lab.session.CreateBuffer("adc", 2 * kPage);
  Lease own = lab.session.Acquire({.buffer = "adc", .access = Access::kWrite});
  const Lease other = lab.Connect().Acquire({.buffer = "adc"});
  std::optional<ChannelWriter<Frame>> writer(own.window());
  const auto reader = [&](size_t offset, size_t bytes) {
    return Outcome([&] { ByteChannelReader<>(other.window().Subwindow(offset, kPage), bytes); });
  };
  CHECK(reader(0, 192) == "OK");
  CHECK(reader(320, 8) == "OK");
  CHECK_THAT(reader(0, 128),
             Says("FRAMES_DIFFER") && Says("frames of 192 bytes") && Says("frames of 128 bytes"));
  CHECK_THAT(reader(64, 192), Says("at byte 64"));
  CHECK_THAT(Outcome([&] { ChannelReader<Frame, Format::kTrailer>(other.window()); }),
             Says("a trailer channel"));
  CHECK_THAT(Outcome([&] { ChannelWriter<Frame>(own.window()); }), Says("has a writer already"));

  writer->Close();
  CHECK(reader(320, 8) == "OK");
  writer->Write({});
  CHECK_THAT(Outcome([&] { ChannelWriter<Frame>(own.window()); }), Says("has a writer already"));
  writer->Close();
  CHECK(Outcome([&] { ChannelWriter<Frame>(own.window()); }) == "OK");
  writer.emplace(own.window());
  own.Unmap(View::kCpu);
  CHECK(reader(0, 128) == "OK");
}

TEST_CASE("the sides of a ring must agree on its capacity and index, over a restart too") {
  Lab lab;
  for (const char* name : {"ring", "index"}) lab.session.CreateBuffer(name, kPage);
  const Lease ring = lab.session.Acquire({.buffer = "ring", .access = Access::kWrite});
  const Lease index = lab.session.Acquire({.buffer = "index", .access = Access::kWrite});
  const auto consumer = [&](uint64_t capacity, size_t index_offset) {
    return RingConsumer(ring.window().Subwindow(0, RingBytes(capacity)),
                        index.window().Subwindow(index_offset, 64));
  };
  const RingProducer producer(ring.window().Subwindow(0, RingBytes(1024)), index.window());
  lab.broker.Stop(SIGKILL);
  lab.broker.Start();
  CHECK_THAT(Outcome([&] { consumer(512, 0); }),
             Says("capacity of 1024") && Says("capacity of 512"));
  CHECK_THAT(Outcome([&] { consumer(1024, 64); }), Says("another index"));
  const RingConsumer first = consumer(1024, 0);
  CHECK_THAT(Outcome([&] { consumer(1024, 0); }), Says("has a consumer already"));
  CHECK_THAT(Outcome([&] { RawRingReader(ring.window().Subwindow(0, RingBytes(1024))); }),
             Says("a raw ring"));
}

TEST_CASE("a closed raw ring's last bytes can be read") {
  const Lab lab;
  lab.session.CreateBuffer("ring", RingBytes(256));
  const Lease ring = lab.session.Acquire({.buffer = "ring", .access = Access::kWrite});
  RawRingPublisher publisher(ring.window(), 64);
  RawRingReader reader(ring.window());
  ring.window().Write(96, "last", 4);
  publisher.Advance(100);
  std::string samples(96, '?');
  size_t length = 0;
  const auto read = [&] {
    return reader.ReadUpTo(std::as_writable_bytes(std::span(samples)), length, 0s);
  };
  CHECK((read() == RingStatus::kOk && length == 96));
  CHECK((read() == RingStatus::kTimedOut && length == 0));
  publisher.Close();
  CHECK((read() == RingStatus::kOk && samples.substr(0, length) == "last"));
  CHECK((read() == RingStatus::kClosed && length == 0));
}

}  // namespace
}  // namespace barlease::testing
