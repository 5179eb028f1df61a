#include "clients/cpp/src/lease_monitor.h"

#include "clients/cpp/src/convert.h"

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

}  // namespace

void LeaseStatus::Lose(const LeaseInfo& now) {
  const std::lock_guard lock(mutex_);
  if (now.state <= state) return;
  if (cause == EndCause::kNone) cause = now.end_cause;
  if (state.exchange(now.state) != LeaseState::kActive || !on_lost_) return;
  const SignalsBlocked blocked;
  std::thread([self = shared_from_this(), now] {
    const std::lock_guard running(self->running_);
    std::unique_lock inner(self->mutex_);
    const Callback callback = std::exchange(self->on_lost_, nullptr);
    inner.unlock();
    if (callback) callback(now);
  }).detach();
}

bool LeaseStatus::Arm(Callback on_lost) {
  const std::lock_guard lock(mutex_);
  if (state != LeaseState::kActive) return false;
  on_lost_ = std::move(on_lost);
  return true;
}

void LeaseStatus::Silence() {
  Callback dropped;
  const std::lock_guard running(running_);
  const std::lock_guard lock(mutex_);
  dropped.swap(on_lost_);
}

void LeaseMonitor::Start(std::thread& thread, void (LeaseMonitor::*loop)()) {
  if (stopped_ || thread.joinable()) return;
  const SignalsBlocked blocked;
  thread = std::thread(loop, shared_from_this());
}

void LeaseMonitor::BeginAcquire() {
  const std::lock_guard lock(mutex_);
  Start(watcher_, &LeaseMonitor::WatchLoop);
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
      news = Ended(lease->granted, EndCause::kBrokerRestarted);
    }
    if (lease->granted.time_to_live) {
      const bool shortest =
          times_to_live_.empty() || *lease->granted.time_to_live < *times_to_live_.begin();
      times_to_live_.insert(*lease->granted.time_to_live);
      Start(renewer_, &LeaseMonitor::RenewLoop);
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
  // Starts the watch afresh, in case it has found the broker again meanwhile.
  if (watch_context_ != nullptr) watch_context_->TryCancel();
}

void LeaseMonitor::ReleaseLater(const v1::ReleaseLeaseRequest& request) {
  Later([request](Transport& transport) {
    transport.Call(&Transport::Stub::ReleaseLease, request, Hasty());
  });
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
      if (error.reason() == "BROKER_UNAVAILABLE") return false;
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
  status->Lose(lease);
}

void LeaseMonitor::CatchUp(const v1::WatchStart& start) {
  std::map<uint64_t, LeaseInfo> news;
  for (const uint64_t id : start.active_lease_ids()) news[id].id = id;
  for (const v1::Lease& lease : start.ending_leases()) news[lease.id()] = Read(lease);
  {
    const std::lock_guard lock(mutex_);
    ended_through_ = start.last_lease_id();
    for (const auto& [id, lease] : leases_) {
      if (id <= ended_through_) news.emplace(id, Ended(lease->granted, EndCause::kBrokerRestarted));
    }
    if (acquiring_ != 0) early_news_ = news;
    for (const auto& repeated : repeated_) {
      if (const auto chore = repeated.lock()) chores_.push_back(*chore);
    }
  }
  for (const auto& [id, lease] : news) Hear(lease);
  if (DoChores()) return;
  const std::lock_guard lock(mutex_);
  watch_context_->TryCancel();
}

void LeaseMonitor::SessionEnded(EndCause cause) {
  std::unique_lock lock(mutex_);
  ended_through_ = UINT64_MAX;
  std::erase_if(early_news_,
                [](const auto& news) { return news.second.state == LeaseState::kActive; });
  const auto leases = leases_;
  lock.unlock();
  for (const auto& [id, lease] : leases) {
    if (lease->state == LeaseState::kActive) lease->Lose(Ended(lease->granted, cause));
  }
}

void LeaseMonitor::WatchLoop() {
  const auto on_message = [&](const v1::WatchEventsResponse& message) {
    if (message.has_start()) CatchUp(message.start());
    if (message.event().has_lease()) Hear(Read(message.event().lease()));
    return true;
  };
  EndCause cause{};
  for (bool again = true; again;) {
    grpc::ClientContext context;
    std::unique_lock lock(mutex_);
    if (stopped_) return;
    watch_context_ = &context;
    lock.unlock();
    bool refused = false;
    try {
      cause = EndCause::kSessionClosed;
      again = transport_->Watch(context, session_id_, on_message);
    } catch (const Error& error) {
      refused = true;
      cause =
          error.reason() == "NOT_A_TENANT" ? EndCause::kRightWithdrawn : EndCause::kBrokerRestarted;
      again = error.reason() != "SESSION_LOST" && error.reason() != "NOT_A_TENANT";
    }
    lock.lock();
    watch_context_ = nullptr;
    if (again && refused) changed_.wait_for(lock, kSlice, [&] { return stopped_; });
    if (stopped_) return;
    lock.unlock();
    if (again) transport_->AwaitBroker(kSlice);
  }
  SessionEnded(cause);
  DoChores();
}

void LeaseMonitor::RenewLoop() {
  v1::RenewLeasesRequest request;
  request.set_session_id(session_id_);
  std::unique_lock lock(mutex_);
  auto renewed = std::chrono::steady_clock::now();
  while (!stopped_ && ended_through_ != UINT64_MAX) {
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
  for (std::thread& thread : threads) {
    if (thread.joinable()) thread.join();
  }
}

}  // namespace barlease::internal
