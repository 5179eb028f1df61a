// A driver's two sides of a loop, for frames of floats.

#pragma once

#include "barlease/loop.h"
#include "tests/support/harness.h"

namespace barlease::testing {

class LoopRig {
 public:
  LoopRig(const Session& session, uint64_t values)
      : writer(session, "adc", {.element_type = "float32", .shape = {values}}), session_(session) {}

  // Call it once a loop has created "dac".
  void Listen() { reader.emplace(session_, "dac", StreamReaderOptions{ReaderPolicy::kLossless}); }

  template <class Value = float>
  std::vector<Value> Ask(const std::vector<float>& frame) {
    std::vector<Value> answer(reader.value().info().frame_bytes / sizeof(Value));
    REQUIRE(writer.Write(std::as_bytes(std::span(frame)), 0s) == StreamStatus::kOk);
    REQUIRE(Read(std::as_writable_bytes(std::span(answer))) == StreamStatus::kOk);
    return answer;
  }
  StreamStatus Read(std::span<std::byte> answer = {}) {
    FrameInfo frame;
    return reader.value().Read(answer, frame, 30s);
  }

  StreamWriter writer;
  std::optional<StreamReader> reader;

 private:
  const Session& session_;
};

// It runs on the lab's default device, and so in the fused way or on the CPU.
inline void CheckDenseLoop(const Lab& lab, LoopWay way) {
  LoopRig rig(lab.session, 2);
  std::vector<float> first = {1, 2, -1, 0, 0, 0.5};
  const std::vector<float> bias = {0, 1, -1};
  const std::vector<float> second = {1, 1, 1, 1000, 0, 0, -1, 0, 0};
  const DenseModel model{.layers = {{2, 3, first, bias, Activation::kRelu}, {3, 3, second}},
                         .half = GENERATE(false, true),
                         .output_type = "int16",
                         .scaling = {.input_scale = 2, .output_scale = 10, .lowest = -50.7F}};
  Loop loop(lab.session, model, "adc", "dac");
  rig.Listen();
  CHECK(loop.way() == way);
  CHECK(rig.Ask<int16_t>({1, 3}) == std::vector<int16_t>{160, 32767, -50});
  first[1] = 0;
  CHECK(rig.Ask<int16_t>({1, 3})[0] == 160);
  loop.Update(model);
  CHECK(rig.Ask<int16_t>({1, 3}) == std::vector<int16_t>{40, 20000, -20});
  CHECK_THAT(Outcome([&] { loop.Update(DenseModel{{{2, 3, first}}}); }), Says("other sizes"));
  CHECK_THAT(Outcome([&] { loop.Update(GraphModel{}); }), Says("give dense layers"));
  rig.writer.Close();
  CHECK(loop.Wait(30s) == StreamStatus::kClosed);
  CHECK(rig.Read() == StreamStatus::kClosed);
  CHECK(std::pair(loop.answered(), loop.missed()) == std::pair<uint64_t, uint64_t>(3, 0));
  CHECK(lab.session.Meters().at(0).frames_written == 3);
  CHECK_THAT(Outcome([&] { loop.Update(model); }), Says("has ended"));
}

inline void CheckEndsOfLoop(const Lab& lab) {
  std::optional<LoopRig> rig(std::in_place, lab.session, 1);
  const std::vector<float> gain = {2};
  std::optional<Loop> loop(std::in_place, lab.session, DenseModel{{{1, 1, gain}}}, "adc", "dac");
  rig->Listen();
  CHECK(rig->Ask({4}) == std::vector<float>{8});
  StreamStatus seen = StreamStatus::kWriterLost;
  SECTION("it is closed") {
    loop->Close();
    CHECK(loop->Wait(0s) == StreamStatus::kClosed);
    seen = StreamStatus::kClosed;
  }
  SECTION("its input ends while its output is full") {
    const uint32_t slots = rig->reader->info().description.slots;
    for (uint32_t frames = 1; frames <= slots + 5; ++frames) {
      REQUIRE(rig->writer.Write(std::as_bytes(std::span(gain)), 0s) == StreamStatus::kOk);
      REQUIRE(Eventually([&] { return loop->answered() > std::min(frames, slots); }));
    }
    rig->writer.Close();
    CHECK(loop->Wait(30s) == StreamStatus::kClosed);
    CHECK(loop->missed() == 5);
    seen = StreamStatus::kTooLong;
  }
  SECTION("it is destroyed") { loop.reset(); }
  SECTION("its input's writer dies") { const StreamWriter dying = std::move(rig->writer); }
  SECTION("a lease is revoked") {
    const std::string stream = GENERATE("adc", "dac");
    for (const LeaseInfo& lease : lab.session.Leases(stream)) {
      if (lease.id != rig->writer.lease().info().id && lease.id != rig->reader->lease().info().id)
        lab.session.Revoke(lease.id, 30s);
    }
    CHECK_THAT(Outcome([&] { loop->Wait(30s); }), Says("LEASE_LOST"));
  }
  CHECK(rig->Read() == seen);
}

}  // namespace barlease::testing
