// `barlease-bench all`: the papers' experiments, each in a process of its own. One that fails is
// listed with its last words, and the others go on.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <array>

#include "bench/bench.h"

namespace barlease::bench {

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

    Json result;
    std::string said;
    int status = 0;
    const Duration took = Time([&] {
      ChildProcess child(argv, {.error_fd = 1});
      while (const std::optional<std::string> line = child.ReadLine(std::chrono::hours(1))) {
        if (Json parsed = Json::parse(*line, nullptr, /*allow_exceptions=*/false);
            parsed.is_object()) {
          result = std::move(parsed);
        } else {
          absl::StrAppend(&said, *line, "\n");
        }
      }
      status = child.Wait();
    });
    whole += took;
    absl::FPrintF(stderr, "%s %.0f s\n%s", status == 0 ? "took" : "FAILED after",
                  Microseconds(took) / 1e6, said);
    const Json not_run = result.contains("not_run") ? result["not_run"] : Json::object();
    for (const auto& [what, why] : not_run.items())
      absl::FPrintF(stderr, "      not run: %s: %s\n", what, why.get<std::string>());
    if (!result.is_null()) report["experiments"][name] = result;
    if (status != 0) report["failed"][name] = absl::StrCat(said, "exit status ", status);
  }
  report["seconds"] = whole / std::chrono::seconds(1);
  return report;
}

}  // namespace barlease::bench
