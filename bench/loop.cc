// `barlease-bench loop`: the control loop's latency, for each place of its channels.

#include <absl/strings/str_cat.h>

#include "bench/control_loop.h"

namespace barlease::bench {
namespace {

// A scheme and a format, over all rounds.
class Series {
 public:
  // Each round has new buffers and a new controller. Where their pages and its kernel land moves
  // the median by a tenth, so one round is no measure.
  template <Format kFormat>
  void RunRound(const Bed& bed, const Options& options, const Scheme& scheme) {
    const uint64_t frames = options.CountOr(200'000, 400);
    Latencies latencies(frames);
    ControlLoop<kFormat> loop(bed, scheme);
    {
      const Pinned pinned(options.cpu);
      for (uint64_t i = 0; i < frames; ++i) latencies.Add(loop.Step());
    }
    loop.Finish();
    medians_.push_back(ToJson(latencies.Summarize())["p50_us"]);
    all_.Add(latencies);
    wrong_ += loop.wrong();
  }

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

Json Formats(const Bed& bed, const Options& options, const Scheme& scheme) {
  const bool run_tagged = Options::Chosen(options.formats, "tagged");
  const bool run_trailer = Options::Chosen(options.formats, "trailer");
  Series tagged;
  Series trailer;
  for (uint64_t round = 0; round < options.rounds; ++round) {
    if (run_tagged) tagged.RunRound<Format::kTagged>(bed, options, scheme);
    if (run_trailer) trailer.RunRound<Format::kTrailer>(bed, options, scheme);
  }
  Json results;
  if (run_tagged) results["tagged"] = tagged.Summarize();
  if (run_trailer) results["trailer"] = trailer.Summarize();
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
