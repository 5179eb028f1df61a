// Loops in C++, on the CPU. tests/gpu/loop_test.cc has them on a GPU.

#include "barlease/kernel_meter.h"
#include "tests/support/loop_rig.h"

namespace barlease::testing {
namespace {

TEST_CASE("dense layers answer on the CPU if both streams are on host") {
  CheckDenseLoop(Lab(), LoopWay::kCpu);
}

TEST_CASE("a loop on the CPU tells its readers how it has ended") { CheckEndsOfLoop(Lab()); }

TEST_CASE("a model that does not fit is named, and leaves no stream behind") {
  const Lab lab;
  const LoopRig rig(lab.session, 2);
  const std::vector<float> four = {1, 2, 3, 1e6};
  const auto refusal = [&](const DenseModel& model) {
    return Outcome([&] { Loop(lab.session, model, "adc", "dac"); });
  };
  CHECK_THAT(refusal({}), Says("no layers"));
  CHECK_THAT(refusal({{{4, 1, four}}}), Says("takes 4 values, and the input's frames have 2"));
  CHECK_THAT(refusal({{{2, 2, four}, {1, 4, four}}}), Says("the layer before gives 2"));
  CHECK_THAT(refusal({{{2, 3, four}}}), Says("has 4 weights and 0 biases; give 3 rows"));
  CHECK_THAT(refusal({{{2, 2, four, four}}}), Says("4 biases"));
  CHECK_THAT(refusal({.layers = {{2, 2, four}}, .half = true}), Says("infinity as float16"));
  CHECK_THAT(refusal({.layers = {{2, 2, four}}, .output_type = "int64"}), Says("frames of int64"));
  CHECK_THAT(refusal({.layers = {{2, 2, four}}, .scaling = {.lowest = 1, .highest = 0}}),
             Says("lower limit"));
  CHECK_THAT(Outcome([&] { Loop(lab.session, DenseModel{{{2, 2, four}}}, "adc", "adc"); }),
             Says("is the input"));
  CHECK(lab.session.Streams().size() == 1);
  CHECK(lab.session.Leases().size() == 1);
}

TEST_CASE("a kernel's meter goes on from the counts in its page") {
  std::array<uint64_t, kMeterWords> page{};
  page[kMeterRead] = 5;
  KernelMeter meter{};
  meter.Open({page.data(), /*deadline_ns=*/2000});
  meter.CountRead();
  meter.CountDropped(3);
  for (const uint64_t latency : {2000, 2001}) meter.RecordLatency(latency);
  CHECK(std::vector(page.begin(), page.begin() + 5) == std::vector<uint64_t>{0, 6, 3, 1, 4001});
  CHECK(std::pair(page[kMeterFirstBucket + 4], page[kMeterFirstBucket + 5]) ==
        std::pair<uint64_t, uint64_t>(1, 1));
}

}  // namespace
}  // namespace barlease::testing
