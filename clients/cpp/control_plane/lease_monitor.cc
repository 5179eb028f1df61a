#include "clients/cpp/control_plane/lease_monitor.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_format.h>

#include "clients/cpp/control_plane/background.h"
#include "clients/cpp/control_plane/convert.h"

namespace barlease::internal {
namespace {

// How long Stop may have to wait for a thread that looks for the broker.
constexpr Duration kSlice = std::chrono::milliseconds(100);

LeaseInfo Ended(LeaseInfo lease, EndCause cause) {
  lease.state = LeaseState::kEnded;
  lease.end_cause = cause;
  lease.time_left.reset();
  return lease;
}

std::string RestartWarning(size_t lost) {
  return absl::StrFormat(
      "the broker has restarted without its buffers, as when its keeper dies with it, so %d "
      "lease(s) of this process are lost (broker_restarted). Their windows and addresses still "
      "reach the old memory, which no new lease sees; stop your devices, release the leases, and "
      "connect again",
      lost);
}

}  // namespace

void LeaseMonitor::Start(std::thread& thread, void (LeaseMonitor::*loop)()) {
  if (stopped_ || thread.joinable()) return;
  thread = StartThread([self = shared_from_this(), loop] {
    // Each loop keeps its state in the monitor, so it can begin again after any failure.
    while (!Survive("following the session's leases", [&] { (*self.*loop)(); }) && self->Pause()) {
    }
  });
}

bool LeaseMonitor::Pause() {
  std::unique_lock lock(mutex_);
  return !changed_.wait_for(lock, kSlice, [&] { return stopped_; });
}

void LeaseMonitor::BeginAcquire(bool needs_renewal) {
  const std::lock_guard lock(mutex_);
  Start(watcher_, &LeaseMonitor::WatchLoop);
  if (needs_renewal) Start(renewer_, &LeaseMonitor::RenewLoop);
  ++acquiring_;
}

void LeaseMonitor::EndAcquire() {
  const std::lock_guard lock(mutex_);
  if (--acquiring_ == 0) early_news_.clear();
}

void LeaseMonitor::Track(const std::shared_ptr<LeaseStatus>& lease) {
  std::optional<LeaseInfo> news;
  {
    const std::lock_guard lock(mutex_);
    const uint64_t id = lease->granted.id;
    leases_[id] = lease;
    if (const auto early = early_news_.find(id); early != early_news_.end()) {
      news = early->second;
    } else if (id <= ended_through_) {
      news = Missing(lease->granted);
    }
    if (session_end_ && (!news || news->state == LeaseState::kActive)) {
      news = Ended(lease->granted, *session_end_);
    }
    if (lease->granted.time_to_live) {
      const bool shortest =
          times_to_live_.empty() || *lease->granted.time_to_live < *times_to_live_.begin();
      times_to_live_.insert(*lease->granted.time_to_live);
      if (shortest) changed_.notify_all();
    }
  }
  if (news) lease->Lose(*news);
}

void LeaseMonitor::Forget(uint64_t lease_id) {
  const std::lock_guard lock(mutex_);
  const auto node = leases_.extract(lease_id);
  if (node.empty()) return;
  if (const auto ttl = node.mapped()->granted.time_to_live) {
    times_to_live_.erase(times_to_live_.find(*ttl));
  }
}

void LeaseMonitor::Later(Chore chore) {
  const std::lock_guard lock(mutex_);
  chores_.push_back(std::move(chore));
  changed_.notify_all();
  // Starts the watch afresh, in case it has found the broker again meanwhile.
  if (watch_context_ != nullptr) watch_context_->TryCancel();
}

void LeaseMonitor::RepeatOnReconnection(std::weak_ptr<const Chore> chore) {
  const std::lock_guard lock(mutex_);
  std::erase_if(repeated_, [](const auto& old) { return old.expired(); });
  repeated_.push_back(std::move(chore));
  Start(watcher_, &LeaseMonitor::WatchLoop);
}

bool LeaseMonitor::DoChores() {
  const std::lock_guard doing(doing_chores_);
  std::unique_lock lock(mutex_);
  for (; !chores_.empty(); chores_.pop_front()) {
    const Chore chore = chores_.front();
    lock.unlock();
    try {
      chore(*transport_);
    } catch (const Error& error) {
      // Any other refusal shows that there is nothing left to do.
      if (error.typed_reason() == Reason::kBrokerUnavailable) return false;
    }
    lock.lock();
  }
  return true;
}

void LeaseMonitor::Hear(const LeaseInfo& lease) {
  std::unique_lock lock(mutex_);
  const auto found = leases_.find(lease.id);
  if (found == leases_.end()) {
    if (acquiring_ != 0) early_news_[lease.id] = lease;
    return;
  }
  const std::shared_ptr<LeaseStatus> status = found->second;
  lock.unlock();
  Tell(*status, lease);
}

void LeaseMonitor::Tell(LeaseStatus& status, const LeaseInfo& news) {
  // CatchUp gives one warning for all that the broker has lost.
  const bool lost_by_broker = news.end_cause == EndCause::kBrokerRestarted;
  if (news.state == LeaseState::kEnded && !lost_by_broker) status.range_is_free = true;
  if (!status.Lose(news) || lost_by_broker) return;
  if (const std::lock_guard lock(mutex_); closing_) return;
  warnings_->Post(absl::StrFormat(
      "lease %d on \"%s\" is lost (%s); stop using its range, release it, and acquire it again",
      status.granted.id, status.granted.buffer, Name(news.end_cause)));
}

LeaseInfo LeaseMonitor::Missing(const LeaseInfo& granted) const {
  const auto cause = end_causes_.find(granted.id);
  return Ended(granted, cause != end_causes_.end() ? cause->second : EndCause::kRevoked);
}

void LeaseMonitor::CatchUp(const v1::WatchStart& start) {
  std::map<uint64_t, LeaseInfo> news;
  for (const uint64_t id : start.active_lease_ids()) news[id].id = id;
  for (const v1::Lease& lease : start.ending_leases()) news[lease.id()] = Read(lease);
  size_t lost_by_broker = 0;
  {
    const std::lock_guard lock(mutex_);
    ended_through_ = start.last_lease_id();
    end_causes_.clear();
    for (const auto& entry : start.end_causes()) {
      end_causes_[entry.first] = FromWire(entry.second);
    }
    for (const auto& [id, lease] : leases_) {
      if (id > ended_through_ || news.contains(id) || lease->state == LeaseState::kEnded) continue;
      news[id] = Missing(lease->granted);
      const bool lost = news[id].end_cause == EndCause::kBrokerRestarted;
      if (lost) ++lost_by_broker;
      if (lost || !end_causes_.contains(id)) lease->maybe_lost_by_broker = true;
    }
    if (acquiring_ != 0) early_news_ = news;
    for (const auto& repeated : repeated_) {
      if (const auto chore = repeated.lock()) chores_.push_back(*chore);
    }
  }
  for (const auto& [id, lease] : news) Hear(lease);
  if (lost_by_broker != 0) warnings_->Post(RestartWarning(lost_by_broker));
  if (DoChores()) return;
  const std::lock_guard lock(mutex_);
  watch_context_->TryCancel();
}

void LeaseMonitor::SetClosing(bool closing) {
  const std::lock_guard lock(mutex_);
  closing_ = closing;
}

void LeaseMonitor::SessionEnded(EndCause cause) {
  std::unique_lock lock(mutex_);
  const bool asked_for = closing_;
  if (!session_end_) session_end_ = asked_for ? EndCause::kSessionClosed : cause;
  cause = *session_end_;
  changed_.notify_all();
  const auto leases = leases_;
  lock.unlock();
  size_t lost = 0;
  size_t untold = 0;
  for (const auto& [id, lease] : leases) {
    if (cause == EndCause::kBrokerRestarted) lease->maybe_lost_by_broker = true;
    if (lease->state != LeaseState::kActive) continue;
    ++lost;
    if (lease->Lose(Ended(lease->granted, cause))) ++untold;
  }
  if (cause == EndCause::kBrokerRestarted && lost != 0) {
    warnings_->Post(RestartWarning(lost));
  } else if (untold != 0 && !asked_for) {
    warnings_->Post(absl::StrFormat(
        "the broker has ended this session, so %d lease(s) of this process are lost (%s); stop "
        "using their ranges, release them, and connect again",
        lost, Name(cause)));
  }
}

std::optional<EndCause> LeaseMonitor::WatchOnce() {
  const auto on_message = [&](const v1::WatchEventsResponse& message) {
    if (message.has_start()) CatchUp(message.start());
    if (message.event().has_lease()) Hear(Read(message.event().lease()));
    return true;
  };
  grpc::ClientContext context;
  {
    const std::lock_guard lock(mutex_);
    if (stopped_) return std::nullopt;
    watch_context_ = &context;
  }
  const absl::Cleanup forget = [&] {
    const std::lock_guard lock(mutex_);
    watch_context_ = nullptr;
  };
  try {
    if (!transport_->Watch(context, session_id_, on_message)) return EndCause::kSessionClosed;
  } catch (const Error& error) {
    if (error.typed_reason() == Reason::kNotATenant) return EndCause::kRightWithdrawn;
    if (error.typed_reason() == Reason::kSessionLost) return EndCause::kBrokerRestarted;
    Pause();
  }
  return std::nullopt;
}

void LeaseMonitor::WatchLoop() {
  std::optional<EndCause> end;
  if (const std::lock_guard lock(mutex_); session_end_) end = session_end_;
  while (!end) {
    end = WatchOnce();
    if (const std::lock_guard lock(mutex_); stopped_) return;
    if (!end) transport_->AwaitBroker(kSlice);
  }
  SessionEnded(*end);
  // The leases of a session that has ended stay quarantined until their releases arrive.
  while (DoChores() || Pause()) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stopped_ || !chores_.empty(); });
    if (stopped_) return;
  }
}

void LeaseMonitor::RenewLoop() {
  v1::RenewLeasesRequest request;
  request.set_session_id(session_id_);
  std::unique_lock lock(mutex_);
  auto renewed = std::chrono::steady_clock::now();
  while (!stopped_ && !session_end_) {
    if (times_to_live_.empty()) {
      changed_.wait(lock);
      renewed = std::chrono::steady_clock::now();
      continue;
    }
    if (changed_.wait_until(lock, renewed + *times_to_live_.begin() / 4) !=
        std::cv_status::timeout) {
      continue;
    }
    lock.unlock();
    const auto sent = std::chrono::steady_clock::now();
    try {
      transport_->Call(&Transport::Stub::RenewLeases, request,
                       {.patience = kSlice, .timeout = Hasty().timeout});
      renewed = sent;
    } catch (const Error&) {
      // The watch tells of a loss. A broker that is away gets its renewal as soon as it is back.
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    lock.lock();
  }
}

void LeaseMonitor::Stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  if (watch_context_ != nullptr) watch_context_->TryCancel();
  changed_.notify_all();
  std::array threads = {std::move(watcher_), std::move(renewer_)};
  lock.unlock();
  for (std::thread& thread : threads) FinishThread(thread);
}

}  // namespace barlease::internal
