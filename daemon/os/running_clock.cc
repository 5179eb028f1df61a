#include "daemon/os/running_clock.h"

#include <absl/time/time.h>
#include <sys/timerfd.h>

#include <algorithm>

namespace barlease::os {
namespace {

constexpr core::Duration kBeat = std::chrono::milliseconds(10);

core::Duration Monotonic() { return std::chrono::steady_clock::now().time_since_epoch(); }

}  // namespace

RunningClock::RunningClock(UniqueFd timer, core::Time start)
    : timer_(std::move(timer)), offset_(start.time_since_epoch() - Monotonic()) {}

core::Time RunningClock::Now() {
  const std::lock_guard lock(mutex_);
  return NowLocked();
}

core::Time RunningClock::NowLocked() {
  const core::Time now(Monotonic() + offset_);
  const core::Time due = std::min(tick_, serving_);
  if (due == core::kNever || now <= due + kBeat) return now;
  offset_ -= now - (due + kBeat);
  return due + kBeat;
}

void RunningClock::WakeAt(core::Time time) {
  const std::lock_guard lock(mutex_);
  const core::Time now = NowLocked();
  // An early tick does no harm, and leaving the timer alone saves a system call.
  if (time >= tick_) return;
  tick_ = std::clamp(time, now, now + kBeat);
  const core::Duration delay = std::max(tick_ - now, core::Duration(1));
  const itimerspec once{.it_interval = {}, .it_value = absl::ToTimespec(absl::FromChrono(delay))};
  timerfd_settime(timer_.get(), 0, &once, nullptr);
}

void RunningClock::Serve(const std::function<void()>& tick) {
  std::unique_lock lock(mutex_);
  // No wake-up is pending until `tick` asks for one, and the broker may be stopped before that.
  serving_ = NowLocked();
  tick_ = core::kNever;
  const itimerspec disarm{};
  timerfd_settime(timer_.get(), 0, &disarm, nullptr);
  lock.unlock();
  tick();
  lock.lock();
  NowLocked();
  serving_ = core::kNever;
}

}  // namespace barlease::os
