#pragma once

#include <functional>

#include "common/posix/unique_fd.h"
#include "daemon/os/event_loop.h"

namespace barlease {

// The service manager's watchdog (WatchdogSec= in systemd), which starts to count at READY=1.
class Watchdog {
 public:
  // Takes the request out of the environment, so that no child inherits it. Call it before any
  // thread starts.
  Watchdog();

  // From here on `loop` calls `probe` four times in each period, and pings once that has returned.
  // It does nothing if no watchdog was asked for.
  absl::Status Feed(os::EventLoop& loop, std::function<void()> probe);

 private:
  uint64_t period_us_ = 0;
  UniqueFd timer_;
};

}  // namespace barlease
