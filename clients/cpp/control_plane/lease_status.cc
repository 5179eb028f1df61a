#include "clients/cpp/control_plane/lease_status.h"

#include <utility>

#include "clients/cpp/control_plane/background.h"
#include "clients/cpp/data_path/fail.h"

namespace barlease::internal {
namespace {

// News can come twice or late, and a lease never goes back.
bool MayFollow(LeaseState before, LeaseState after) {
  using enum LeaseState;
  if (before == kActive) return after != kActive;
  if (before == kRevoking) return after == kQuarantined || after == kEnded;
  return before == kQuarantined && after == kEnded;
}

}  // namespace

bool LeaseStatus::Lose(const LeaseInfo& now) {
  {
    const std::lock_guard lock(mutex_);
    if (!MayFollow(state, now.state)) return false;
    if (cause == EndCause::kNone) cause = now.end_cause;
    if (state.exchange(now.state) != LeaseState::kActive || !armed_) return false;
    if (!on_lost_) return true;
  }
  const auto start = [&] {
    StartThread([self = shared_from_this(), now] { self->CallBack(now); }).detach();
  };
  // The holder must be told, even if that delays the news of its other leases.
  if (!Survive("starting a thread for on_lost", start)) CallBack(now);
  return false;
}

void LeaseStatus::CallBack(const LeaseInfo& now) {
  const std::lock_guard running(running_);
  const InCallback in_callback;
  std::unique_lock lock(mutex_);
  const Callback callback = std::exchange(on_lost_, nullptr);
  lock.unlock();
  if (callback) Survive("on_lost", [&] { callback(now); });
}

void LeaseStatus::Arm(Callback on_lost) {
  const std::lock_guard lock(mutex_);
  CheckActive();
  armed_ = true;
  on_lost_ = std::move(on_lost);
}

void LeaseStatus::Silence() {
  Callback dropped;
  {
    const std::lock_guard lock(mutex_);
    armed_ = false;
    dropped.swap(on_lost_);
  }
  if (InCallback::Now()) return;
  const std::lock_guard running(running_);
}

void LeaseStatus::End(EndCause own_cause) {
  const std::lock_guard lock(mutex_);
  if (state == LeaseState::kActive) cause = own_cause;
  state = LeaseState::kEnded;
  range_is_free = true;
}

void LeaseStatus::CheckActive() const {
  const LeaseState now = state;
  if (now == LeaseState::kActive) return;
  Fail(Reason::kLeaseLost,
       "lease {} on \"{}\" is {} ({}); stop using the range, release it, and acquire it again",
       granted.id, granted.buffer, Name(now), Name(cause));
}

void LeaseStatus::CheckReserved() const {
  if (range_is_free) CheckActive();
}

}  // namespace barlease::internal
