// `barlease-bench plants`: several control loops on one GPU, each with a driver and a controller
// in processes of their own. As root, they run as two other users.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <grp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <deque>
#include <iostream>

#include "bench/control_loop.h"

namespace barlease::bench {
namespace {

constexpr std::array<uid_t, 2> kUsers = {61001, 61002};

std::string PlantTenants() {
  std::string config = absl::StrFormat("[tenants.bench]\nusers = [%d]\n", geteuid());
  for (const uid_t user : kUsers) {
    if (geteuid() == 0)
      absl::StrAppendFormat(&config, "[tenants.plant%1$d]\nusers = [%1$d]\n", user);
  }
  return config;
}

using PlantProcesses = std::deque<ChildProcess>;

std::string AnswerOf(ChildProcess& plant) {
  if (std::optional<std::string> line = plant.ReadLine()) return *std::move(line);
  throw std::runtime_error(
      "a plant has ended; as root, see that other users can run these programs");
}

void StartPlant(const Testbed& testbed, PlantProcesses& plants) {
  ChildOptions child;
  if (geteuid() == 0 && testbed.on_gpu()) {
    child.before_exec = [user = kUsers.at(plants.size() % kUsers.size())] {
      if (setgroups(0, nullptr) != 0 || setgid(user) != 0 || setuid(user) != 0) _exit(1);
      // A change of user resets the signal for the parent's death.
      prctl(PR_SET_PDEATHSIG, SIGKILL);
    };
  }
  const Options& options = testbed.options();
  const std::string frames = absl::StrCat(options.CountOr(500'000, 200));
  const int cpu = options.cpu < 0 ? -1 : options.cpu + static_cast<int>(plants.size());
  plants.emplace_back(testbed.Helper({"plant", "--count", frames}, cpu), child);
}

// Starts plants, or ends the newest, until there are `count`.
void Resize(const Testbed& testbed, PlantProcesses& plants, size_t count) {
  for (size_t i = count; i < plants.size(); ++i) plants[i].CloseInput();
  for (; plants.size() > count; plants.pop_back()) {
    if (plants.back().Wait() != 0) throw std::runtime_error("a plant failed");
  }
  const size_t first = plants.size();
  while (plants.size() < count) StartPlant(testbed, plants);
  for (size_t i = first; i < count; ++i) AnswerOf(plants[i]);
}

// Runs a round in all plants at once, and adds its figures to each plant's entry in `results`.
void RunTogether(PlantProcesses& plants, Json& results) {
  for (ChildProcess& plant : plants) plant.Send("go\n");
  for (size_t i = 0; i < plants.size(); ++i) {
    const Json round = Json::parse(AnswerOf(plants[i]));
    Json& result = results[absl::StrCat(i + 1)];
    result["uid"] = round["uid"];
    for (const char* key : {"p50_us", "p99.99_us"}) result[key].push_back(round[key]);
    result["wrong"] = result.value("wrong", uint64_t{0}) + round["wrong"].get<uint64_t>();
  }
}

}  // namespace

Json Plants(const Options& options) {
  const DeviceInfo device = Testbed(options).device();
  const bool mps = device.kind == DeviceKind::kCuda && !options.no_mps;
  Testbed testbed(options, {.config = (mps ? MpsConfig(device) : "") + PlantTenants()});
  if (mps) testbed.StartMps();
  Json alone;
  Json together;
  PlantProcesses plants;
  for (uint64_t round = 0; round < options.rounds; ++round) {
    Resize(testbed, plants, 1);
    RunTogether(plants, alone);
    Resize(testbed, plants, options.plants);
    RunTogether(plants, together);
  }
  Resize(testbed, plants, 0);

  Json report =
      testbed.Report({{"mps", mps}, {"alone", Medians(alone["1"])}, {"plants", Medians(together)}});
  for (const std::string percentile : {"p50", "p99.99"}) {
    const std::string key = percentile + "_us";
    double worst = 0;
    for (const Json& plant : report["plants"]) worst = std::max(worst, plant[key].get<double>());
    report[absl::StrCat("worst_", percentile, "_ratio")] = Ratio(worst, report["alone"][key]);
  }
  return report;
}

void Plant(const Options& options) {
  const Testbed testbed(options);
  ControlLoop<Format::kTagged> loop(testbed, SchemesOf(testbed).front());
  std::cout << "ready" << std::endl;
  for (std::string line; std::getline(std::cin, line);) {
    const uint64_t wrong = loop.wrong();
    Latencies latencies = loop.TimeFrames(options.count, options.cpu);
    Json result = ToJson(latencies);
    result.update({{"uid", geteuid()}, {"wrong", loop.wrong() - wrong}});
    std::cout << result.dump() << std::endl;
  }
  loop.Finish();
}

}  // namespace barlease::bench
