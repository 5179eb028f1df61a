// `barlease-bench comm`: Klenk's figures 2 to 4, with every rank on one GPU and no network.

#include <map>

#include "bench/papers/energy.h"
#include "bench/papers/team.h"

namespace barlease::bench {
namespace {

struct CommSide {
  std::string name;
  Team* team = nullptr;
  uint64_t count = 1;
  std::vector<double> microseconds;
  std::map<std::string, double> watts;
};

double MeanOf(const Json& values) {
  double sum = 0;
  for (const Json& value : values) sum += value.get<double>();
  return sum / static_cast<double>(values.size());
}

// The paper's tables I and II: means over the sizes, or over the numbers of ranks.
void AddMeans(Json& results) {
  Json means = Json::object();
  for (const char* key : {"times_as_fast", "energy_saved"}) {
    if (results.contains(key)) means[key] = Rounded(MeanOf(results[key]));
  }
  for (const char* side : {"gpu_centric", "staged_mpi"}) {
    if (!results.contains(side) || !results[side].contains("watts")) continue;
    for (const auto& [part, watts] : results[side]["watts"].items())
      means["watts"][side][part] = Rounded(MeanOf(watts));
  }
  if (!means.empty()) results["mean"] = means;
}

// Finds how many operations take `target`. This is also the warm-up.
uint64_t CountFor(Team& team, CommOrder order, Duration target) {
  for (order.count = 4 * kCommWindow;; order.count *= 8) {
    const Duration took = team.Run(order);
    if (took >= target / 20) return order.count * target / took + 1;
  }
}

// Adds one point to each side's series. An operation is a message, half a trip, or a barrier.
void MeasurePoint(const Options& options, const EnergyMeter& energy, std::vector<CommSide> sides,
                  CommOrder order, Json& results) {
  // This is long enough for the energy counters.
  const Duration target = std::chrono::milliseconds(options.quick ? 2 : 500);
  const double operations_each = order.task == CommTask::kPingPong ? 2 : 1;
  const uint64_t rounds = std::min<uint64_t>(options.rounds, 3);
  for (CommSide& side : sides) {
    side.team->Run(order);
    side.count = options.count != 0 ? options.count : CountFor(*side.team, order, target);
  }
  for (uint64_t round = 0; round < rounds; ++round) {
    for (CommSide& side : sides) {
      order.count = side.count;
      const double operations = operations_each * static_cast<double>(side.count);
      const auto run = [&] {
        side.microseconds.push_back(Microseconds(side.team->Run(order)) / operations);
      };
      for (const auto& [part, watts] : energy.WattsDuring(run))
        side.watts[part] += watts / static_cast<double>(rounds);
    }
  }
  const bool barrier = order.task == CommTask::kBarrier;
  barrier ? results["ranks"].push_back(order.ranks) : results["bytes"].push_back(order.bytes);
  std::vector<double> whole_joules;
  for (const CommSide& side : sides) {
    const double microseconds = Median(side.microseconds);
    results[side.name]["us"].push_back(Rounded(microseconds));
    whole_joules.push_back(0);
    for (const auto& [part, watts] : side.watts) {
      const double joules = watts * microseconds / 1e6 * 8 / static_cast<double>(order.bytes);
      results[side.name]["watts"][part].push_back(Rounded(watts));
      results[side.name][barrier ? "joules_a_barrier" : "joules_a_word"][part].push_back(joules);
      whole_joules.back() += joules;
    }
  }
  if (sides.size() < 2) return;
  results["times_as_fast"].push_back(
      Ratio(Median(sides[1].microseconds), Median(sides[0].microseconds)));
  // A quick run may fall between two steps of the counters.
  if (!options.quick && whole_joules[1] > 0)
    results["energy_saved"].push_back(Rounded(1 - whole_joules[0] / whole_joules[1]));
}

}  // namespace

Json Comm(const Options& asked) {
  Options options = asked;
  Json not_run = Json::object();
  std::string config = TwoTenants();
  {
    const Testbed probe(asked);
    if (probe.runs_kernels()) {
      config = MpsConfig(probe.device()) + config;
    } else {
      not_run["gpu"] = probe.WhyNoKernels() + kStandIn;
      options.device = "host";
    }
  }
  Testbed testbed(options, {.config = config});
  try {
    if (testbed.on_gpu()) testbed.StartMps();
  } catch (const std::runtime_error& error) {
    not_run["mps"] = std::string(error.what()) + ", so the ranks' kernels take turns";
  }
  const EnergyMeter energy(testbed.on_gpu() ? testbed.device().pci_address : "");
  if (testbed.on_gpu() && !energy.Has("gpu"))
    not_run["nvml"] = "NVML has no energy counter for this GPU";
  if (!energy.Has("cpu"))
    not_run["rapl"] = "this host has no RAPL counters, or only root may read them";

  const std::vector<uint32_t> ranks =
      options.quick ? std::vector<uint32_t>{2, 3} : std::vector<uint32_t>{2, 4, 6, 8, 10, 12};
  Team ours = Team::InSpaces(testbed, ranks.back());
  std::string why_no_mpi;
  std::optional<Team> mpi =
      Team::OfMpi(testbed, ranks.back(), testbed.broker().folder(), why_no_mpi);
  std::vector<CommSide> sides = {{"gpu_centric", &ours}};
  if (mpi) {
    sides.push_back({"staged_mpi", &*mpi});
  } else {
    not_run["staged_mpi"] = why_no_mpi;
  }

  Json report = testbed.Report({{"network", "none: the ranks share one device"}});
  if (!not_run.empty()) report["not_run"] = not_run;
  std::string last_space;
  const auto measure = [&](const char* part, const CommOrder& order) {
    if (!options.Runs(part)) return;
    const SpaceSpec spec = SpaceFor(order);
    if (spec.buffers[0] != std::exchange(last_space, spec.buffers[0])) {
      testbed.session().CreateBuffer(spec.buffers[0], SpaceBufferBytes(spec),
                                     {.device = testbed.device().name, .transient = true});
    }
    MeasurePoint(options, energy, sides, order, report[part]);
  };
  const uint64_t longest = options.quick ? 32 << 10 : kLongestMessage;
  for (uint64_t bytes = 8; bytes <= longest; bytes *= options.quick ? 64 : 8) {
    measure("bandwidth", {.task = CommTask::kBandwidth, .bytes = bytes});
    measure("ping_pong", {.task = CommTask::kPingPong, .bytes = bytes});
  }
  for (const uint32_t count : ranks)
    measure("barrier", {.task = CommTask::kBarrier, .ranks = count});
  for (const char* part : {"bandwidth", "ping_pong", "barrier"}) {
    if (report.contains(part)) AddMeans(report[part]);
  }
  report["wrong"] = ours.wrong() + (mpi ? mpi->wrong() : 0);
  return report;
}

}  // namespace barlease::bench
