// A peer writes a stream by DMA, and another peer reads it.

#include "barlease/stream.h"
#include "tests/vm/machine.h"

namespace barlease::testing {
namespace {

TEST_CASE("edu writes a stream that two readers and another edu get", "[routes]") {
  const GuestLab lab;
  const Edu camera(kEdu, kVfio);
  const Edu sink(kOtherEdu, kUio);
  StreamWriter writer(lab.session, "cam",
                      {.element_type = "uint8", .shape = {Edu::kBytes}, .slots = 2},
                      {.device = kBar, .lease = camera.Spec("", 0, 1)});
  lab.session.SetGrant("cam", "other", Access::kRead);
  StreamReader lossless(lab.session, "cam",
                        {.policy = ReaderPolicy::kLossless, .lease = sink.Spec("", 0, 1)});
  StreamReader latest(lab.Connect("other"), "drivers/cam", {.policy = ReaderPolicy::kLatest});
  Lease copy = lab.session.Acquire(sink.Spec("adc", 0, kPage));
  const auto address = [](const std::vector<BusExtent>& extents) {
    REQUIRE(extents.size() == 1);
    return static_cast<uint64_t>(extents.front().address);
  };

  for (const std::string text : {"first", "second", "third"}) {
    StreamSlot slot;
    FrameInfo frame;
    std::string got(Edu::kBytes, '?');
    lab.Fill(camera, text);
    REQUIRE(writer.Reserve(slot, 0s) == StreamStatus::kOk);
    camera.Store(address(writer.SlotExtents(slot.index)));
    CHECK(lossless.Borrow(frame, slot, 0s) == StreamStatus::kTimedOut);
    writer.Publish();

    REQUIRE(latest.Read(std::as_writable_bytes(std::span(got)), frame, 0s) == StreamStatus::kOk);
    CHECK(got == Frame(text));
    REQUIRE(lossless.Borrow(frame, slot, 0s) == StreamStatus::kOk);
    CHECK(ReadText(slot.window, Edu::kBytes) == Frame(text));
    sink.Load(address(lossless.SlotExtents(slot.index)));
    CHECK(lossless.Return() == StreamStatus::kOk);
    sink.Store(BusAddressOf(copy));
    CHECK(ReadText(copy.window(), Edu::kBytes) == Frame(text));
  }
  writer.Close();
  lossless.Close();
  latest.Close();
  copy.Release();
  CHECK(lab.session.Leases().empty());
}

}  // namespace
}  // namespace barlease::testing
