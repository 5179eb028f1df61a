// `barlease-bench loop`: the control loop's latency, for each place of its channels.

#include <absl/strings/str_cat.h>

#include "bench/control_loop.h"
#include "bench/papers/bare_loop.h"
#include "bench/papers/processor.h"

namespace barlease::bench {
namespace {

// The baseline's driver, which times and checks its frames as ControlLoop does.
template <Format kFormat>
class BareDriver {
 public:
  BareDriver(const Processor& processor, uint64_t frames) : processor_(processor) {
    const std::vector<int8_t> gains = GainsOf(kGainShapes.front());
    gains_.window().Write(0, gains.data(), gains.size());
    gains_.window().Flush();
    processor->StartBareLoop(
        {kGainShapes.front(), gains_.As<int8_t>(), samples_.As(), currents_.As()}, kFormat,
        kWarmUpFrames + frames);
    for (uint64_t i = 0; i < kWarmUpFrames; ++i) Step();
  }

  Duration Step() {
    const tokamak::Samples& samples = shot_.samples(++frames_);
    tokamak::Currents currents;
    const Duration took = Time([&] {
      bare::Send<kFormat>(samples, frames_, reinterpret_cast<uint64_t*>(samples_.window().data()));
      if (bare::Receive<kFormat>(currents, frames_,
                                 reinterpret_cast<uint64_t*>(currents_.window().data())))
        return;
      // The controller gives up too, and must have ended before its memory goes.
      Finish();
      throw std::runtime_error("the baseline's controller does not answer");
    });
    if (currents != shot_.currents(frames_)) ++wrong_;
    return took;
  }

  void Finish() { processor_->Wait(); }
  uint64_t wrong() const { return wrong_; }

 private:
  const Processor& processor_;
  const tokamak::Shot shot_;
  const Region gains_{processor_, tokamak::kSensors* tokamak::kCoils, /*own=*/true};
  const Region samples_{processor_, tokamak::kChannelPage, /*own=*/true};
  const Region currents_{processor_, tokamak::kChannelPage, /*own=*/false};
  uint64_t frames_ = 0;
  uint64_t wrong_ = 0;
};

// One kind of loop, over all rounds.
class Series {
 public:
  template <class Driver>
  void RunRound(Driver&& loop, uint64_t frames, int cpu) {
    Latencies latencies = TimeFrames(loop, frames, cpu);
    loop.Finish();
    medians_.push_back(Rounded(latencies.Summarize().p50));
    all_.Add(latencies);
    wrong_ += loop.wrong();
  }

  bool empty() const { return medians_.empty(); }
  Json Summarize() {
    Json result = ToJson(all_.Summarize());
    result["p50_us_by_round"] = medians_;
    result["wrong"] = wrong_;
    return result;
  }

 private:
  Latencies all_;
  std::vector<double> medians_;
  uint64_t wrong_ = 0;
};

// One format of one scheme. Given a processor, it takes turns with the baseline.
template <Format kFormat>
class Comparison {
 public:
  // Each round has new buffers and a new controller. Where their pages and its kernel land moves
  // the median by a tenth, so one round is no measure.
  void RunRound(const Bed& bed, const Options& options, const Scheme& scheme,
                const std::optional<Processor>& processor) {
    if (!Options::Chosen(options.formats, kFormatName<kFormat>)) return;
    const uint64_t frames = options.CountOr(200'000, 400);
    ours_.RunRound(ControlLoop<kFormat>(bed, scheme), frames, options.cpu);
    if (processor) bare_.RunRound(BareDriver<kFormat>(*processor, frames), frames, options.cpu);
  }

  void AddTo(Json& results) {
    if (ours_.empty()) return;
    Json& result = results[kFormatName<kFormat>] = ours_.Summarize();
    if (bare_.empty()) return;
    result["bare"] = bare_.Summarize();
    result["p50_over_bare"] = Ratio(result["p50_us"], result["bare"]["p50_us"]);
  }

 private:
  Series ours_;
  Series bare_;
};

Json Formats(const Bed& bed, const Options& options, const Scheme& scheme) {
  // Only the fastest scheme has a baseline.
  std::optional<Processor> processor;
  if (scheme.name == SchemesOf(bed).front().name) processor.emplace(bed);
  Comparison<Format::kTagged> tagged;
  Comparison<Format::kTrailer> trailer;
  for (uint64_t round = 0; round < options.rounds; ++round) {
    tagged.RunRound(bed, options, scheme, processor);
    trailer.RunRound(bed, options, scheme, processor);
  }
  Json results;
  tagged.AddTo(results);
  trailer.AddTo(results);
  return results;
}

}  // namespace

std::vector<Scheme> SchemesOf(const Bed& bed) {
  const Scheme cpu{.name = "cpu"};
  if (!bed.WhyNoKernels().empty()) return {cpu};
  return {{"bar1-host", true, false, true},
          {"dmap", true, true, true},
          {"hpin", false, false, true},
          cpu};
}

Json Loop(const Options& options) {
  const Bed bed(options);
  Json report = bed.Describe();
  if (const std::string why = bed.WhyNoKernels(); !why.empty()) {
    report["not_run"]["gpu"] = why + kStandIn;
    for (const std::string& name : options.schemes) {
      if (name != "cpu" && name != "h+d")
        throw std::runtime_error(absl::StrCat("the scheme ", name, " cannot run: ", why));
    }
  }
  for (const Scheme& scheme : SchemesOf(bed)) {
    if (Options::Chosen(options.parts, "formats") && Options::Chosen(options.schemes, scheme.name))
      report["loops"][scheme.name] = Formats(bed, options, scheme);
  }
  if (Options::Chosen(options.parts, "sizes")) report["sizes"] = GainSizes(bed, options);
  return report;
}

}  // namespace barlease::bench
