// `barlease-bench loop`: the control loop's latency, for each place of its channels.

#include <absl/strings/str_cat.h>

#include "bench/control_loop.h"

namespace barlease::bench {
namespace {

template <Format kFormat>
Json Measure(const Bed& bed, const Options& options, const Scheme& scheme) {
  const uint64_t frames = options.CountOr(1'000'000, 2000);
  Latencies latencies(frames);
  ControlLoop<kFormat> loop(bed, scheme);
  {
    const Pinned pinned(options.cpu);
    for (uint64_t i = 0; i < frames; ++i) latencies.Add(loop.Step());
  }
  loop.Finish();
  Json result = ToJson(latencies.Summarize());
  result["wrong"] = loop.wrong();
  return result;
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
    if (!Options::Chosen(options.parts, "formats") ||
        !Options::Chosen(options.schemes, scheme.name))
      continue;
    Json& results = report["loops"][scheme.name];
    if (Options::Chosen(options.formats, "tagged"))
      results["tagged"] = Measure<Format::kTagged>(bed, options, scheme);
    if (Options::Chosen(options.formats, "trailer"))
      results["trailer"] = Measure<Format::kTrailer>(bed, options, scheme);
  }
  if (Options::Chosen(options.parts, "sizes")) report["sizes"] = GainSizes(bed, options);
  return report;
}

}  // namespace barlease::bench
