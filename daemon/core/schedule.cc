#include "daemon/core/schedule.h"

#include <algorithm>

#include "daemon/core/limits.h"

namespace barlease::core {
namespace {

// A poll can take tens of microseconds under the lock, so thousands must take turns with calls.
constexpr int kPollsPerRound = 8;
constexpr Duration kPollRound = std::chrono::milliseconds(2);

Time First(const std::set<std::pair<Time, LeaseId>>& alarms) {
  return alarms.empty() ? kNever : alarms.begin()->first;
}

}  // namespace

void Schedule::BeginTransaction(Time now) {
  now_ = now;
  turns_left_ = limits::kLeasesPerSlice;
}

void Schedule::SetAlarm(Lease& lease, Time time) {
  deadlines_.erase({lease.alarm, lease->id});
  polls_.erase({lease.alarm, lease->id});
  lease.alarm = time;
  if (time == kNever) return;
  (lease.state() == LeaseState::kQuarantined ? polls_ : deadlines_).emplace(time, lease->id);
}

void Schedule::InSlices(const std::set<LeaseId>& ids, Visit visit) {
  Chore chore{{ids.begin(), ids.end()}, std::move(visit)};
  if (!DoSliceOf(chore)) backlog_.push_back(std::move(chore));
}

void Schedule::Recheck(const Buffer& buffer, Visit visit) {
  Chore chore{.leases = {buffer.leases.begin(), buffer.leases.end()},
              .visit = std::move(visit),
              .rechecks = buffer->id};
  const auto earlier = std::ranges::find(backlog_, chore.rechecks, &Chore::rechecks);
  if (earlier != backlog_.end()) {
    // The new chore goes on from where the earlier one stood, so that every lease gets its turn.
    std::ranges::rotate(chore.leases,
                        std::ranges::lower_bound(chore.leases, earlier->leases.front()));
    backlog_.erase(earlier);
  }
  if (!DoSliceOf(chore)) backlog_.push_back(std::move(chore));
}

void Schedule::AfterSlices(std::function<void()> work) {
  backlog_.push_back({.afterwards = std::move(work)});
}

bool Schedule::DoSliceOf(Chore& chore) {
  while (!chore.leases.empty()) {
    if (!TakeTurn()) return false;
    Lease* lease = FindRow(ledger_.leases, chore.leases.front());
    chore.leases.pop_front();
    if (lease != nullptr) chore.visit(*lease);
  }
  if (chore.afterwards) effects_.outbox.push_back(std::move(chore.afterwards));
  return true;
}

bool Schedule::TakeTurn() {
  if (turns_left_ == 0) return false;
  --turns_left_;
  return true;
}

void Schedule::Run(const Visit& on_alarm) {
  has_run_ = true;
  if (now_ < rest_until_) return;
  while (!backlog_.empty() && DoSliceOf(backlog_.front())) backlog_.pop_front();

  // The backlog, the deadlines and the polls each get a slice, so that none starves the others.
  turns_left_ = limits::kLeasesPerSlice;
  while (First(deadlines_) <= now_ && TakeTurn())
    on_alarm(ledger_.leases.at(deadlines_.begin()->second));

  if (now_ < next_poll_round_ || now_ < First(polls_)) return;
  next_poll_round_ = now_ + kPollRound;
  turns_left_ = limits::kLeasesPerSlice;
  for (int i = 0; i < kPollsPerRound && First(polls_) <= now_ && TakeTurn(); ++i)
    on_alarm(ledger_.leases.at(polls_.begin()->second));
}

Time Schedule::EndTransaction(Clock& clock) {
  if (std::exchange(has_run_, false)) {
    const Time finished = clock.Now();
    rest_until_ = std::max(rest_until_, finished + (finished - now_));
  }
  const Time due = std::min(First(deadlines_), std::max(First(polls_), next_poll_round_));
  return std::max(backlog_.empty() ? due : now_, rest_until_);
}

}  // namespace barlease::core
