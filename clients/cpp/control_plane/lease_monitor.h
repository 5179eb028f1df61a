// Keeps a session's leases in step with the broker, in the background: it hears of their loss,
// renews those that expire, and delivers calls that found the broker away.

#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "clients/cpp/control_plane/lease_status.h"
#include "clients/cpp/control_plane/transport.h"
#include "clients/cpp/control_plane/warnings.h"

namespace barlease::internal {

// Sends a chore's call that frees something. A broker that has no room for the connection or the
// call just now counts as being away, so that the chore is done again.
template <class Method, class Request>
void GiveBack(Transport& transport, Method method, const Request& request) {
  try {
    transport.Call(method, request, Hasty());
  } catch (const QuotaError& error) {
    throw UnavailableError(Reason::kBrokerUnavailable, error.what());
  }
}

// Its threads keep it alive until Stop.
class LeaseMonitor : public std::enable_shared_from_this<LeaseMonitor> {
 public:
  LeaseMonitor(std::shared_ptr<Transport> transport, uint64_t session_id,
               std::shared_ptr<Warnings> warnings)
      : transport_(std::move(transport)), session_id_(session_id), warnings_(std::move(warnings)) {}

  // News of a lease can overtake the reply that grants it. Between these two calls it is kept for
  // Track. BeginAcquire starts the threads that the leases need, and throws if it cannot.
  void BeginAcquire(bool needs_renewal);
  void EndAcquire();
  void Track(const std::shared_ptr<LeaseStatus>& lease);
  void Forget(uint64_t lease_id);

  // Calls that found the broker away and must still reach it. A chore throws UnavailableError if
  // it has to be done again.
  using Chore = std::function<void(Transport&)>;
  void Later(Chore chore);
  void GiveBackLater(auto method, const auto& request) {
    Later([method, request](Transport& transport) { GiveBack(transport, method, request); });
  }
  // For what a restarted broker has forgotten: it is done each time that the watch begins.
  void RepeatOnReconnection(std::weak_ptr<const Chore> chore);
  // Returns whether none is left. It also waits for those that another thread is doing.
  bool DoChores();

  // Says whether the holder has asked for the session's end, which then deserves no warning.
  void SetClosing(bool closing);
  // Every lease is lost.
  void SessionEnded(EndCause cause);
  void Stop();

 private:
  void WatchLoop();
  // Watches until the stream breaks. Returns what has ended the session, if it has ended.
  std::optional<EndCause> WatchOnce();
  // Returns false once the monitor is stopped.
  bool Pause();
  void RenewLoop();
  void CatchUp(const v1::WatchStart& start);
  void Hear(const LeaseInfo& lease);
  // Gives `status` the broker's news of it.
  void Tell(LeaseStatus& status, const LeaseInfo& news);
  // For a lease that the last WatchStart did not list. It needs `mutex_`.
  LeaseInfo Missing(const LeaseInfo& granted) const;
  void Start(std::thread& thread, void (LeaseMonitor::*loop)());

  const std::shared_ptr<Transport> transport_;
  const uint64_t session_id_;
  const std::shared_ptr<Warnings> warnings_;

  std::mutex doing_chores_;
  // Guards all below.
  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopped_ = false;
  bool closing_ = false;
  std::optional<EndCause> session_end_;
  std::map<uint64_t, std::shared_ptr<LeaseStatus>> leases_;
  std::multiset<Duration> times_to_live_;
  std::deque<Chore> chores_;
  std::vector<std::weak_ptr<const Chore>> repeated_;
  size_t acquiring_ = 0;
  std::map<uint64_t, LeaseInfo> early_news_;
  // An untracked lease with an id up to this has ended, unless it is in `early_news_`.
  uint64_t ended_through_ = 0;
  // What ended those of them that the broker remembers.
  std::map<uint64_t, EndCause> end_causes_;
  grpc::ClientContext* watch_context_ = nullptr;
  std::thread watcher_;
  std::thread renewer_;
};

}  // namespace barlease::internal
