// Keeps a session's leases in step with the broker, in the background: it hears of their loss,
// renews those that expire, and delivers calls that found the broker away.

#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "barlease/lease.h"
#include "clients/cpp/src/transport.h"

namespace barlease::internal {

// What a Lease and the monitor share.
class LeaseStatus : public std::enable_shared_from_this<LeaseStatus> {
 public:
  using Callback = std::function<void(const LeaseInfo&)>;

  // Never blocks: a callback gets a thread, so that it cannot delay the news of another lease.
  void Lose(const LeaseInfo& now);
  // False if the lease is lost already.
  bool Arm(Callback on_lost);
  // Waits for a callback that is running, and prevents any other.
  void Silence();

  LeaseInfo granted;
  std::atomic<LeaseState> state = LeaseState::kActive;
  std::atomic<EndCause> cause = EndCause::kNone;

 private:
  // Guards `on_lost_`, and changes of state by Lose.
  std::mutex mutex_;
  Callback on_lost_;
  // Held while the callback runs, which may itself release the lease.
  std::recursive_mutex running_;
};

// Its threads keep it alive until Stop.
class LeaseMonitor : public std::enable_shared_from_this<LeaseMonitor> {
 public:
  LeaseMonitor(std::shared_ptr<Transport> transport, uint64_t session_id)
      : transport_(std::move(transport)), session_id_(session_id) {}

  // News of a lease can overtake the reply that grants it. Between these two calls it is kept for
  // Track.
  void BeginAcquire();
  void EndAcquire();
  void Track(const std::shared_ptr<LeaseStatus>& lease);
  void Forget(uint64_t lease_id);

  // Calls that found the broker away and must still reach it. A chore throws UnavailableError if
  // it has to be done again.
  using Chore = std::function<void(Transport&)>;
  void Later(Chore chore);
  void ReleaseLater(const v1::ReleaseLeaseRequest& request);
  // For what a restarted broker has forgotten: it is done each time that the watch begins.
  void RepeatOnReconnection(std::weak_ptr<const Chore> chore);
  // Returns whether none is left. It also waits for those that another thread is doing.
  bool DoChores();

  // Every lease is lost.
  void SessionEnded(EndCause cause);
  void Stop();

 private:
  void WatchLoop();
  void RenewLoop();
  void CatchUp(const v1::WatchStart& start);
  void Hear(const LeaseInfo& lease);
  void Start(std::thread& thread, void (LeaseMonitor::*loop)());

  const std::shared_ptr<Transport> transport_;
  const uint64_t session_id_;

  std::mutex doing_chores_;
  // Guards all below.
  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopped_ = false;
  std::map<uint64_t, std::shared_ptr<LeaseStatus>> leases_;
  std::multiset<Duration> times_to_live_;
  std::deque<Chore> chores_;
  std::vector<std::weak_ptr<const Chore>> repeated_;
  size_t acquiring_ = 0;
  std::map<uint64_t, LeaseInfo> early_news_;
  // An untracked lease with an id up to this has ended, unless it is in `early_news_`.
  uint64_t ended_through_ = 0;
  grpc::ClientContext* watch_context_ = nullptr;
  std::thread watcher_;
  std::thread renewer_;
};

}  // namespace barlease::internal
