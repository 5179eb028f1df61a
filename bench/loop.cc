// `barlease-bench loop`: the control loop's latency, for each place of its channels.

#include <algorithm>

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
  if (!bed.on_gpu() || BARLEASE_HAVE_CUDA == 0) return {cpu};
  return {{"bar1-host", true, false, true},
          {"dmap", true, true, true},
          {"hpin", false, false, true},
          cpu};
}

Json Loop(const Options& options) {
  const Bed bed(options);
  const std::vector<Scheme> schemes = SchemesOf(bed);
  for (const std::string& name : options.schemes) {
    if (std::none_of(schemes.begin(), schemes.end(), [&](auto& s) { return s.name == name; })) {
      throw std::runtime_error("the scheme " + name + " needs a GPU, and a build with nvcc");
    }
  }
  Json report = bed.Describe();
  for (const Scheme& scheme : schemes) {
    if (!Options::Chosen(options.schemes, scheme.name)) continue;
    Json& results = report["loops"][scheme.name];
    if (Options::Chosen(options.formats, "tagged"))
      results["tagged"] = Measure<Format::kTagged>(bed, options, scheme);
    if (Options::Chosen(options.formats, "trailer"))
      results["trailer"] = Measure<Format::kTrailer>(bed, options, scheme);
  }
  return report;
}

}  // namespace barlease::bench
