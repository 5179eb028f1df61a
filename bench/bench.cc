#include "bench/bench.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <fstream>
#include <system_error>
#include <thread>

#include "bench/embedded.h"

namespace barlease::bench {
namespace {

// The first line of the file that begins with `key`, less that. Null if there is none.
Json LineOf(const std::string& path, const std::string& key = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return line.substr(key.size());
  }
  return nullptr;
}

}  // namespace

Bed::Bed(const Options& options, PrivateBrokerOptions private_broker)
    : broker_(options.socket.empty() ? std::make_unique<PrivateBroker>(std::move(private_broker))
                                     : nullptr),
      socket_(broker_ ? broker_->socket() : options.socket),
      session_({.socket = socket_}),
      idle_({.socket = socket_}),
      settings_({{"quick", options.quick},
                 {"count", options.count != 0 ? Json(options.count) : Json()},
                 {"rounds", options.rounds},
                 {"cpu", options.cpu >= 0 ? Json(options.cpu) : Json()}}) {
  // The broker knows which device a selector, or none, means.
  const std::string probe = NewBuffer(1, options.device);
  const std::string name = session_.Buffer(probe).device;
  session_.DeleteBuffer(probe);
  for (const DeviceInfo& device : session_.Devices()) {
    if (device.name == name) device_ = device;
  }
}

std::string Bed::WhyNoKernels() const {
  if (!on_gpu()) return "the device " + device_.name + " is no GPU";
  return BARLEASE_HAVE_CUDA != 0 ? "" : "this build had no nvcc";
}

std::string Bed::MpsPipes() const {
  const std::vector<DeviceInfo> devices = session_.Devices();
  const auto found = std::ranges::find(devices, device_.name, &DeviceInfo::name);
  return found != devices.end() ? found->mps_pipe_directory : "";
}

PrivateBroker& Bed::broker() {
  if (!broker_) throw std::runtime_error("this benchmark needs a broker of its own; drop --socket");
  return *broker_;
}

std::string Bed::NewBuffer(uint64_t size, const std::string& device) const {
  static std::atomic<int> count = 0;
  return session_
      .CreateBuffer(absl::StrCat("bench-", getpid(), "-", ++count), size,
                    {.device = device, .transient = true})
      .name;
}

Duration Bed::TimeEmptyCall() const {
  // The first call after other work finds caches cold and cores asleep, which would flatter us.
  idle_.Ping();
  return Time([&] { idle_.Ping(); });
}

Json Bed::Describe() const {
  const std::string slot = "/sys/bus/pci/devices/" + device_.pci_address;
  return {{"version", BARLEASE_VERSION},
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
          {"settings", settings_}};
}

std::vector<std::string> Helper(const std::string& name, const Bed& bed,
                                const std::vector<std::string>& arguments, int cpu) {
  std::vector<std::string> argv = {SiblingProgram("barlease-bench"),
                                   name,
                                   "--socket",
                                   bed.socket(),
                                   "--device",
                                   bed.device().name};
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  if (cpu >= 0) argv.insert(argv.end(), {"--cpu", absl::StrCat(cpu)});
  return argv;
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

double MedianOf(const std::vector<Json>& rounds, const std::string& key) {
  std::vector<double> values;
  values.reserve(rounds.size());
  for (const Json& round : rounds) values.push_back(round[key]);
  return Median(std::move(values));
}

Json ToJson(const Percentiles& percentiles) {
  return {{"count", percentiles.count},
          {"p50_us", Rounded(percentiles.p50)},
          {"p99_us", Rounded(percentiles.p99)},
          {"p99.99_us", Rounded(percentiles.p9999)},
          {"max_us", Rounded(percentiles.max)}};
}

}  // namespace barlease::bench
