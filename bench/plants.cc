// `barlease-bench plants`: several control loops on one GPU, each with a driver and a controller
// in processes of their own. As root, they run as two other users.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <grp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <iostream>

#include "bench/control_loop.h"
#include "bench/mps_service.h"

namespace barlease::bench {
namespace {

constexpr std::array<uid_t, 2> kUsers = {61001, 61002};

std::string Config(const DeviceInfo& device, bool mps) {
  std::string config = mps ? MpsService::ConfigLine(device) : "";
  absl::StrAppendFormat(&config, "[tenants.bench]\nusers = [%d]\n", geteuid());
  for (const uid_t user :
       geteuid() == 0 ? std::vector(kUsers.begin(), kUsers.end()) : std::vector<uid_t>()) {
    absl::StrAppendFormat(&config, "[tenants.plant%1$d]\nusers = [%1$d]\n", user);
  }
  return config;
}

class Field {
 public:
  Field(const Bed& bed, const Options& options) : bed_(bed), options_(options) {}

  // Starts or ends plants, the last first, until there are so many.
  void Resize(size_t count) {
    for (size_t i = count; i < plants_.size(); ++i) plants_[i]->CloseInput();
    for (; plants_.size() > count; plants_.pop_back()) {
      if (plants_.back()->Wait() != 0) throw std::runtime_error("a plant failed");
    }
    const size_t first = plants_.size();
    while (plants_.size() < count) Start(plants_.size());
    for (size_t i = first; i < count; ++i) Answer(i);
  }

  // Each plant's figures for a round that all run at once.
  std::vector<Json> Round() {
    for (const auto& plant : plants_) plant->Send("go\n");
    std::vector<Json> results;
    results.reserve(plants_.size());
    for (size_t i = 0; i < plants_.size(); ++i) results.push_back(Json::parse(Answer(i)));
    return results;
  }

 private:
  void Start(size_t index) {
    const std::vector<std::string> argv =
        Helper("plant", bed_, {"--count", absl::StrCat(options_.CountOr(500'000, 200))},
               options_.cpu < 0 ? -1 : options_.cpu + static_cast<int>(index));
    ChildOptions child;
    if (geteuid() == 0 && bed_.on_gpu()) {
      child.before_exec = [user = kUsers.at(index % kUsers.size())] {
        if (setgroups(0, nullptr) != 0 || setgid(user) != 0 || setuid(user) != 0) _exit(1);
        // A change of user resets it.
        prctl(PR_SET_PDEATHSIG, SIGKILL);
      };
    }
    plants_.push_back(std::make_unique<ChildProcess>(argv, child));
  }

  std::string Answer(size_t index) {
    if (std::optional<std::string> line = plants_[index]->ReadLine()) return *std::move(line);
    throw std::runtime_error(
        "a plant has ended; as root, see that other users can run these programs");
  }

  const Bed& bed_;
  const Options& options_;
  std::vector<std::unique_ptr<ChildProcess>> plants_;
};

Json Summarize(const std::vector<Json>& rounds) {
  uint64_t wrong = 0;
  for (const Json& round : rounds) wrong += round["wrong"].get<uint64_t>();
  return {{"uid", rounds[0]["uid"]},
          {"p50_us", MedianOf(rounds, "p50_us")},
          {"p99.99_us", MedianOf(rounds, "p99.99_us")},
          {"wrong", wrong}};
}

}  // namespace

Json Plants(const Options& options) {
  const DeviceInfo device = Bed(options).device();
  const bool mps = device.kind == DeviceKind::kCuda && !options.no_mps;
  Bed bed(options, {.config = Config(device, mps)});
  std::optional<MpsService> service;
  if (mps) service.emplace(bed);
  std::vector<Json> alone;
  std::vector<std::vector<Json>> together(options.plants);
  {
    Field field(bed, options);
    for (uint64_t round = 0; round < options.rounds; ++round) {
      field.Resize(1);
      alone.push_back(field.Round().front());
      field.Resize(options.plants);
      const std::vector<Json> results = field.Round();
      for (size_t i = 0; i < results.size(); ++i) together[i].push_back(results[i]);
    }
    field.Resize(0);
  }
  service.reset();

  Json report = bed.Describe();
  report["mps"] = mps;
  const Json one = report["alone"] = Summarize(alone);
  double median = 0;
  double tail = 0;
  for (size_t i = 0; i < together.size(); ++i) {
    const Json plant = report["plants"][absl::StrCat(i + 1)] = Summarize(together[i]);
    median = std::max(median, plant["p50_us"].get<double>() / one["p50_us"].get<double>());
    tail = std::max(tail, plant["p99.99_us"].get<double>() / one["p99.99_us"].get<double>());
  }
  report["worst_p50_ratio"] = Rounded(median);
  report["worst_p99.99_ratio"] = Rounded(tail);
  return report;
}

int Plant(const Options& options) {
  const Bed bed(options);
  ControlLoop<Format::kTagged> loop(bed, SchemesOf(bed).front());
  std::cout << "ready" << std::endl;
  for (std::string line; std::getline(std::cin, line);) {
    const uint64_t wrong = loop.wrong();
    Json result = ToJson(TimeFrames(loop, options.count, options.cpu).Summarize());
    result["uid"] = geteuid();
    result["wrong"] = loop.wrong() - wrong;
    std::cout << result.dump() << std::endl;
  }
  loop.Finish();
  return 0;
}

}  // namespace barlease::bench
