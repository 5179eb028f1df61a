#include <sys/mman.h>

#include <csignal>
#include <optional>

#include "barlease/raw_ring.h"
#include "tests/support/ring_frames.h"
#include "tests/support/shared_pages.h"
#include "tests/support/testing.h"
#include "tests/support/vectors.h"

namespace barlease::testing::rings {
namespace {

using enum RingStatus;
using Bytes = std::vector<std::byte>;

struct Ring {
  // The routines for write-combined memory work on any.
  explicit Ring(uint64_t capacity, uint64_t position = 0, bool combined = false)
      : pages(RingBytes(capacity)),
        ring(pages.data(), RingBytes(capacity), true, combined),
        index(index_page.data(), kRingIndexBytes, true, combined) {
    StartRingAt(ring, index, position);
  }

  SharedPages pages;
  SharedPages index_page{kRingIndexBytes};
  Window ring;
  Window index;
};

void Put(const Window& window, size_t offset, uint64_t word) { window.Write(offset, &word, 8); }

TEST_CASE("a full ring holds its producer back and loses nothing") {
  const Ring memory(256);
  RingProducer producer(memory.ring, memory.index);
  RingConsumer consumer(memory.ring, memory.index);
  Bytes buffer(192);
  size_t length = 0;
  CHECK(consumer.Read(buffer, length, 1ms) == kTimedOut);
  CHECK(producer.Write(Bytes(193), 0s) == kTooLong);
  CHECK(producer.Append(Bytes(192, std::byte{7}), 0s) == kOk);
  CHECK(consumer.Read(buffer, length, 0s) == kTimedOut);
  CHECK(producer.Append({}, 1ms) == kTimedOut);
  CHECK(producer.stalls() == 1);

  CHECK((consumer.Read(std::span(buffer).first(191), length, 0s) == kTooLong && length == 192));
  CHECK(producer.Drain(0s) == kTimedOut);
  CHECK((consumer.Read(buffer, length, 0s) == kOk && buffer == Bytes(192, std::byte{7})));
  CHECK(producer.Drain(0s) == kOk);
  CHECK(producer.Append({}, 0s) == kOk);
  producer.Close();

  RingConsumer successor(memory.ring, memory.index);
  CHECK((successor.Read(buffer, length, 0s) == kOk && length == 0));
  CHECK(successor.Read(buffer, length, 1h) == kClosed);
  const RingProducer reopening(memory.ring, memory.index);
  CHECK(successor.Read(buffer, length, 0s) == kTimedOut);
}

TEST_CASE("frames of every length cross processes in order while positions wrap") {
  constexpr uint64_t kFrames = 1000;
  const Ring memory(512, -(100 * 512 + kRingLine), GENERATE(false, true));
  RingConsumer consumer(memory.ring, memory.index);
  Forked child([&] {
    RingProducer producer(memory.ring, memory.index);
    WriteFrames(producer, 0, kFrames, 1min);
    producer.Close();
  });
  const FramesRead read = ReadFrames(consumer, 0, 1min);
  CHECK((read.last == kClosed && read.end == kFrames && read.wrong == 0));
  CHECK(internal::LoadRingWord(memory.index, 0) < kFrames * 512);
  CHECK(child.Wait() == 0);
}

TEST_CASE("a producer's death in mid-frame shows no part of it and its successor goes on") {
  const size_t page = SharedPages::PageSize();
  const Ring memory(2 * page, -(2 * page), GENERATE(false, true));
  RingConsumer consumer(memory.ring, memory.index);
  Forked child([&] {
    RingProducer producer(memory.ring, memory.index);
    WriteFrames(producer, 0, 3, 0s);
    DieOnStoreTo(memory.pages.data() + page);
    (void)producer.Write(Bytes(page, std::byte{0xee}), 0s);
  });
  REQUIRE(child.Wait() == 128 + SIGKILL);
  const uint64_t head = internal::LoadRingWord(memory.ring, 2 * page);
  REQUIRE(internal::LoadRingWord(memory.ring, head % (2 * page)) == page);
  FramesRead read = ReadFrames(consumer, 0, 0s);
  CHECK((read.last == kTimedOut && read.end == 3 && read.wrong == 0));

  RingProducer successor(memory.ring, memory.index);
  CHECK(WriteFrames(successor, 3, 10, 0s) == 10);
  read = ReadFrames(consumer, 3, 0s);
  CHECK((read.last == kTimedOut && read.end == 10 && read.wrong == 0));
}

TEST_CASE("a bad length or position or head or tail is refused") {
  // A frame of 64 bytes lies at position 1024, so the head is 1152.
  using Damage = std::pair<size_t, uint64_t>;
  for (const auto& [offset, word] : {Damage(0, 65), Damage(0, -1), Damage(0, -64), Damage(8, 768),
                                     Damage(256, 1344), Damage(256, 960), Damage(256, 1160)}) {
    INFO(word << " at " << offset);
    const Ring memory(256, 1024);
    REQUIRE(RingProducer(memory.ring, memory.index).Write(Bytes(64), 0s) == kOk);
    Put(memory.ring, offset, word);
    RingConsumer consumer(memory.ring, memory.index);
    CHECK(ReadFrames(consumer, 0, 1h).last == kCorrupt);
    CHECK(internal::LoadRingWord(memory.index, 0) == 1024);
  }
  const Ring memory(256, 1024);
  for (const uint64_t tail : {1088, 704}) {
    Put(memory.index, 0, tail);
    CHECK(RingProducer(memory.ring, memory.index).Write({}, 1h) == kCorrupt);
  }
}

TEST_CASE("a ring refuses a window of the wrong size or place or access") {
  const Ring memory(256);
  const Window read_only(memory.ring.data(), memory.ring.size(), false, false);
  CHECK_THROWS_WITH(RingConsumer(memory.ring.Subwindow(0, 256), memory.index), Says("RingBytes"));
  CHECK_THROWS_AS(RingConsumer(memory.ring.Subwindow(8, 192), memory.index), InvalidArgumentError);
  CHECK_THROWS_AS(RingConsumer(memory.ring, memory.index.Subwindow(0, 8)), InvalidArgumentError);
  CHECK_THROWS_AS(RingConsumer(memory.ring, read_only), AccessDeniedError);
  CHECK_THROWS_AS(RingProducer(read_only, memory.index), AccessDeniedError);
  CHECK_THROWS_AS(RawRingPublisher(memory.ring, 0), InvalidArgumentError);
  CHECK_THROWS_AS(RawRingPublisher(memory.ring, 256), InvalidArgumentError);
}

TEST_CASE("a kernel gets no ring in memory that does not keep a peer's writes in order") {
  GpuView ring{.pointer = {0x10000}, .length = RingBytes(4096)};
  const GpuView index{.pointer = {0x20000}, .length = kRingIndexBytes};
  CHECK_THROWS_WITH(MakeGpuRing(ring, index), Says("put the ring in a buffer on `host`"));
  CHECK_THROWS_AS(MakeGpuRawRing(ring), UnsupportedError);
  ring.peer_writes_ordered = true;
  CHECK(MakeGpuRing(ring, index).capacity == 4096);
  CHECK(MakeGpuRawRing(ring).capacity == 4096);
}

TEST_CASE("a raw reader counts an overrun from the first byte that the device may have reached") {
  const Ring memory(128, -192);
  RawRingPublisher publisher(memory.ring, 16);
  RawRingReader reader(memory.ring);
  Bytes samples(112);
  publisher.Advance(111);
  CHECK(reader.Read(samples, 1ms) == kTimedOut);
  publisher.Advance(1);
  Put(memory.ring, 0, 0x55);
  CHECK((reader.Read(samples, 0s) == kOk && samples[64] == std::byte{0x55}));
  publisher.Advance(113);
  CHECK(reader.Read(samples, 0s) == kOverrun);
  CHECK((reader.overruns() == 1 && reader.lost_bytes() == 113 && reader.position() == 33));

  // The first publisher's device may have used its whole lead.
  publisher.Advance(113);
  RawRingPublisher successor(memory.ring, 1);
  CHECK(reader.Read(samples, 0s) == kOverrun);
  successor.Advance(1);
  successor.Close();
  CHECK(reader.Read(samples, 1h) == kClosed);
  CHECK(reader.Read(std::span(samples).first(1), 0s) == kOk);
  Bytes too_many(129);
  CHECK(reader.Read(too_many, 1h) == kTooLong);
  Put(memory.ring, 128, 0);
  CHECK(reader.Read(samples, 1h) == kCorrupt);
}

// What the fault handler below does before the faulting load goes on.
std::function<void()> in_mid_copy;

TEST_CASE("a raw reader that is overrun during its copy says so") {
  const size_t page = SharedPages::PageSize();
  const Ring memory(2 * page);
  RawRingPublisher publisher(memory.ring, 64);
  RawRingReader reader(memory.ring);
  Bytes samples(page + 64);
  publisher.Advance(samples.size());
  in_mid_copy = [&] {
    mprotect(memory.pages.data() + page, page, PROT_READ | PROT_WRITE);
    publisher.Advance(page - 64);
  };
  const auto old_handler = std::signal(SIGSEGV, [](int) { in_mid_copy(); });
  mprotect(memory.pages.data() + page, page, PROT_NONE);
  const RingStatus status = reader.Read(samples, 0s);
  std::signal(SIGSEGV, old_handler);
  CHECK((status == kOverrun && reader.lost_bytes() == 2 * page));
}

// Runs the steps of tests/ring_vectors.txt.
class VectorPlayer {
 public:
  void Play(VectorStep line) {
    const std::string step = line.Word();
    if (step == "ring" || step == "raw") {
      const uint64_t capacity = line.Number();
      const uint64_t position = line.Number();
      memory_.emplace(capacity, position);
      if (step == "raw") Put(memory_->ring, capacity + 8, position);
      if (step == "raw") publisher_.emplace(memory_->ring, line.Number());
    } else if (step == "write") {
      CHECK(RingProducer(memory_->ring, memory_->index).Write(line.Hex(), 0s) == kOk);
    } else if (step == "read") {
      const Bytes expected = line.Hex();
      Bytes frame(expected.size());
      size_t length = 0;
      CHECK(RingConsumer(memory_->ring, memory_->index).Read(frame, length, 0s) == kOk);
      CHECK((length == expected.size() && frame == expected));
    } else if (step == "close") {
      RingProducer(memory_->ring, memory_->index).Close();
    } else if (step == "advance") {
      publisher_->Advance(line.Number());
    } else if (step == "close-raw") {
      publisher_->Close();
    } else {
      REQUIRE((step == "at" || step == "index"));
      const std::byte* at =
          step == "at" ? memory_->ring.data() + line.Number() : memory_->index.data();
      const Bytes expected = line.Hex();
      CHECK(std::equal(expected.begin(), expected.end(), at));
    }
  }

 private:
  std::optional<Ring> memory_;
  std::optional<RawRingPublisher> publisher_;
};

TEST_CASE("rings lie in memory as the shared vectors say") {
  PlayVectors("ring_vectors.txt", VectorPlayer());
}

}  // namespace
}  // namespace barlease::testing::rings
