#pragma once

#include <functional>
#include <mutex>

#include "common/posix/unique_fd.h"
#include "daemon/core/records.h"

namespace barlease::os {

// A monotonic clock that stands still while the broker is down or stopped.
//
// It starts where the last broker left off. While a wake-up is pending it asks for a tick at least
// every 10 ms, and it never runs more than 10 ms past a tick that has not been served.
class RunningClock final : public core::Clock {
 public:
  // `timer` is a non-blocking timerfd on CLOCK_MONOTONIC.
  RunningClock(UniqueFd timer, core::Time start);

  core::Time Now() override;
  void WakeAt(core::Time time) override;

  // Readable when a tick is due. Then call Serve with Broker::Tick, which asks for the next.
  int fd() const { return timer_.get(); }
  void Serve(const std::function<void()>& tick);

 private:
  core::Time NowLocked();

  const UniqueFd timer_;
  std::mutex mutex_;
  // Running time less monotonic time.
  core::Duration offset_;
  core::Time tick_ = core::kNever;
  // When the tick that is being served began.
  core::Time serving_ = core::kNever;
};

}  // namespace barlease::os
