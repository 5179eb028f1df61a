// barlease-bench's subcommands. Each measures through the public API, checks what it computes, and
// returns its results. docs/performance.md and docs/experiments.md give the methods.

#pragma once

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "barlease/session.h"
#include "common/latency/latencies.h"
#include "common/launch/private_broker.h"

namespace barlease::bench {

using Json = nlohmann::ordered_json;

struct Options {
  // Empty: start a private broker.
  std::string socket;
  // Empty: the first GPU, else host.
  std::string device;
  bool quick = false;
  std::vector<std::string> parts;
  // The core for the measuring thread.
  int cpu = -1;
  // Zero: the subcommand's own number.
  uint64_t count = 0;
  uint64_t rounds = 5;
  std::vector<std::string> schemes;
  std::vector<std::string> formats;
  uint64_t plants = 8;
  bool no_mps = false;

  // An empty list chooses all.
  static bool Chosen(const std::vector<std::string>& choices, const std::string& name) {
    return choices.empty() || std::find(choices.begin(), choices.end(), name) != choices.end();
  }
  uint64_t CountOr(uint64_t full, uint64_t when_quick) const {
    if (count != 0) return count;
    return quick ? when_quick : full;
  }
};

// The broker under test, and the device to measure on.
class Bed {
 public:
  explicit Bed(const Options& options, PrivateBrokerOptions private_broker = {});

  const std::string& socket() const { return socket_; }
  const Session& session() const { return session_; }
  const DeviceInfo& device() const { return device_; }
  bool on_gpu() const { return device_.kind == DeviceKind::kCuda; }
  // Empty if the device can run this build's kernels.
  std::string WhyNoKernels() const;
  // Empty unless the device's MPS service runs.
  std::string MpsPipes() const;
  // Throws if the broker is not ours.
  PrivateBroker& broker();
  // A transient buffer with a name of its own.
  std::string NewBuffer(uint64_t size, const std::string& device) const;
  Duration TimeEmptyCall() const;
  // What every report begins with.
  Json Describe() const;

 private:
  std::unique_ptr<PrivateBroker> broker_;
  std::string socket_;
  Session session_;
  // With no leases it has no thread that listens for events, so its calls are the cheapest.
  Session idle_;
  DeviceInfo device_;
  Json settings_;
};

// Follows WhyNoKernels in a report's "not_run".
inline constexpr const char* kStandIn =
    ", so the CPU and host memory stand in, and the figures say nothing of a GPU";

// The command line of one of this program's hidden subcommands, on the same broker and device.
std::vector<std::string> Helper(const std::string& name, const Bed& bed,
                                const std::vector<std::string>& arguments, int cpu = -1);

// Pins the calling thread for its lifetime, unless `cpu` is negative. Children must not start
// meanwhile, or they inherit it.
class Pinned {
 public:
  explicit Pinned(int cpu);
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  ~Pinned();

 private:
  cpu_set_t before_{};
};

template <class Work>
Duration Time(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::steady_clock::now() - start;
}

class Deadline {
 public:
  explicit Deadline(Duration from_now) : end_(std::chrono::steady_clock::now() + from_now) {}
  bool Passed() const { return std::chrono::steady_clock::now() >= end_; }

 private:
  std::chrono::steady_clock::time_point end_;
};

inline double Microseconds(Duration time) { return static_cast<double>(time.count()) / 1000; }

// A config with this user in two tenants, "bench" and "neighbor".
std::string TwoTenants();

Json ToJson(const Percentiles& percentiles);
double Median(std::vector<double> values);
double MedianOf(const std::vector<Json>& rounds, const std::string& key);
// To three decimals.
double Rounded(double value);
inline double Ratio(double figure, double baseline) { return Rounded(figure / baseline); }

// A report makes the program fail if it has "failed", or if its "wrong", "lost" or "reordered" is
// not zero anywhere. Its "not_run" says what this host cannot do, and why.
Json Loop(const Options& options);
Json Map(const Options& options);
Json Control(const Options& options);
Json Restart(const Options& options);
Json Neighbor(const Options& options);
Json Copy(const Options& options);
Json Plants(const Options& options);
Json Ring(const Options& options);
Json Metering(const Options& options);

// The papers' experiments, with Loop.
Json GainSizes(const Bed& bed, const Options& options);
Json Plasma(const Options& options);
Json Matrix(const Options& options);
Json Throughput(const Options& options);
Json Transfer(const Options& options);
Json Comm(const Options& options);
Json All(const Options& options);

// The benchmarks' other processes. All but the first run until their input ends.
int MatrixPhasesOnce(const Options& options);
int Load(const Options& options);
int Rank(const Options& options);
int Flood(const Options& options);
int Hold(const Options& options);
int Churn(const Options& options);
int Plant(const Options& options);

}  // namespace barlease::bench
