#include "barlease/meter.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <fstream>
#include <thread>

#include "clients/cpp/src/convert.h"
#include "clients/cpp/src/fail.h"
#include "clients/cpp/src/session_state.h"
#include "common/posix/mapping.h"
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

class __attribute__((visibility("hidden"))) Meter::Impl {
 public:
  Impl(std::shared_ptr<internal::SessionState> session, const std::string& name)
      : session_(std::move(session)) {
    const auto file =
        std::make_shared<UniqueFd>(memfd_create("barlease-meter", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (*file && ftruncate(file->get(), kMeterPageBytes) == 0 &&
        fcntl(file->get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0) {
      page_ = Mapping(file->get(), 0, kMeterPageBytes, /*writable=*/true);
    }
    if (!page_) {
      internal::Fail(grpc::INTERNAL, "SYSTEM_ERROR",
                     "cannot make a meter's page: %s; see `ulimit -n`", ErrnoText(errno));
    }
    // The first frame must not take the page fault.
    words()[kMeterWritten] = 0;

    v1::RedeemTicketRequest request;
    request.mutable_register_meter()->set_session_id(session_->id());
    request.mutable_register_meter()->set_name(internal::Sendable(name).substr(0, 160));
    registration_ = std::make_shared<const internal::LeaseMonitor::Chore>(
        [request, file](internal::Transport& transport) {
          transport.Register(request, file->get(), internal::Hasty());
        });
    session_->transport().Register(request, file->get());
    session_->monitor().RepeatOnReconnection(registration_);
  }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  ~Impl() {
    if (internal::InForkedChild()) {
      page_.Forget();
    } else {
      // After the last counts.
      __atomic_store_n(words() + kMeterClosed, 1, __ATOMIC_RELEASE);
    }
  }

  uint64_t* words() const { return reinterpret_cast<uint64_t*>(page_.data()); }

 private:
  const std::shared_ptr<internal::SessionState> session_;
  Mapping page_;
  std::shared_ptr<const internal::LeaseMonitor::Chore> registration_;
};

Meter::Meter(const Session& session, const std::string& name, std::optional<Duration> deadline) {
  if (deadline && *deadline <= Duration::zero()) {
    internal::Fail(grpc::INVALID_ARGUMENT, "BAD_REQUEST",
                   "the deadline is %d ns; give more than zero, or none", deadline->count());
  }
  static const std::optional<double> tsc = MeasureTsc();
  by_tsc_ = tsc.has_value();
  ns_per_tick_ = tsc.value_or(1);
  if (deadline) deadline_ns_ = deadline->count();
  impl_ = std::make_unique<Impl>(session.state_, name);
  words_ = impl_->words();
}

Meter::~Meter() = default;

}  // namespace barlease
