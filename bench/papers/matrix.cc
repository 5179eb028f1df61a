// `barlease-bench matrix` and `throughput`: Kato's figures 11 to 16.

#include <absl/strings/str_cat.h>

#include <iostream>
#include <map>

#include "bench/papers/matrix_rig.h"

namespace barlease::bench {
namespace {

uint32_t LargestSide(const Options& options) { return options.quick ? 64 : 2048; }

std::vector<uint32_t> Sides(const Options& options) {
  std::vector<uint32_t> sides;
  for (uint32_t n = 4; n <= LargestSide(options); n *= 2) sides.push_back(n);
  return sides;
}

class MatrixSweep {
 public:
  MatrixSweep(const Processor& processor, const Options& options) : options_(options) {
    for (const MatrixScheme& scheme : kMatrixSchemes)
      rigs_[scheme.name] = std::make_unique<MatrixRig>(processor, scheme, LargestSide(options));
  }

  // Calls `run` with each scheme's name and rig, many times, in rounds in which they take turns.
  template <class Run>
  void AtSize(bool multiply, uint32_t n, Run run) {
    const std::array problems = {MatrixProblem(multiply, n, 1), MatrixProblem(multiply, n, 2)};
    const Pinned pinned(options_.cpu);
    for (uint64_t round = 0; round < options_.rounds; ++round) {
      for (const auto& [name, rig] : rigs_) {
        rig->Run(problems[0]);
        // An odd number, so that the next round's first follows the other problem.
        const Deadline deadline(std::chrono::milliseconds(20));
        for (uint64_t i = 0; i % 2 == 0 || (i < options_.CountOr(501, 3) && !deadline.Passed());
             ++i)
          run(name, *rig, problems.at((i + 1) % 2));
      }
    }
  }

  uint64_t wrong() const {
    uint64_t wrong = 0;
    for (const auto& [name, rig] : rigs_) wrong += rig->wrong();
    return wrong;
  }

