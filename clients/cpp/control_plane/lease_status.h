#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "barlease/types.h"

namespace barlease::internal {

// How a lease stands, and its `on_lost`. A Lease, its copiers and the monitor share it.
class LeaseStatus : public std::enable_shared_from_this<LeaseStatus> {
 public:
  using Callback = std::function<void(const LeaseInfo&)>;

  // Takes in news of the lease. A callback gets a thread, so that it cannot delay the news of
  // another lease. Returns whether this is the loss of an armed lease that has no callback.
  bool Lose(const LeaseInfo& now);
  // Starts reporting a loss to the holder. Call it after the views are mapped. Throws if the lease
  // is lost already.
  void Arm(Callback on_lost);
  // Prevents the callback, or waits for it if it is running. A thread that is itself in a callback
  // does not wait, since the other callback may be waiting for this one.
  void Silence();
  // The holder has given the lease up.
  void End(EndCause own_cause);
  // Throws LeaseLostError unless the lease is active.
  void CheckActive() const;
  // Throws LeaseLostError if `range_is_free`.
  void CheckReserved() const;

  LeaseInfo granted;
  std::atomic<LeaseState> state = LeaseState::kActive;
  std::atomic<EndCause> cause = EndCause::kNone;
  // The range may have a new holder. A lost lease's range stays reserved until the broker has
  // ended it, and memory that a broker has lost is never leased again.
  std::atomic<bool> range_is_free = false;
  // A restarted broker may have lost the lease, and so not have taken it from a VFIO container.
  std::atomic<bool> maybe_lost_by_broker = false;

 private:
  void CallBack(const LeaseInfo& now);

  // Guards the next two, and changes of `state` and `cause`.
  std::mutex mutex_;
  bool armed_ = false;
  Callback on_lost_;
  // Held while the callback runs.
  std::mutex running_;
};

}  // namespace barlease::internal
