// Decides when the broker works on which lease: at each lease's alarm, and in slices where one call
// touches very many leases. One transaction does one slice, so that other calls get their turn.

#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <set>

#include "daemon/core/ledger.h"

namespace barlease::core {

class Schedule {
 public:
  using Visit = std::function<void(Lease&)>;

  Schedule(Ledger& ledger, Effects& effects) : ledger_(ledger), effects_(effects) {}

  void BeginTransaction(Time now);
  // The time at which this transaction began.
  Time now() const { return now_; }

  void SetAlarm(Lease& lease, Time time);

  // Calls `visit` on each of these leases that still exists when its turn comes.
  void InSlices(const std::set<LeaseId>& ids, Visit visit);
  // Does the same for a buffer's leases, and replaces the unfinished work of the last such call, so
  // that callers cannot make the backlog grow. `visit` must be the same at each call.
  void Recheck(const Buffer& buffer, Visit visit);
  // Puts `work` into the outbox once all the slices that wait now are done.
  void AfterSlices(std::function<void()> work);
  // Makes this slice shorter by that many leases, to pay for slow work on one of them.
  void Spend(size_t turns) { turns_left_ -= std::min(turns_left_, turns); }

  // Does one slice of the backlog, and calls `on_alarm`, which must set the alarm anew, for some of
  // the leases that are due.
  void Run(const Visit& on_alarm);
  // Returns when Run is next due. After a Run, it leaves the lock free for as long as the
  // transaction has taken.
  Time EndTransaction(Clock& clock);

 private:
  struct Chore {
    std::deque<LeaseId> leases;
    Visit visit;
    std::function<void()> afterwards;
    std::optional<BufferId> rechecks;
  };

  // Returns whether the chore is done.
  bool DoSliceOf(Chore& chore);
  // Returns whether this slice has room for one more lease.
  bool TakeTurn();

  Ledger& ledger_;
  Effects& effects_;
  Time now_;
  size_t turns_left_ = 0;
  bool has_run_ = false;
  Time rest_until_;
  std::deque<Chore> backlog_;
  // The alarms of quarantines are polls, and are kept apart so that they delay no deadline.
  std::set<std::pair<Time, LeaseId>> deadlines_;
  std::set<std::pair<Time, LeaseId>> polls_;
  Time next_poll_round_;
};

}  // namespace barlease::core
