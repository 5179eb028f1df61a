// `barlease-bench loop`: the control loop's latency, for each place of its channels.

#include <absl/strings/str_cat.h>

#include <map>

#include "bench/control_loop.h"
#include "bench/papers/bare_loop.h"
#include "bench/papers/processor.h"

namespace barlease::bench {
namespace {

// Drives the baseline's controller.
template <Format kFormat>
class BareDriver final : public ShotDriver {
 public:
  BareDriver(const Processor& processor, uint64_t frames) : processor_(processor) {
    processor->StartBareLoop(gains_.JobOn(samples_.ForKernels(), currents_.ForKernels()), kFormat,
                             kWarmUpFrames + frames);
    for (uint64_t i = 0; i < kWarmUpFrames; ++i) Step();
  }

  void Finish() override { processor_->Wait(); }

 private:
  Duration Trip(const tokamak::Samples& samples, tokamak::Currents& currents) override {
    return Time([&] {
      bare::Send<kFormat>(samples, frames(), samples_.ForCpu<uint64_t>());
      if (bare::Receive<kFormat>(currents, frames(), currents_.ForCpu<uint64_t>())) return;
      // The controller gives up too, and must have ended before its memory goes.
      Finish();
      throw std::runtime_error("the baseline's controller does not answer");
    });
  }

  const Processor& processor_;
  const GainMatrix gains_{processor_, kGainShapes.front()};
  const Region samples_{processor_, tokamak::kChannelPage, /*own=*/true};
  const Region currents_{processor_, tokamak::kChannelPage, /*own=*/false};
};

// Each round has new buffers and a new controller. Where their pages and its kernel land moves the
// median by a tenth, so one round is no measure.
Json Formats(const Testbed& testbed, const Options& options, const Scheme& scheme) {
  // Only the fastest scheme takes turns with the baseline, which runs on this processor.
  std::optional<Processor> processor;
  if (scheme.name == SchemesOf(testbed).front().name) processor.emplace(testbed);
  const uint64_t frames = options.CountOr(200'000, 400);
  std::map<std::string, LoopSeries> ours;
  std::map<std::string, LoopSeries> bare;
  const auto run = [&]<Format kFormat>(std::integral_constant<Format, kFormat>) {
    const std::string name = kFormatName<kFormat>;
    if (!Chosen(options.formats, name)) return;
    ours[name].RunRound(ControlLoop<kFormat>(testbed, scheme), frames, options.cpu);
    if (processor)
      bare[name].RunRound(BareDriver<kFormat>(*processor, frames), frames, options.cpu);
  };
  for (uint64_t round = 0; round < options.rounds; ++round) {
    run(std::integral_constant<Format, Format::kTagged>());
    run(std::integral_constant<Format, Format::kTrailer>());
  }
  Json results;
  for (auto& [name, series] : ours) {
    Json& result = results[name] = series.Summarize();
    if (!processor) continue;
    result["bare"] = bare[name].Summarize();
    result["p50_over_bare"] = Ratio(result["p50_us"], result["bare"]["p50_us"]);
  }
  return results;
}

}  // namespace

std::vector<Scheme> SchemesOf(const Testbed& testbed) {
  const Scheme cpu{.name = "cpu"};
  if (!testbed.runs_kernels()) return {cpu};
  return {{"bar1-host", true, false, true},
          {"dmap", true, true, true},
          {"hpin", false, false, true},
          cpu};
}

Json Loop(const Options& options) {
  const Testbed testbed(options);
  Json report = testbed.Report();
  if (const std::string why = testbed.WhyNoKernels(); !why.empty()) {
    report["not_run"]["gpu"] = why + kStandIn;
    for (const std::string& name : options.schemes) {
      if (name != "cpu" && name != "h+d")
        throw std::runtime_error(absl::StrCat("the scheme ", name, " cannot run: ", why));
    }
  }
  for (const Scheme& scheme : SchemesOf(testbed)) {
    if (options.Runs("formats") && Chosen(options.schemes, scheme.name))
      report["loops"][scheme.name] = Formats(testbed, options, scheme);
  }
  if (options.Runs("sizes")) report["sizes"] = GainSizes(testbed, options);
  return report;
}

}  // namespace barlease::bench
