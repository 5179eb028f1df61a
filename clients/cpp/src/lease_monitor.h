// Keeps a session's leases in step with the broker, in the background: it hears of their loss,
// renews those that expire, and delivers releases that found the broker away.

#pragma once

#include <atomic>
#include <condition_variable>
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
struct LeaseStatus {
  LeaseInfo granted;
  std::atomic<LeaseState> state = LeaseState::kActive;
  std::atomic<EndCause> cause = EndCause::kNone;
  // Held while `on_lost` runs, which may itself release the lease.
  std::recursive_mutex callback_mutex;
  std::function<void(const LeaseInfo&)> on_lost;

  void Lose(const LeaseInfo& now);
  // Waits for a callback that is running, and prevents any other.
  void Silence();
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
  void ReleaseLater(const v1::ReleaseLeaseRequest& request);

  // Every lease is lost.
  void SessionEnded(EndCause cause);
  // May be called from a callback.
  void Stop();

 private:
  void WatchLoop();
  void RenewLoop();
  void CatchUp(const v1::WatchStart& start);
  void Hear(const LeaseInfo& lease);
  void SendLateReleases();
  void Start(std::thread& thread, void (LeaseMonitor::*loop)());

  const std::shared_ptr<Transport> transport_;
  const uint64_t session_id_;

  // Guards all below.
  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopped_ = false;
  std::map<uint64_t, std::shared_ptr<LeaseStatus>> leases_;
  std::multiset<Duration> times_to_live_;
  std::vector<v1::ReleaseLeaseRequest> late_releases_;
  size_t acquiring_ = 0;
  std::map<uint64_t, LeaseInfo> early_news_;
  // An untracked lease with an id up to this has ended, unless it is in `early_news_`.
  uint64_t ended_through_ = 0;
  grpc::ClientContext* watch_context_ = nullptr;
  std::thread watcher_;
  std::thread renewer_;
};

}  // namespace barlease::internal
