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
      rigs_.try_emplace(scheme.name, processor, scheme, LargestSide(options));
  }

  // Calls `run` many times for each scheme and size, in rounds in which the schemes take turns.
  // `run` adds its times to lists by name. Under each name, the result has each scheme's medians.
  template <class Run>
  Json Measure(bool multiply, Run run) {
    const auto now = std::chrono::steady_clock::now;
    const uint64_t most = options_.CountOr(501, 3);
    Json medians;
    for (const uint32_t n : Sides(options_)) {
      const std::array problems = {MatrixProblem(multiply, n, 1), MatrixProblem(multiply, n, 2)};
      const Pinned pinned(options_.cpu);
      Json times;
      for (uint64_t round = 0; round < options_.rounds; ++round) {
        for (auto& [scheme, rig] : rigs_) {
          rig.Run(problems[0]);
          const auto end = now() + std::chrono::milliseconds(20);
          // The number of runs is odd, so that the next round begins with the other problem.
          for (uint64_t i = 0; i % 2 == 0 || (i < most && now() < end); ++i)
            run(rig, problems.at((i + 1) % 2), times[scheme]);
        }
      }
      for (const MatrixScheme& scheme : kMatrixSchemes) {
        for (const auto& [name, list] : times[scheme.name].items())
          medians[name][scheme.name].push_back(Medians(list));
      }
    }
    return medians;
  }

  uint64_t wrong() const {
    uint64_t wrong = 0;
    for (const auto& [name, rig] : rigs_) wrong += rig.wrong();
    return wrong;
  }

 private:
  const Options& options_;
  std::map<std::string, MatrixRig> rigs_;
};

// Returns the best zero-copy scheme's time over that of H+D, at the size where this is highest.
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

// Returns medians over fresh processes, because only a fresh process pays for Init and Close.
Json PhasesOf(const Testbed& testbed, const char* operation, uint64_t& wrong) {
  const Options& options = testbed.options();
  const std::string side = absl::StrCat(LargestSide(options));
  Json times;
  for (uint64_t round = 0; round < std::min<uint64_t>(options.rounds, 3); ++round) {
    for (const MatrixScheme& scheme : kMatrixSchemes) {
      ChildProcess child(testbed.Helper(
          {"phases", "--part", operation, "--scheme", scheme.name, "--count", side}, options.cpu));
      const std::string output = child.ReadToEnd();
      if (child.Wait() != 0) throw std::runtime_error("a run of the eight phases failed");
      const Json run = Json::parse(output);
      wrong += run["wrong"].get<uint64_t>();
      for (const auto& [phase, time] : run["us"].items()) times[scheme.name][phase].push_back(time);
    }
  }
  return Medians(times);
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

void MatrixPhasesOnce(const Options& options) {
  const auto* scheme =
      std::ranges::find(kMatrixSchemes, options.schemes.at(0), &MatrixScheme::name);
  if (scheme == kMatrixSchemes.end()) throw std::invalid_argument("there is no such scheme");
  const MatrixProblem problem(options.parts.at(0) == "multiply",
                              static_cast<uint32_t>(options.count), 1);
  const Testbed testbed(options);
  std::optional<Processor> processor;
  std::optional<MatrixRig> rig;
  Json times;
  const auto record = [&](const char* phase, Duration time) { times[phase] = Microseconds(time); };
  record("init", Time([&] { processor.emplace(testbed); }));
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
}

Json Matrix(const Options& options) {
  const Testbed testbed(options);
  uint64_t wrong = 0;
  // These run before this process has a CUDA context, which would make the children's cheaper.
  const Json phases = {{"add", PhasesOf(testbed, "add", wrong)},
                       {"multiply", PhasesOf(testbed, "multiply", wrong)}};
  const Processor processor(testbed);
  MatrixSweep sweep(processor, options);
  Json report = processor.Report({{"sides", Sides(options)}});
  const auto run = [](MatrixRig& rig, const MatrixProblem& problem, Json& times) {
    times["total"].push_back(Microseconds(rig.Run(problem)));
  };
  for (const auto& [operation, times] : phases.items()) {
    const Json totals = sweep.Measure(operation == "multiply", run)["total"];
    report[operation] = {{"phases_us", times},
                         {"total_us", totals},
                         {"sum_of_phases_us", SumsOf(times)},
                         {"worst_zero_copy_ratio", WorstRatioToStaged(totals)}};
  }
  report["wrong"] = wrong + sweep.wrong();
  return report;
}

// Times the two halves of an addition, whose checksum shows that every byte got there and back.
Json Throughput(const Options& options) {
  const Testbed testbed(options);
  const Processor processor(testbed);
  MatrixSweep sweep(processor, options);
  const Json medians = sweep.Measure(false, [](MatrixRig& rig, const auto& problem, Json& times) {
    const MatrixPhases phases = rig.RunInPhases(problem);
    times["write"].push_back(Microseconds(phases.data_init + phases.h_to_d));
    times["read"].push_back(Microseconds(phases.d_to_h + phases.data_read));
  });
  Json report;
  const std::vector<uint32_t> sides = Sides(options);
  for (const auto& [direction, schemes] : medians.items()) {
    for (size_t i = 0; i < sides.size(); ++i) {
      const size_t bytes = (direction == "write" ? 2 : 1) * MatrixBytes(sides[i]);
      report[direction]["bytes"].push_back(bytes);
      for (const auto& [name, times] : schemes.items())
        report[direction]["mb_per_s"][name].push_back(Ratio(static_cast<double>(bytes), times[i]));
    }
  }
  report["wrong"] = sweep.wrong();
  return processor.Report(report);
}

}  // namespace barlease::bench
