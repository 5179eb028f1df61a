// `barlease-bench restart` and `neighbor`: what a running loop feels of the broker and of others.

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_format.h>

#include <atomic>
#include <future>
#include <iostream>
#include <thread>

#include "bench/control_loop.h"

namespace barlease::bench {
namespace {

using TaggedLoop = ControlLoop<Format::kTagged>;

bool SecondWriterIsRefused(const Bed& bed, const std::string& buffer) {
  try {
    Session({.socket = bed.socket()}).Acquire({.buffer = buffer, .access = Access::kWrite});
    return false;
  } catch (const ConflictError& error) {
    return error.typed_reason() == Reason::kRangeConflict;
  }
}

}  // namespace

Json Restart(const Options& options) {
  Bed bed(options, {.by_hand = true});
  PrivateBroker& broker = bed.broker();
  const Scheme scheme = SchemesOf(bed).front();
  TaggedLoop loop(bed, scheme);
  const auto addresses = [&] {
    return scheme.samples_on_gpu ? loop.samples().PhysicalExtents() : std::vector<Extent>();
  };
  const std::vector<Extent> first_addresses = addresses();

  // Only the longest matters, and there is no saying how many there will be.
  Duration longest{};
  uint64_t frames = 0;
  std::atomic<bool> stop = false;
  std::future<void> driver = std::async(std::launch::async, [&] {
    const Pinned pinned(options.cpu);
    for (; !stop; ++frames) longest = std::max(longest, loop.Step());
  });
  const absl::Cleanup stop_driver = [&] { stop = true; };

  const uint64_t restarts = options.CountOr(20, 3);
  // The driver's two and the controller's two.
  constexpr size_t kLeases = 4;
  uint64_t refused = 0;
  uint64_t kept = 0;
  Latencies outage;
  for (uint64_t i = 0; i < restarts; ++i) {
    outage.Add(Time([&] {
      broker.Stop(SIGKILL);
      broker.Start();
    }));
    refused += SecondWriterIsRefused(bed, loop.samples().info().buffer) ? 1 : 0;
    kept += addresses() == first_addresses &&
                    bed.session().Leases("", LeaseState::kActive).size() == kLeases
                ? 1
                : 0;
  }
  stop = true;
  driver.get();
  loop.Finish();
  loop.samples().Release();

  Json report = bed.Describe();
  report.update(
      {{"scheme", scheme.name},
       {"restarts", restarts},
       {"second_writer_refused", refused},
       {"leases_and_addresses_kept", kept},
       {"frames", frames},
       {"lost", loop.lost()},
       {"wrong", loop.wrong() + (restarts - refused) + (restarts - kept)},
       {"longest_stall_us", Rounded(std::chrono::duration<double, std::micro>(longest).count())},
       {"restart", ToJson(outage.Summarize())}});
  return report;
}

// A line of input with a number starts a spell of churn, with that many microseconds from the start
// of one cycle to the next. The next line ends it, and is answered with the number of cycles.
int Churn(const Options& options) {
  // A cycle on a GPU takes longer than the pace allows, so several are under way at once.
  constexpr int kLanes = 8;
  std::vector<Session> sessions;
  sessions.reserve(kLanes);
  for (int i = 0; i < kLanes; ++i)
    sessions.emplace_back(SessionOptions{.socket = options.socket, .tenant = "neighbor"});
  for (std::string line; std::getline(std::cin, line);) {
    const std::chrono::microseconds period(std::stoi(line));
    const auto start = std::chrono::steady_clock::now();
    std::atomic<bool> stop = false;
    std::atomic<int64_t> turns = 0;
    std::atomic<uint64_t> cycles = 0;
    const auto churn = [&](const Session& session, const std::string& name) {
      do {
        std::this_thread::sleep_until(start + turns++ * period);
        session.CreateBuffer(name, uint64_t{2} << 20, {.device = options.device});
        session.Acquire({.buffer = name, .access = Access::kWrite}).Release();
        session.DeleteBuffer(name);
        ++cycles;
      } while (!stop);
    };
    std::vector<std::future<void>> lanes;
    lanes.reserve(kLanes);
    for (const Session& session : sessions) {
      lanes.push_back(
          std::async(std::launch::async, churn, session, absl::StrFormat("churn%d", lanes.size())));
    }
    std::cout << "started" << std::endl;
    std::getline(std::cin, line);
    stop = true;
    for (std::future<void>& lane : lanes) lane.get();
    std::cout << cycles << std::endl;
  }
  return 0;
}

Json Neighbor(const Options& options) {
  Bed bed(options, {.config = TwoTenants()});
  bed.broker();
  const Scheme scheme = SchemesOf(bed).front();
  ChildProcess neighbor({SiblingProgram("barlease-bench"), "churn", "--socket", bed.socket(),
                         "--device", bed.device().name});
  TaggedLoop loop(bed, scheme);

  struct Case {
    const char* name;
    std::optional<int> period_us;
    Latencies latencies;
    uint64_t cycles = 0;
    Duration time{};
  };
  std::array cases = {Case{"alone"}, Case{"every_2ms", 2000}, Case{"unpaced", 0}};
  const uint64_t frames = options.CountOr(1'000'000, 2000);
  for (uint64_t round = 0; round < options.rounds; ++round) {
    for (Case& c : cases) {
      Latencies latencies(frames);
      const Pinned pinned(options.cpu);
      c.time += Time([&] {
        if (c.period_us) {
          neighbor.Send(absl::StrFormat("%d\n", *c.period_us));
          neighbor.ReadLine().value();
        }
        for (uint64_t i = 0; i < frames; ++i) latencies.Add(loop.Step());
        if (c.period_us) {
          neighbor.Send("stop\n");
          c.cycles += std::stoull(neighbor.ReadLine().value());
        }
      });
      c.latencies.Add(latencies);
    }
  }
  loop.Finish();

  Json report = bed.Describe();
  report.update({{"scheme", scheme.name}, {"rounds", options.rounds}, {"wrong", loop.wrong()}});
  const double alone = cases[0].latencies.Summarize().p9999;
  for (Case& c : cases) {
    const Percentiles percentiles = c.latencies.Summarize();
    report[c.name] = ToJson(percentiles);
    if (!c.period_us) continue;
    report[c.name]["cycles_per_s"] =
        Rounded(static_cast<double>(c.cycles) / std::chrono::duration<double>(c.time).count());
    report[c.name]["p99.99_over_alone"] = Rounded(percentiles.p9999 / alone);
  }
  return report;
}

}  // namespace barlease::bench
