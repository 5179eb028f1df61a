// `barlease-bench all`: the papers' experiments, each in a process of its own. One that fails is
// listed with its last words, and the others go on.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <array>

#include "bench/bench.h"

namespace barlease::bench {
namespace {

struct ExperimentOutcome {
  Json result;
  std::string said;
  // Empty unless it failed.
  std::string failure;
};

// One that hangs is killed, so that the others' results are not lost with it.
ExperimentOutcome RunExperiment(const std::vector<std::string>& argv) {
  ExperimentOutcome outcome;
  try {
    ChildProcess child(argv, {.error_fd = 1});
    while (const std::optional<std::string> line = child.ReadLine(std::chrono::minutes(10))) {
      if (Json parsed = Json::parse(*line, nullptr, /*allow_exceptions=*/false);
          parsed.is_object()) {
        outcome.result = std::move(parsed);
      } else {
        absl::StrAppend(&outcome.said, *line, "\n");
      }
    }
    if (const int status = child.Wait(); status != 0)
      outcome.failure = absl::StrCat("exit status ", status);
  } catch (const std::runtime_error& error) {
    outcome.failure = error.what();
  }
  return outcome;
}

}  // namespace

Json All(const Options& options) {
  constexpr std::array kExperiments = {"loop",       "plasma",   "matrix",
                                       "throughput", "transfer", "comm"};
  Json report = Bed(options).Describe();
  Duration whole{};
  for (size_t i = 0; i < kExperiments.size(); ++i) {
    const std::string name = kExperiments.at(i);
    std::vector<std::string> argv = {SiblingProgram("barlease-bench"), name, "--json", "--device",
                                     report["device"]};
    if (options.quick) argv.emplace_back("--quick");
    if (options.cpu >= 0 && name != "comm")
      argv.insert(argv.end(), {"--cpu", absl::StrCat(options.cpu)});
    if (name != "plasma" && name != "transfer")
      argv.insert(argv.end(), {"--rounds", absl::StrCat(options.rounds)});
    absl::FPrintF(stderr, "[%d/%d] %s ... ", i + 1, kExperiments.size(), name);

    ExperimentOutcome outcome;
    const Duration took = Time([&] { outcome = RunExperiment(argv); });
    const auto& [result, said, failure] = outcome;
    whole += took;
    absl::FPrintF(stderr, "%s %.0f s\n%s", failure.empty() ? "took" : "FAILED after",
                  Microseconds(took) / 1e6, said);
    const Json not_run = result.contains("not_run") ? result["not_run"] : Json::object();
    for (const auto& [what, why] : not_run.items())
      absl::FPrintF(stderr, "      not run: %s: %s\n", what, why.get<std::string>());
    if (!result.is_null()) report["experiments"][name] = result;
    if (!failure.empty()) report["failed"][name] = said + failure;
  }
  report["seconds"] = whole / std::chrono::seconds(1);
  return report;
}

}  // namespace barlease::bench
