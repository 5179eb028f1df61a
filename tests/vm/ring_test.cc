// A device that knows nothing of rings writes bare samples round one, and its driver publishes
// them.

#include "barlease/raw_ring.h"
#include "tests/vm/machine.h"

namespace barlease::testing {
namespace {

TEST_CASE("a peer's bare samples come through a raw ring and its overrun is counted", "[routes]") {
  constexpr uint64_t kCapacity = 8 * Edu::kBytes;
  const GuestLab lab;
  const Edu edu(kEdu, kUio);
  Lease driver = lab.session.Acquire(edu.Spec("adc", 0, RingBytes(kCapacity)));
  Lease source = lab.session.Acquire(edu.Spec("adc", kPage, kPage));
  const Lease controller = lab.session.Acquire({.buffer = "adc", .length = RingBytes(kCapacity)});
  const uint64_t ring_address = BusAddressOf(driver);
  const uint64_t source_address = BusAddressOf(source);
  RawRingPublisher publisher(driver.window(), /*lead=*/Edu::kBytes);
  // So that the first read goes round the end.
  publisher.Advance(kCapacity - Edu::kBytes);
  RawRingReader reader(controller.window());

  const auto transfer = [&](const std::string& text, int times) {
    source.window().Write(0, Frame(text).data(), Edu::kBytes);
    edu.Load(source_address);
    for (int i = 0; i < times; ++i) {
      edu.Store(ring_address + publisher.offset());
      publisher.Advance(Edu::kBytes);
    }
  };
  std::string samples(2 * Edu::kBytes, '?');
  const auto read = [&] { return reader.Read(std::as_writable_bytes(std::span(samples)), 0s); };

  transfer("first", 1);
  CHECK(read() == RingStatus::kTimedOut);
  transfer("second", 1);
  REQUIRE(read() == RingStatus::kOk);
  CHECK(samples == Frame("first") + Frame("second"));

  transfer("unread", 8);
  REQUIRE(ReadText(controller.window(), Edu::kBytes) == Frame("unread"));
  CHECK(read() == RingStatus::kOverrun);
  CHECK(reader.overruns() == 1);
  CHECK(reader.lost_bytes() == kCapacity);

  transfer("fresh", 2);
  publisher.Close();
  REQUIRE(read() == RingStatus::kOk);
  CHECK(samples == Frame("fresh") + Frame("fresh"));
  CHECK(read() == RingStatus::kClosed);
  CHECK(driver.Release() == LeaseState::kEnded);
  source.Release();
}

}  // namespace
}  // namespace barlease::testing
