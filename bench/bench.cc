#include "bench/bench.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/time/clock.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <fstream>
#include <thread>

#include "bench/embedded.h"

namespace barlease::bench {
namespace {

// Returns the rest of the file's first line that begins with `key`, or null if no line does.
Json LineOf(const std::string& path, const std::string& key = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return line.substr(key.size());
  }
  return nullptr;
}

}  // namespace

Testbed::Testbed(Options options, PrivateBrokerOptions private_broker)
    : options_(std::move(options)),
      broker_(options_.socket.empty() ? std::make_unique<PrivateBroker>(std::move(private_broker))
                                      : nullptr),
      socket_(broker_ ? broker_->socket() : options_.socket),
      session_({.socket = socket_}),
      idle_({.socket = socket_}),
      device_({.name = options_.device}) {
  // The broker knows which device a selector, or none, means.
  const std::string probe = NewBuffer(1, /*on_device=*/true);
  device_ = FindDevice(session_.Buffer(probe).device);
  session_.DeleteBuffer(probe);
}

Testbed::~Testbed() {
  if (!mps_) return;
  mps_->Signal(SIGTERM);
  LetEnd(*mps_);
}

std::string Testbed::WhyNoKernels() const {
  if (!on_gpu()) return "the device " + device_.name + " is no GPU";
  return BARLEASE_HAVE_CUDA != 0 ? "" : "this build had no nvcc";
}

DeviceInfo Testbed::FindDevice(const std::string& name) const {
  const std::vector<DeviceInfo> devices = session_.Devices();
  const auto found = std::ranges::find(devices, name, &DeviceInfo::name);
  return found != devices.end() ? *found : DeviceInfo();
}

PrivateBroker& Testbed::broker() {
  if (!broker_) throw std::runtime_error("this benchmark needs a broker of its own; drop --socket");
  return *broker_;
}

void Testbed::StartMps() {
  mps_.emplace(std::vector<std::string>{SiblingProgram("barleased"), "--socket", socket_,
                                        "--config", broker().folder() / "config.toml", "--mps",
                                        device_.pci_address});
  while (MpsPipes().empty()) {
    if (!mps_->Running()) throw std::runtime_error("the MPS service did not start");
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

std::string Testbed::NewBuffer(uint64_t size, bool on_device) const {
  static std::atomic<int> count = 0;
  const BufferOptions options{.device = on_device ? device_.name : "host", .transient = true};
  return session_.CreateBuffer(absl::StrCat("bench-", getpid(), "-", ++count), size, options).name;
}

Lease Testbed::NewLease(uint64_t size, bool on_device, LeaseSpec spec) const {
  spec.buffer = NewBuffer(size, on_device);
  return session_.Acquire(spec);
}

Duration Testbed::TimeEmptyCall() const {
  // The first call after other work finds caches cold and cores asleep, which would flatter us.
  idle_.Ping();
  return Time([&] { idle_.Ping(); });
}

Json Testbed::RunPython(const char* source, const std::vector<std::string>& arguments) const {
  std::vector<std::string> command = {"/usr/bin/env", options_.python, "-c", source};
  command.insert(command.end(), arguments.begin(), arguments.end());
  // A build and a bundle both have the package there. It comes after any that the caller names.
  const char* named = std::getenv("PYTHONPATH");  // NOLINT(concurrency-mt-unsafe)
  const std::string path =
      (named != nullptr ? named + std::string(":") : "") + SiblingProgram("../python");
  ChildProcess python(command, {.environment = {"BARLEASE_SOCKET=" + socket_, "PYTHONPATH=" + path,
                                                "OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1"}});
  const std::string report = python.ReadToEnd(std::chrono::hours(1));
  if (python.Wait() != 0) {
    throw std::runtime_error(options_.python +
                             " failed; name one that has NumPy and grpcio with --python");
  }
  return Json::parse(report);
}

Json Testbed::Report(const Json& results) const {
  const std::string slot = "/sys/bus/pci/devices/" + device_.pci_address;
  Json report = {{"version", BARLEASE_VERSION},
                 {"commit", kCommit},
                 {"date", absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::Now(), absl::UTCTimeZone())},
                 {"device", device_.name},
                 {"description", device_.description},
                 {"link_speed", LineOf(slot + "/current_link_speed")},
                 {"link_width", LineOf(slot + "/current_link_width")},
                 {"driver", LineOf("/sys/module/nvidia/version")},
                 {"processor", LineOf("/proc/cpuinfo", "model name\t: ")},
                 {"cores", std::thread::hardware_concurrency()},
                 {"kernel", LineOf("/proc/sys/kernel/osrelease")},
                 {"settings",
                  {{"quick", options_.quick},
                   {"count", options_.count != 0 ? Json(options_.count) : Json()},
                   {"rounds", options_.rounds},
                   {"cpu", options_.cpu >= 0 ? Json(options_.cpu) : Json()}}}};
  report.update(results);
  return report;
}

std::vector<std::string> Testbed::Helper(std::vector<std::string> words, int cpu) const {
  words.insert(words.begin(), SiblingProgram("barlease-bench"));
  words.insert(words.end(), {"--socket", socket_, "--device", device_.name});
  if (cpu >= 0) words.insert(words.end(), {"--cpu", absl::StrCat(cpu)});
  return words;
}

void LetEnd(ChildProcess& process) {
  try {
    process.Wait();
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): it hangs.
  }
}

Pinned::Pinned(int cpu) {
  sched_getaffinity(0, sizeof before_, &before_);
  if (cpu < 0) return;
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  if (sched_setaffinity(0, sizeof one, &one) != 0) {
    throw std::runtime_error(absl::StrFormat(
        "cannot run on core %d; give --cpu one that this process may use, of the host's 0 to %d",
        cpu, sysconf(_SC_NPROCESSORS_CONF) - 1));
  }
}

Pinned::~Pinned() { sched_setaffinity(0, sizeof before_, &before_); }

std::string TwoTenants() {
  return absl::StrFormat("[tenants.bench]\nusers = [%1$d]\n[tenants.neighbor]\nusers = [%1$d]\n",
                         geteuid());
}

double Rounded(double value) { return std::round(value * 1000) / 1000; }

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

Json Medians(Json samples) {
  if (samples.is_array()) return Rounded(Median(samples));
  if (!samples.is_object()) return samples;
  for (Json& part : samples) part = Medians(part);
  return samples;
}

Json ToJson(Latencies& latencies) {
  const Percentiles percentiles = latencies.Summarize();
  return {{"count", percentiles.count},
          {"p50_us", Rounded(percentiles.p50)},
          {"p99_us", Rounded(percentiles.p99)},
          {"p99.99_us", Rounded(percentiles.p9999)},
          {"max_us", Rounded(percentiles.max)}};
}

}  // namespace barlease::bench
