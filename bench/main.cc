#include <absl/strings/str_format.h>

#include "bench/bench.h"
#include "common/cli/flags.h"

namespace barlease::bench {
namespace {

// Prints a measurement on one line, and a group of measurements indented under its name.
void PrintText(const Json& report, int depth) {
  for (const auto& [key, value] : report.items()) {
    if (value.is_null()) continue;
    absl::PrintF("%*s%s:", 2 * depth, "", key);
    if (value.contains("p50_us") || value.contains("copy_us") || value.contains("exec")) {
      for (const auto& [name, number] : value.items()) absl::PrintF("  %s %s", name, number.dump());
      absl::PrintF("\n");
    } else if (value.is_object()) {
      absl::PrintF("\n");
      PrintText(value, depth + 1);
    } else if (value.is_array()) {
      for (const Json& number : value) absl::PrintF(" %s", number.dump());
      absl::PrintF("\n");
    } else {
      absl::PrintF(" %s\n", value.is_string() ? value.get<std::string>() : value.dump());
    }
  }
}

bool AllRight(const Json& report) {
  if (!report.is_object()) return true;
  for (const auto& [key, value] : report.items()) {
    if ((key == "wrong" || key == "lost" || key == "reordered") && value != 0) return false;
    if (key == "failed" || !AllRight(value)) return false;
  }
  return true;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", BARLEASE_VERSION);
    // A missing subcommand is reported last, so that a misspelt argument is named first.
    app_.require_subcommand(0, 1);
    app_.callback([this] {
      if (app_.get_subcommands().empty()) throw CLI::RequiredError::Subcommand(1);
    });
    app_.footer("docs/experiments.md and docs/performance.md give the methods.");
    AddPapers();
    AddOwn();
    AddHelpers();
  }

  int Run(int argc, char** argv) {
    const std::optional<int> usage = flags::Parse(app_, argc, argv);
    return usage.value_or(status_);
  }

 private:
  // The options that several subcommands share.
  enum Takes : unsigned { kSocket = 1, kDevice = 2, kCpu = 4, kRounds = 8 };

  void AddPapers() {
    group_ = "The papers' experiments";
    Add("all", "The next six, in one report", nullptr, kDevice | kCpu | kRounds, All);
    CLI::App* loop = Add("loop", "A control loop's latency under each scheme, and on a CPU",
                         "Frames a round", kSocket | kDevice | kCpu | kRounds, Loop);
    AddChoice(loop, "--part", options_.parts, {"formats", "sizes"});
    AddChoice(loop, "--scheme", options_.schemes,
              {"bar1-host", "dmap", "hpin", "h+d", "h+d-graph", "cpu"});
    AddChoice(loop, "--format", options_.formats, {"tagged", "trailer"});
    Add("plasma", "Feedback on a model of a rotating mode", "Frames a shot",
        kSocket | kDevice | kCpu, Plasma);
    Add("matrix", "Matrix addition and multiplication under each scheme", "Most runs a round",
        kSocket | kDevice | kCpu | kRounds, Matrix);
    Add("throughput", "How fast the host writes and reads under each scheme", "Most runs a round",
        kSocket | kDevice | kCpu | kRounds, Throughput);
    AddChoice(Add("transfer", "Each copy engine alone, under load and in pairs",
                  "Fewest copies of each size", kSocket | kDevice | kCpu, Transfer),
              "--part", options_.parts, {"alone", "cpu", "memory", "hackbench", "pairs"});
    AddChoice(Add("comm", "Kernels that talk to each other, against staged MPI",
                  "Operations a round", kDevice | kRounds, Comm),
              "--part", options_.parts, {"bandwidth", "ping_pong", "barrier"});
  }