 private:
  const Options& options_;
  std::map<std::string, std::unique_ptr<MatrixRig>> rigs_;
};

Json Totals(MatrixSweep& sweep, const Options& options, bool multiply) {
  Json totals;
  for (const uint32_t n : Sides(options)) {
    std::map<std::string, std::vector<double>> times;
    sweep.AtSize(multiply, n, [&](const std::string& name, MatrixRig& rig, const auto& problem) {
      times[name].push_back(Microseconds(rig.Run(problem)));
    });
    for (const MatrixScheme& scheme : kMatrixSchemes)
      totals[scheme.name].push_back(Rounded(Median(times[scheme.name])));
  }
  return totals;
}

// Of the best zero-copy scheme's time to that of H+D, at the size where it is highest.
double WorstRatioToStaged(const Json& totals) {
  double worst = 0;
  for (size_t i = 0; i < totals["h+d"].size(); ++i) {
    double best = std::numeric_limits<double>::infinity();
    for (const auto& [name, times] : totals.items()) {
      if (name != "h+d") best = std::min(best, times[i].get<double>());
    }
    worst = std::max(worst, best / totals["h+d"][i].get<double>());
  }
  return Rounded(worst);
}

// Medians over fresh processes, as only those pay for Init and Close.
Json PhasesOf(const Bed& bed, const Options& options, const char* operation, uint64_t& wrong) {
  std::map<std::string, std::vector<Json>> runs;
  for (uint64_t round = 0; round < std::min<uint64_t>(options.rounds, 3); ++round) {
    for (const MatrixScheme& scheme : kMatrixSchemes) {
      ChildProcess child(Helper("phases", bed,
                                {"--part", operation, "--scheme", scheme.name, "--count",
                                 absl::StrCat(LargestSide(options))},
                                options.cpu));
      const std::string output = child.ReadToEnd();
      if (child.Wait() != 0) throw std::runtime_error("a run of the eight phases failed");
      const Json run = Json::parse(output);
      wrong += run["wrong"].get<uint64_t>();
      runs[scheme.name].push_back(run["us"]);
    }
  }
  Json phases;
  for (const MatrixScheme& scheme : kMatrixSchemes) {
    for (const auto& [phase, first] : runs[scheme.name].front().items())
      phases[scheme.name][phase] = MedianOf(runs[scheme.name], phase);
  }
  return phases;
}

// Init and Close are the same for every scheme, and long enough to hide the rest.
Json SumsOf(const Json& phases) {
  Json sums;
  for (const auto& [scheme, times] : phases.items()) {
    double sum = 0;
    for (const Json& time : times) sum += time.get<double>();
    sums["all"][scheme] = Rounded(sum);
    sums["without_init_and_close"][scheme] =
        Rounded(sum - times["init"].get<double>() - times["close"].get<double>());
  }
  return sums;
}

}  // namespace

int MatrixPhasesOnce(const Options& options) {
  const auto* scheme =
      std::ranges::find(kMatrixSchemes, options.schemes.at(0), &MatrixScheme::name);
  if (scheme == kMatrixSchemes.end()) throw std::invalid_argument("there is no such scheme");
  const MatrixProblem problem(options.parts.at(0) == "multiply",
                              static_cast<uint32_t>(options.count), 1);
  const Bed bed(options);
  std::optional<Processor> processor;
  std::optional<MatrixRig> rig;
  Json times;
  const auto record = [&](const char* phase, Duration time) { times[phase] = Microseconds(time); };
  record("init", Time([&] { processor.emplace(bed); }));
  const Pinned pinned(options.cpu);
  record("mem_alloc", Time([&] { rig.emplace(*processor, *scheme, problem.n); }));
  const MatrixPhases phases = rig->RunInPhases(problem);
  record("data_init", phases.data_init);
  record("h_to_d", phases.h_to_d);
  record("exec", phases.exec);
  record("d_to_h", phases.d_to_h);
  record("data_read", phases.data_read);
  const uint64_t wrong = rig->wrong();
  record("close", Time([&] {
           rig.reset();
           (*processor)->Close();
         }));
  std::cout << Json{{"us", times}, {"wrong", wrong}} << "\n";
  return 0;
}

Json Matrix(const Options& options) {
  const Bed bed(options);
  uint64_t wrong = 0;
  // Before this process has a context of its own, which would make theirs cheaper.
  const Json add = PhasesOf(bed, options, "add", wrong);
  const Json multiply = PhasesOf(bed, options, "multiply", wrong);
  const Processor processor(bed);
  MatrixSweep sweep(processor, options);
  Json report = processor.Describe();
  report["sides"] = Sides(options);
  report["add"] = {{"phases_us", add}, {"total_us", Totals(sweep, options, /*multiply=*/false)}};
  report["multiply"] = {{"phases_us", multiply},
                        {"total_us", Totals(sweep, options, /*multiply=*/true)}};
  for (const char* operation : {"add", "multiply"}) {
    report[operation]["sum_of_phases_us"] = SumsOf(report[operation]["phases_us"]);
    report[operation]["worst_zero_copy_ratio"] = WorstRatioToStaged(report[operation]["total_us"]);
  }
  report["wrong"] = wrong + sweep.wrong();
  return report;
}

// The two halves of an addition, whose checksum proves that every byte got there and back.
Json Throughput(const Options& options) {
  const Bed bed(options);
  const Processor processor(bed);
  MatrixSweep sweep(processor, options);
  Json write;
  Json read;
  for (const uint32_t n : Sides(options)) {
    std::map<std::string, std::vector<double>> writes;
    std::map<std::string, std::vector<double>> reads;
    const size_t bytes = sizeof(uint32_t) * n * n;
    sweep.AtSize(false, n, [&](const std::string& name, MatrixRig& rig, const auto& problem) {
      const MatrixPhases phases = rig.RunInPhases(problem);
      writes[name].push_back(Microseconds(phases.data_init + phases.h_to_d));
      reads[name].push_back(Microseconds(phases.d_to_h + phases.data_read));
    });
    write["bytes"].push_back(2 * bytes);
    read["bytes"].push_back(bytes);
    for (const MatrixScheme& scheme : kMatrixSchemes) {
      const auto rate = [&](size_t moved, auto& times) {
        return Rounded(static_cast<double>(moved) / Median(times[scheme.name]));
      };
      write["mb_per_s"][scheme.name].push_back(rate(2 * bytes, writes));
      read["mb_per_s"][scheme.name].push_back(rate(bytes, reads));
    }
  }
  Json report = processor.Describe();
  report["write"] = write;
  report["read"] = read;
  report["wrong"] = sweep.wrong();
  return report;
}

}  // namespace barlease::bench
