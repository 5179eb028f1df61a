#include "bench/bench.h"

#include <absl/strings/str_cat.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <system_error>
#include <thread>

namespace barlease::bench {

Bed::Bed(const Options& options, PrivateBrokerOptions private_broker)
    : broker_(options.socket.empty() ? std::make_unique<PrivateBroker>(std::move(private_broker))
                                     : nullptr),
      socket_(broker_ ? broker_->socket() : options.socket),
      session_({.socket = socket_}),
      idle_({.socket = socket_}) {
  // The broker knows which device a selector, or none, means.
  const std::string probe = NewBuffer(1, options.device);
  const std::string name = session_.Buffer(probe).device;
  session_.DeleteBuffer(probe);
  for (const DeviceInfo& device : session_.Devices()) {
    if (device.name == name) device_ = device;
  }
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
  return {{"version", BARLEASE_VERSION},
          {"device", device_.name},
          {"description", device_.description},
          {"cores", std::thread::hardware_concurrency()}};
}

Pinned::Pinned(int cpu) {
  sched_getaffinity(0, sizeof before_, &before_);
  if (cpu < 0) return;
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  if (sched_setaffinity(0, sizeof one, &one) != 0) {
    throw std::system_error(errno, std::generic_category(),
                            absl::StrCat("cannot run on core ", cpu));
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

Json ToJson(const Percentiles& percentiles) {
  return {{"count", percentiles.count},
          {"p50_us", Rounded(percentiles.p50)},
          {"p99_us", Rounded(percentiles.p99)},
          {"p99.99_us", Rounded(percentiles.p9999)},
          {"max_us", Rounded(percentiles.max)}};
}

}  // namespace barlease::bench