  void AddOwn() {
    group_ = "The broker and the library";
    Add("map", "Cost of a 2 MiB window, against an empty call", "Windows", kSocket | kDevice | kCpu,
        Map);
    AddChoice(Add("control", "Cost of many leases, clients and a flood", "Cycles a round", kRounds,
                  Control),
              "--part", options_.parts,
              {"leases", "windows", "scrape", "kill", "flood", "clients", "connections"})
        ->description("Only these; `connections` takes minutes");
    Add("restart", "A loop while the broker is killed and restarted", "Restarts", kDevice | kCpu,
        Restart);
    Add("neighbor", "A loop beside a tenant that churns buffers", "Frames a round",
        kDevice | kCpu | kRounds, Neighbor);
    Add("ring", "A ring's rate against plain stores, and a soak", "Frames of the soak",
        kSocket | kDevice | kCpu | kRounds, Ring);
    CLI::App* stream = Add("stream", "Streams against iceoryx2, bare channels and cuMemcpy",
                           "Frames a round", kSocket | kDevice | kCpu | kRounds, Streams);
    AddChoice(stream, "--part", options_.parts, {"trip", "readers", "idle", "loop", "copy"});
    stream
        ->add_option("--python", options_.python, "The Python for the first three parts (python3)")
        ->type_name("PATH");
    CLI::App* model = Add("model", "Models in a loop, against PyTorch, a staged graph and a CPU",
                          "Frames a round", kDevice | kCpu | kRounds, Models);
    AddChoice(model, "--part", options_.parts,
              {"ways", "sizes", "updates", "other_work", "tenants", "placement"});
    model->add_option("--python", options_.python, "The Python, with PyTorch (python3)")
        ->type_name("PATH");
    Add("meter", "What a meter adds to a channel's frame", "Frames a round", kSocket | kRounds,
        Metering);
    Add("copy", "The copy call at each size, against each engine and cuMemcpy",
        "Copies of each small size in a round", kSocket | kDevice | kCpu | kRounds, Copy);
    CLI::App* plants = Add("plants", "Several loops on one GPU under MPS, against one alone",
                           "Frames a round", kDevice | kCpu | kRounds, Plants);
    flags::AddCount(plants, "--plants", options_.plants,
                    "How many, each on a core from --cpu on (8)", uint64_t{2});
    plants->add_flag("--no-mps", options_.no_mps, "Let them take turns; give a small --count");
  }

  void AddHelpers() {
    const std::array helpers = {std::pair("flood", &Flood), std::pair("hold", &Hold),
                                std::pair("churn", &Churn), std::pair("plant", &Plant),
                                std::pair("drive", &Drive), std::pair("load", &Load),
                                std::pair("rank", &Rank),   std::pair("phases", &MatrixPhasesOnce)};
    for (const auto& [name, helper] : helpers) {
      CLI::App* command = app_.add_subcommand(name)->group("");
      command->callback([this, run = helper] { run(options_); });
      AddShared(command, kSocket | kDevice | kCpu);
      flags::AddCount(command, "--count", options_.count, "");
      command->add_option("--part", options_.parts);
      command->add_option("--scheme", options_.schemes);
    }
  }

  // `counted` says what --count means. If it is null, the subcommand has no such option.
  CLI::App* Add(const char* name, const char* help, const char* counted, unsigned takes,
                Json (*benchmark)(const Options&)) {
    CLI::App* command = app_.add_subcommand(name, help)->group(group_);
    command->add_flag("--json", json_, "Print JSON");
    command->add_flag("--quick", options_.quick, "Do little: to see that it runs");
    if (counted != nullptr)
      flags::AddCount(command, "--count", options_.count, counted, uint64_t{1});
    AddShared(command, takes);
    return command->callback([this, name, benchmark] {
      // If --cpu names a core that this process may not use, it fails before anything starts.
      {
        const Pinned trial(options_.cpu);
      }
      Json report = {{"benchmark", name}};
      report.update(benchmark(options_));
      if (json_) {
        absl::PrintF("%s\n", report.dump(-1, ' ', false, Json::error_handler_t::replace));
      } else {
        PrintText(report, 0);
      }
      status_ = AllRight(report) ? 0 : 1;
    });
  }

  void AddShared(CLI::App* command, unsigned takes) {
    if ((takes & kSocket) != 0)
      command->add_option("--socket", options_.socket, "Use this broker")->type_name("PATH");
    if ((takes & kDevice) != 0)
      command->add_option("--device", options_.device, "The device (the first GPU, else host)");
    if ((takes & kCpu) != 0)
      flags::AddCount(command, "--cpu", options_.cpu, "The core for the measuring thread");
    if ((takes & kRounds) != 0)
      flags::AddCount(command, "--rounds", options_.rounds, "Interleaved rounds (5)", uint64_t{1});
  }

  static CLI::Option* AddChoice(CLI::App* command, const char* name,
                                std::vector<std::string>& chosen,
                                const std::vector<std::string>& choices) {
    return command->add_option(name, chosen, "Only these")->check(CLI::IsMember(choices));
  }

  CLI::App app_{"Measures barlease on this host, with a broker of its own.", "barlease-bench"};
  std::string group_;
  Options options_;
  bool json_ = false;
  int status_ = 0;
};

}  // namespace
}  // namespace barlease::bench

int main(int argc, char** argv) {
  try {
    return barlease::bench::CommandLine().Run(argc, argv);
  } catch (const std::exception& error) {
    absl::FPrintF(stderr, "barlease-bench: %s\n", error.what());
    return 1;
  }
}
