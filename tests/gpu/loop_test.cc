#include "barlease/meter.h"
#include "barlease/placement.h"
#include "tests/gpu/gpu_lab.h"
#include "tests/gpu/loop_kernel.h"
#include "tests/support/loop_rig.h"

namespace barlease::testing {
namespace {

TEST_CASE("a loop of dense layers takes the fused way") {
  CheckDenseLoop(GpuLab(), LoopWay::kFused);
}

TEST_CASE("a loop on the GPU tells its readers how it has ended") { CheckEndsOfLoop(GpuLab()); }

#if BARLEASE_HAVE_CUDA

TEST_CASE(
    "a loop's graph keeps its state through the check, through pauses and through an update") {
  const bool in_place = GENERATE(false, true);
  const GpuLab lab;
  LoopRig rig(lab.session, 1);
  SetIntegratorsState(100);
  GraphModel model = IntegratorGraph(1, in_place);
  Loop loop(lab.session, model, "adc", "dac");
  rig.Listen();
  CHECK(loop.way() == LoopWay::kGraph);
  CHECK(rig.Ask({1})[0] == 101);
  CHECK(loop.Wait(100ms) == StreamStatus::kTimedOut);
  CHECK(rig.Ask({2})[0] == 103);
  loop.Update(IntegratorGraph(10, in_place));
  CHECK(rig.Ask({3})[0] == 133);
  model.state.clear();
  CHECK_THAT(Outcome([&] { loop.Update(model); }), Says("state have other types or sizes"));
  loop.Close();
  rig.writer.Close();
  SetIntegratorsState(0);
  if (in_place)
    CHECK_THAT(Outcome([&] { Loop(lab.session, model, "adc", "dac"); }), Says("list all"));
  model.input_bytes = 8;
  CHECK_THAT(Outcome([&] { Loop(lab.session, model, "adc", "dac"); }), Says("takes 8 bytes"));
}

TEST_CASE("a placed kernel runs once, where it was placed, and records into a loop's meter") {
  const GpuLab lab;
  const auto room = [&](const std::string& name, const std::string& device) {
    lab.session.CreateBuffer(name, 16 * kPage, {.device = device});
    return lab.session.Acquire(
        {.buffer = name, .access = Access::kWrite, .views = {View::kCpu, View::kGpu}});
  };
  const Lease input = room("in", lab.Gpu().name);
  const Lease output = room("out", "host");
  const Placement found = FindPlacement({input.window(), input.gpu_view(), 320},
                                        {output.window(), output.gpu_view(), 192});
  CHECK((found.input_offset < 16 * kPage && found.output_offset < 16 * kPage));
  CHECK(found.round_trip > 0s);
  for (const Lease* lease : {&input, &output})
    CHECK((CopyOut(lease->gpu_view()) == std::vector<uint8_t>(16 * kPage)));
  CHECK_THAT(Outcome([&] { PlaceNear(input.gpu_view(), 16 * kPage, 64); }), Says("do not fit"));

  Meter meter(lab.session, "own", /*deadline=*/2us);
  for (const GpuPlacement& placement : {found.gpu, PlaceNear(input.gpu_view(), 0, 320)}) {
    CHECK(placement.blocks > 1);
    CHECK(placement.Has(RunPlacedAndMetered(placement, meter.OnGpu(input.gpu_view().ordinal))));
  }
  const MeterInfo counts = lab.session.Meters().at(0);
  CHECK((counts.frames_written == 2 && counts.missed_deadlines == 2 && counts.latency_sum >= 6us));
}

#endif

}  // namespace
}  // namespace barlease::testing
