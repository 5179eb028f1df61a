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

// Says whether an option that takes a list chooses `name`. An empty list chooses every name.
inline bool Chosen(const std::vector<std::string>& choices, const std::string& name) {
  return choices.empty() || std::ranges::count(choices, name) != 0;
}

struct Options {
  // If this is empty, the benchmark starts a private broker.
  std::string socket;
  // If this is empty, the device is the first GPU, or else `host`.
  std::string device;
  bool quick = false;
  std::vector<std::string> parts;
  // The core for the measuring thread.
  int cpu = -1;
  // If this is zero, the subcommand uses its own number.
  uint64_t count = 0;
  uint64_t rounds = 5;
  std::vector<std::string> schemes;
  std::vector<std::string> formats;
  uint64_t plants = 8;
  bool no_mps = false;
  std::string python = "python3";

  bool Runs(const std::string& part) const { return Chosen(parts, part); }
  uint64_t CountOr(uint64_t full, uint64_t when_quick) const {
    if (count != 0) return count;
    return quick ? when_quick : full;
  }
};

// Asks for write access through a window, and if `gpu_view` through a GPU view too.
inline LeaseSpec WriteSpec(bool gpu_view = false) {
  return {.access = Access::kWrite,
          .views = gpu_view ? std::vector{View::kCpu, View::kGpu} : std::vector{View::kCpu}};
}

// The broker under test, the device to measure on, and the options of the run.
class Testbed {
 public:
  explicit Testbed(Options options, PrivateBrokerOptions private_broker = {});
  // Waits for the clients of the MPS service to end, if it started one.
  ~Testbed();

  const Options& options() const { return options_; }
  const std::string& socket() const { return socket_; }
  const Session& session() const { return session_; }
  const DeviceInfo& device() const { return device_; }
  bool on_gpu() const { return device_.kind == DeviceKind::kCuda; }
  bool runs_kernels() const { return WhyNoKernels().empty(); }
  // Returns an empty string if the device can run this build's kernels.
  std::string WhyNoKernels() const;
  // Throws if the broker is not ours.
  PrivateBroker& broker();

  // Starts the device's MPS service, for a broker whose config begins with MpsConfig. Returns once
  // the broker advertises the service, and throws if the service exits instead.
  void StartMps();
  // Returns an empty string unless the device's MPS service runs.
  std::string MpsPipes() const { return FindDevice(device_.name).mps_pipe_directory; }

  // Creates a transient buffer, on the device or else in host memory, and returns its name.
  std::string NewBuffer(uint64_t size, bool on_device) const;
  // Leases such a buffer.
  Lease NewLease(uint64_t size, bool on_device, LeaseSpec spec = WriteSpec()) const;
  Duration TimeEmptyCall() const;
  // Returns the command line of a hidden subcommand, for the same broker and device.
  std::vector<std::string> Helper(std::vector<std::string> words, int cpu = -1) const;
  // Runs a program under the options' Python and on this broker, and returns the JSON that it
  // prints.
  Json RunPython(const char* source, const std::vector<std::string>& arguments) const;
  // Returns a description of the host and the settings, followed by `results`.
  Json Report(const Json& results = Json::object()) const;

 private:
  DeviceInfo FindDevice(const std::string& name) const;

  const Options options_;
  std::unique_ptr<PrivateBroker> broker_;
  std::string socket_;
  Session session_;
  // This session has no leases, and so no thread that listens for events. Its calls cost the least.
  Session idle_;
  DeviceInfo device_;
  std::optional<ChildProcess> mps_;
};

// This follows WhyNoKernels in a report's "not_run".
inline constexpr const char* kStandIn =
    ", so the CPU and host memory stand in, and the figures say nothing of a GPU";

// Waits for a process that has been told to end. If it hangs, its destructor is left to kill it.
void LetEnd(ChildProcess& process);

// Pins the calling thread for its lifetime, unless `cpu` is negative. Children must not start
// meanwhile, or they inherit the pin.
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

inline double Microseconds(Duration time) { return static_cast<double>(time.count()) / 1000; }
inline double Seconds(Duration time) { return Microseconds(time) / 1e6; }

// Returns a config with this user in two tenants, "bench" and "neighbor".
std::string TwoTenants();
inline std::string MpsConfig(const DeviceInfo& gpu) {
  return "mps = ['" + gpu.pci_address + "']\n";
}

Json ToJson(Latencies& latencies);
double Median(std::vector<double> values);
// Replaces each list in a tree of samples with its rounded median.
Json Medians(Json samples);
// Rounds to three decimals.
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
Json Streams(const Options& options);
Json Models(const Options& options);
Json Metering(const Options& options);

// These and Loop are the papers' experiments.
Json GainSizes(const Testbed& testbed, const Options& options);
Json Plasma(const Options& options);
Json Matrix(const Options& options);
Json Throughput(const Options& options);
Json Transfer(const Options& options);
Json Comm(const Options& options);
Json All(const Options& options);

// These are the benchmarks' helper processes. All but the first run until their input ends.
void MatrixPhasesOnce(const Options& options);
void Load(const Options& options);
void Rank(const Options& options);
void Flood(const Options& options);
void Hold(const Options& options);
void Churn(const Options& options);
void Drive(const Options& options);
void Plant(const Options& options);

}  // namespace barlease::bench
