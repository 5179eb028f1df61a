// `barlease-bench model`: models in a loop. python_models.py runs the loops and the baselines, and
// starts the driver below for each round.

#include <fstream>
#include <iostream>

#include "barlease/stream.h"
#include "bench/control_loop.h"
#include "bench/embedded.h"

namespace barlease::bench {
namespace {

template <class Value>
std::vector<Value> ValuesInFile(const std::string& path) {
  std::vector<Value> values(std::filesystem::file_size(path) / sizeof(Value));
  std::ifstream(path).read(reinterpret_cast<char*>(values.data()),
                           static_cast<std::streamsize>(values.size() * sizeof(Value)));
  return values;
}

// The right answers of one model, as float32. Frame n has the row n, and the rows repeat.
class RightAnswers {
 public:
  RightAnswers(const std::string& path, float slack, const StreamInfo& output)
      : values_(ValuesInFile<float>(path)),
        slack_(slack),
        half_(output.description.element_type == "float16"),
        count_(output.frame_bytes / (half_ ? 2 : 4)) {}

  bool Has(uint64_t frame, const std::byte* answer) const {
    const float* row = &values_[frame % (values_.size() / count_) * count_];
    for (size_t i = 0; i < count_; ++i) {
      const float value = half_ ? static_cast<float>(reinterpret_cast<const _Float16*>(answer)[i])
                                : reinterpret_cast<const float*>(answer)[i];
      if (!(std::abs(value - row[i]) <= slack_)) return false;
    }
    return true;
  }

 private:
  std::vector<float> values_;
  float slack_;
  bool half_;
  size_t count_;
};

// Each start has new buffers and a new controller.
Json HandWrittenStarts(const Testbed& testbed, const Options& options) {
  const uint64_t frames = options.CountOr(30'000, 400);
  std::array<LoopSeries, 2> series;
  for (uint64_t start = 0; start < 3 * options.rounds; ++start) {
    for (const bool placed : {true, false}) {
      // The controller then measures from the driver's core. Its thread sleeps afterwards.
      const Pinned pinned(options.cpu);
      series.at(placed ? 0 : 1)
          .RunRound(ControlLoop<Format::kTagged>(testbed, SchemesOf(testbed).front(), placed),
                    frames, options.cpu);
    }
  }
  Json results = {{"placed", series[0].Summarize()}, {"anywhere", series[1].Summarize()}};
  for (Json& result : results) {
    const std::vector<double> starts = result["p50_us_by_round"];
    result["median_start_us"] = Median(starts);
    result["slowest_over_fastest"] = Ratio(std::ranges::max(starts), std::ranges::min(starts));
  }
  return results;
}

Json PartsInPython(const Testbed& testbed, const std::vector<std::string>& parts) {
  const Options& options = testbed.options();
  Json settings = {{"program", SiblingProgram("barlease-bench")},
                   {"device", testbed.device().name},
                   {"cpu", options.cpu},
                   {"rounds", options.rounds},
                   {"count", options.CountOr(3000, 50)},
                   {"quick", options.quick},
                   {"parts", Json::array()}};
  for (const std::string& part : parts) {
    if (options.Runs(part)) settings["parts"].push_back(part);
  }
  if (settings["parts"].empty()) return Json::object();
  return testbed.RunPython(kPythonModelsSource, {settings.dump()});
}

}  // namespace

Json Models(const Options& options) {
  Json report;
  DeviceInfo device;
  {
    const Testbed testbed(options);
    device = testbed.device();
    report = testbed.Report(PartsInPython(testbed, {"ways", "sizes", "updates", "other_work"}));
    if (!testbed.runs_kernels()) report["not_run"]["gpu"] = testbed.WhyNoKernels() + kStandIn;
    if (options.Runs("placement") && testbed.runs_kernels())
      report["placement"] = HandWrittenStarts(testbed, options);
  }
  if (!options.Runs("tenants")) return report;
  const bool mps = device.kind == DeviceKind::kCuda;
  Testbed shared(options, {.config = (mps ? MpsConfig(device) : "") + TwoTenants()});
  if (mps) shared.StartMps();
  report.update(PartsInPython(shared, {"tenants"}));
  return report;
}

// Its first line of input is the job. It then says that it is ready, and begins at a second line.
void Drive(const Options& options) {
  std::string line;
  std::getline(std::cin, line);
  const Json job = Json::parse(line);
  const Session session({.tenant = job["tenant"]});
  StreamWriter writer(session, job["input"]);
  StreamReader reader(
      session, job["output"],
      {.policy = ReaderPolicy::kLatest, .spin = job["spins"] ? tokamak::kPatience : Duration{}});
  const auto frames = ValuesInFile<std::byte>(job["frames"]);
  std::vector<RightAnswers> models;
  for (const Json& path : job["answers"]) models.emplace_back(path, job["slack"], reader.info());
  std::cout << "ready" << std::endl;
  std::getline(std::cin, line);

  const Pinned pinned(options.cpu);
  const uint64_t bytes = writer.info().frame_bytes;
  const uint64_t warm_up = job["warm_up"];
  const Duration gap(job["gap_ns"].get<int64_t>());
  std::vector<std::byte> answer(reader.info().frame_bytes);
  Latencies latencies(options.count);
  uint64_t wrong = 0;
  uint64_t changes = 0;
  auto last_model = models.begin();
  for (uint64_t i = 0; i < warm_up + options.count; ++i) {
    const auto frame = std::span(frames).subspan(i % (frames.size() / bytes) * bytes, bytes);
    for (const auto until = std::chrono::steady_clock::now() + gap;
         std::chrono::steady_clock::now() < until;) {
    }
    FrameInfo info;
    const Duration took = Time([&] {
      if (writer.Write(frame, {}) != StreamStatus::kOk ||
          reader.Read(answer, info, tokamak::kPatience) != StreamStatus::kOk)
        throw std::runtime_error("the loop does not answer");
    });
    if (i >= warm_up) latencies.Add(took);
    const auto model = std::ranges::find_if(
        models, [&](const RightAnswers& right) { return right.Has(i, answer.data()); });
    wrong += model == models.end() ? 1 : 0;
    changes += std::exchange(last_model, model) != model ? 1 : 0;
  }
  Json result = ToJson(latencies);
  result.update({{"wrong", wrong}, {"frames", writer.written()}, {"changes", changes}});
  writer.Close();
  std::cout << result.dump() << std::endl;
}

}  // namespace barlease::bench
