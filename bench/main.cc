#include <absl/strings/str_format.h>

#include "bench/bench.h"
#include "common/flags.h"

namespace barlease::bench {
namespace {

// A measurement on one line; a group of them indented under its name.
void PrintText(const Json& report, int depth) {
  for (const auto& [key, value] : report.items()) {
    absl::PrintF("%*s%s:", 2 * depth, "", key);
    if (value.contains("p50_us") || value.contains("copy_us")) {
      for (const auto& [name, number] : value.items()) absl::PrintF("  %s %s", name, number.dump());
      absl::PrintF("\n");
    } else if (value.is_object()) {
      absl::PrintF("\n");
      PrintText(value, depth + 1);
    } else {
      absl::PrintF(" %s\n", value.is_string() ? value.get<std::string>() : value.dump());
    }
  }
}

bool AllRight(const Json& report) {
  const Json flat = report.flatten();
  for (const auto& [path, value] : flat.items()) {
    if ((path.ends_with("/wrong") || path.ends_with("/lost")) && value != 0) return false;
    if (path.ends_with("/reordered") && value != 0) return false;
  }
  return true;
}

int Main(int argc, char** argv) {
  Options options;
  bool json = false;
  int status = 0;
  CLI::App app("Measures barlease on this host, with a broker of its own.", "barlease-bench");
  app.set_version_flag("--version", BARLEASE_VERSION);
  app.require_subcommand(1);
  const auto add = [&](const char* name, const char* help, const char* counted, auto benchmark) {
    CLI::App* command = app.add_subcommand(name, help);
    command->add_flag("--json", json, "Print JSON");
    command->add_flag("--quick", options.quick, "Do little: to see that it runs");
    flags::AddCount(command, "--count", options.count, counted, uint64_t{1});
    return command->callback([&, benchmark] {
      const Json report = benchmark(options);
      if (json) {
        absl::PrintF("%s\n", report.dump());
      } else {
        PrintText(report, 0);
      }
      status = AllRight(report) ? 0 : 1;
    });
  };
  CLI::App* loop = add("loop", "Latency of the 96x64 control loop", "Frames", Loop);
  CLI::App* map = add("map", "Cost of a 2 MiB window, against an empty call", "Windows", Map);
  CLI::App* control =
      add("control", "Cost of many leases, clients and a flood", "Cycles a round", Control);
  CLI::App* restart =
      add("restart", "A loop while the broker is killed and restarted", "Restarts", Restart);
  CLI::App* neighbor =
      add("neighbor", "A loop beside a tenant that churns buffers", "Frames a round", Neighbor);
  CLI::App* ring =
      add("ring", "A ring's rate against plain stores, and a soak", "Frames of the soak", Ring);
  CLI::App* meter =
      add("meter", "What a meter adds to a channel's frame", "Frames a round", Metering);
  CLI::App* flood =
      app.add_subcommand("flood")->group("")->callback([&] { status = Flood(options); });
  CLI::App* hold = app.add_subcommand("hold")->group("")->callback([&] { status = Hold(options); });
  CLI::App* churn =
      app.add_subcommand("churn")->group("")->callback([&] { status = Churn(options); });

  CLI::App* copy = add("copy", "The copy call at each size, against each engine and cuMemcpy",
                       "Copies of each small size in a round", Copy);
  CLI::App* plants = add("plants", "Several loops on one GPU under MPS, against one alone",
                         "Frames a round", Plants);
  CLI::App* plant =
      app.add_subcommand("plant")->group("")->callback([&] { status = Plant(options); });
  flags::AddCount(plants, "--plants", options.plants, "How many, each on a core from --cpu on (8)",
                  uint64_t{2});
  plants->add_flag("--no-mps", options.no_mps, "Let them take turns; give a small --count");
  flags::AddCount(plant, "--count", options.count, "");

  control->add_option("--part", options.parts, "Only these; `connections` takes minutes")
      ->check(CLI::IsMember({"leases", "scrape", "kill", "flood", "clients", "connections"}));
  loop->add_option("--scheme", options.schemes, "Only these")
      ->check(CLI::IsMember({"bar1-host", "dmap", "hpin", "cpu"}));
  loop->add_option("--format", options.formats, "Only these")
      ->check(CLI::IsMember({"tagged", "trailer"}));
  for (CLI::App* command : {loop, map, copy, ring, meter, flood, hold, churn, plant}) {
    command->add_option("--socket", options.socket, "Use this broker")->type_name("PATH");
  }
  for (CLI::App* command : {loop, map, restart, neighbor, copy, plants, ring, churn, plant}) {
    command->add_option("--device", options.device, "The device (the first GPU, else host)");
    flags::AddCount(command, "--cpu", options.cpu, "The core for the measuring thread");
  }
  for (CLI::App* command : {control, neighbor, copy, plants, ring, meter}) {
    flags::AddCount(command, "--rounds", options.rounds, "Interleaved rounds (5)", uint64_t{1});
  }
  const std::optional<int> usage = flags::Parse(app, argc, argv);
  return usage.value_or(status);
}

}  // namespace
}  // namespace barlease::bench

int main(int argc, char** argv) {
  try {
    return barlease::bench::Main(argc, argv);
  } catch (const std::exception& error) {
    absl::FPrintF(stderr, "barlease-bench: %s\n", error.what());
    return 1;
  }
}
