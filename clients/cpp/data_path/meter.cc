#include "barlease/meter.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <fstream>
#include <thread>

#include "clients/cpp/data_path/fail.h"
#include "clients/cpp/data_path/fork.h"
#include "clients/cpp/data_path/meter_page.h"
#include "common/posix/unix_socket.h"

namespace barlease {
namespace {

// Nanoseconds a tick of the time stamp counter, if the kernel finds it steady on all cores.
std::optional<double> MeasureTsc() {
#ifdef __x86_64__
  std::ifstream sources("/sys/devices/system/clocksource/clocksource0/available_clocksource");
  std::string source;
  while (sources >> source && source != "tsc") {
  }
  if (source != "tsc") return std::nullopt;
  struct Reading {
    std::chrono::steady_clock::time_point time;
    uint64_t ticks = 0;
    uint64_t error = UINT64_MAX;
  };
  // The best of several, as an interrupt may fall into one.
  const auto read = [] {
    Reading best;
    for (int i = 0; i < 16; ++i) {
      const uint64_t before = __builtin_ia32_rdtsc();
      const auto time = std::chrono::steady_clock::now();
      const uint64_t error = __builtin_ia32_rdtsc() - before;
      if (error < best.error) best = {time, before + error / 2, error};
    }
    return best;
  };
  const Reading first = read();
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  const Reading last = read();
  return static_cast<double>(Duration(last.time - first.time).count()) /
         static_cast<double>(last.ticks - first.ticks);
#else
  return std::nullopt;
#endif
}

}  // namespace

Meter::Meter(std::optional<Duration> deadline) : page_(std::make_unique<Page>()) {
  if (deadline && *deadline <= Duration::zero()) {
    internal::Fail(Reason::kBadRequest, "the deadline is {} ns; give more than zero, or none",
                   deadline->count());
  }
  static const std::optional<double> tsc = MeasureTsc();
  by_tsc_ = tsc.has_value();
  ns_per_tick_ = tsc.value_or(1);
  if (deadline) deadline_ns_ = deadline->count();

  page_->file =
      std::make_shared<UniqueFd>(memfd_create("barlease-meter", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (const std::lock_guard no_fork(internal::ForkMutex());
      file() >= 0 && ftruncate(file(), kMeterPageBytes) == 0 &&
      fcntl(file(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0) {
    page_->mapping = Mapping(file(), 0, kMeterPageBytes, /*writable=*/true);
  }
  if (!page_->mapping) {
    internal::Fail(Reason::kSystemError, "cannot make a meter's page: {}; see `ulimit -n`",
                   ErrnoText(errno));
  }
  words_ = reinterpret_cast<uint64_t*>(page_->mapping.data());
  // The first frame must not take the page fault.
  words_[kMeterWritten] = 0;
}

Meter::~Meter() { Close(); }

int Meter::file() const { return page_->file->get(); }

GpuMeter Meter::OnGpu(int ordinal) {
  if (!page_->on_gpus.contains(ordinal)) {
    std::unique_lock no_fork(internal::ForkMutex());
    Mapping host(file(), 0, kMeterPageBytes, /*writable=*/true);
    if (!host) internal::FailToMap("a meter's page", kMeterPageBytes);
    no_fork.unlock();
    auto mapping = std::make_unique<internal::GpuMapping>(std::move(host), 0, ordinal);
    page_->on_gpus[ordinal] = std::move(mapping);
  }
  return {page_->on_gpus[ordinal]->view(kMeterPageBytes).pointer.As<uint64_t>(), deadline_ns_};
}

void Meter::Close() {
  if (internal::InForkedChild()) {
    page_->mapping.Forget();
    for (auto& [ordinal, mapping] : page_->on_gpus) std::ignore = mapping.release();
  } else {
    // The last counts arrive before this word does.
    __atomic_store_n(words_ + kMeterClosed, 1, __ATOMIC_RELEASE);
    page_->on_gpus.clear();
  }
  words_ = page_->discarded.data();
}

}  // namespace barlease
