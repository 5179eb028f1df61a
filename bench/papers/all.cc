// `barlease-bench all`: the papers' experiments, each in a process of its own. One that fails is
// listed with its last words, and the others go on.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <array>

#include "bench/bench.h"

namespace barlease::bench {
namespace {

// Runs an experiment, and adds its result or its failure to `report`. An experiment that hangs is
// killed, so that the others' results are not lost with it.
void RunExperiment(const std::string& name, const std::vector<std::string>& argv, Json& report) {
  Json result = Json::object();
  std::string said;
  std::string failure;
  const Duration took = Time([&] {
    try {
      ChildProcess child(argv, {.error_fd = 1});
      while (const std::optional<std::string> line = child.ReadLine(std::chrono::minutes(10))) {
        const Json parsed = Json::parse(*line, nullptr, /*allow_exceptions=*/false);
        if (parsed.is_object()) {
          report["experiments"][name] = result = parsed;
        } else {
          absl::StrAppend(&said, *line, "\n");
        }
      }
      if (const int status = child.Wait(); status != 0)
        failure = absl::StrCat("exit status ", status);
    } catch (const std::runtime_error& error) {
      failure = error.what();
    }
  });
  absl::FPrintF(stderr, "%s %.0f s\n%s", failure.empty() ? "took" : "FAILED after", Seconds(took),
                said);
  for (const auto& [what, why] : result["not_run"].items())
    absl::FPrintF(stderr, "      not run: %s: %s\n", what, why.get<std::string>());
  if (!failure.empty()) report["failed"][name] = said + failure;
}

}  // namespace

Json All(const Options& options) {
  constexpr std::array kExperiments = {"loop",       "plasma",   "matrix",
                                       "throughput", "transfer", "comm"};
  Json report = Testbed(options).Report();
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
    whole += Time([&] { RunExperiment(name, argv, report); });
  }
  report["seconds"] = whole / std::chrono::seconds(1);
  return report;
}

}  // namespace barlease::bench
