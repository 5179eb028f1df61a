// `barlease-bench plasma`: a model of a rotating mode, fed back through real windows.

#include <numbers>

#include "bench/papers/loop_driver.h"
#include "bench/papers/plasma_model.h"

namespace barlease::bench {
namespace {

// A GPU rounds its sines and sums in another way.
bool Agree(const tokamak::Currents& a, const tokamak::Currents& b) {
  return std::ranges::equal(a.coil, b.coil, [](int x, int y) { return std::abs(x - y) <= 2; });
}

// The last two swings of the frequency are enough to draw.
Json DelayShot(const std::vector<Moment>& moments) {
  Json shot = {{"recovered_delay_us", Rounded(RecoverDelaySeconds(moments) * 1e6)}};
  const size_t first = moments.size() - std::min<size_t>(moments.size(), 600);
  for (size_t i = first; i < moments.size(); i += 4) {
    shot["time_ms"].push_back(Rounded((moments[i].seconds - moments[first].seconds) * 1e3));
    shot["frequency_khz"].push_back(Rounded(moments[i].hertz / 1e3));
    shot["lag_degrees"].push_back(Rounded(moments[i].lag_radians * 180 / std::numbers::pi));
  }
  return shot;
}

}  // namespace

Json Plasma(const Options& options) {
  const Testbed testbed(options);
  const Processor processor(testbed);
  Json report = processor.Report({{"plant", "a model"}});
  // One swing of the frequency takes 300 frames.
  const size_t frames = std::max<uint64_t>(options.CountOr(12'000, 300), 300);
  const int step_degrees = options.quick ? 90 : 15;

  LoopDriver loop(processor, {.frame_bytes = sizeof(Sensing)}, [&](void* sensing, void* currents) {
    processor->StartFeedback(sensing, currents);
  });
  const Pinned pinned(options.cpu);
  CpuFeedback reference;
  Latencies latencies;
  uint64_t wrong = 0;
  PlasmaModel model([&](const Sensing& sensing, tokamak::Currents& currents) {
    const Duration took = loop.Trip(&sensing, &currents);
    latencies.Add(took);
    wrong += Agree(currents, reference.Answer(sensing)) ? 0 : 1;
    return took;
  });

  // The first shot is the warm-up.
  model.Shoot({.frames = frames});
  latencies = Latencies();
  const std::vector<Moment> plain = model.Shoot({.frames = frames});
  report["timed"] = ToJson(latencies);
  report["plain"] = DelayShot(plain);
  report["with_lead"] =
      DelayShot(model.Shoot({.frames = frames, .lead_seconds = RecoverDelaySeconds(plain)}));

  Json& feedback = report["feedback"];
  feedback["amplitude_without"] = Rounded(MedianAmplitude(plain));
  std::vector<double> amplitudes;
  for (int degrees = 0; degrees < 360; degrees += step_degrees) {
    amplitudes.push_back(Rounded(MedianAmplitude(model.Shoot(
        {.frames = frames, .feedback = true, .phase_degrees = static_cast<double>(degrees)}))));
    feedback["phase_degrees"].push_back(degrees);
  }
  feedback["amplitude"] = amplitudes;
  feedback["best_phase_degrees"] = Rounded(BestPhaseDegrees(amplitudes));
  report["wrong"] = wrong;
  return report;
}

}  // namespace barlease::bench
