#include "daemon/watchdog.h"

#include <absl/time/time.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "daemon/os/system_error.h"

namespace barlease {

Watchdog::Watchdog() {
  if (sd_watchdog_enabled(/*unset_environment=*/1, &period_us_) <= 0) period_us_ = 0;
}

absl::Status Watchdog::Feed(os::EventLoop& loop, std::function<void()> probe) {
  if (period_us_ == 0) return absl::OkStatus();
  timer_.Reset(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
  const timespec interval = absl::ToTimespec(absl::Microseconds(period_us_) / 4);
  const itimerspec beat{.it_interval = interval, .it_value = interval};
  if (!timer_ || timerfd_settime(timer_.get(), 0, &beat, nullptr) != 0) {
    return os::SystemError("create the watchdog's timer");
  }
  return loop.Add(timer_.get(), EPOLLIN, [this, probe = std::move(probe)] {
    uint64_t expirations = 0;
    if (read(timer_.get(), &expirations, sizeof expirations) < 0) return;
    probe();
    sd_notify(0, "WATCHDOG=1");
  });
}

}  // namespace barlease
