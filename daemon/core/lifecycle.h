// Takes a lease from its grant to its end. Each public function is one event in that life. It
// records the event, and NextStep of phase.h says what follows.
//
// A range is freed in only two ways: NextStep finds that nothing reaches it, or an admin clears its
// quarantine. A take-over hands the reservation on with no gap.
//
// A function that returns a LeaseInfo may erase the lease, and returns it as it is afterwards.

#pragma once

#include "daemon/core/ledger.h"
#include "daemon/core/schedule.h"
#include "daemon/core/watchers.h"

namespace barlease::core {

class Lifecycle {
 public:
  Lifecycle(Ledger& ledger, Schedule& schedule, Watchers& watchers, Effects& effects)
      : ledger_(ledger), schedule_(schedule), watchers_(watchers), effects_(effects) {}

  // The range must be free, or `predecessor` must be a quarantine of the same pages and access.
  Lease& Grant(Session& session, Buffer& buffer, Range range, const LeaseSpec& spec,
               const std::string& request_id, Lease* predecessor);
  // Takes up a lease of the last broker.
  void Resume(LeaseRecord record, DmaHandles handles);
  void Renew(Lease& lease);

  // The holder has unmapped that view, as far as the broker must take its word for it.
  void Unmapped(Lease& lease, View view);
  // Forgets the windows that are provably gone.
  void PruneWindows(Lease& lease);
  // The lease's peer view no longer reaches the range.
  void PeerViewGone(Lease& lease);

  LeaseInfo Release(Lease& lease, bool on_purpose, KeptViews kept);
  void HolderExited(Lease& lease);
  LeaseInfo Revoke(Lease& lease, EndCause cause, Duration grace);
  // The broker can no longer vouch for the lease's addresses, and the holder must hear of that.
  void AddressesLost(Lease& lease) { Advance(lease, EndCause::kDeviceFailed); }
  // An admin ends the quarantine with no proof.
  void Clear(Lease& lease) { Erase(lease, EndCause::kCleared); }

  // Takes the next step of a lease that is ending, after something about it may have changed.
  LeaseInfo Advance(Lease& lease) { return Advance(lease, lease->end_cause); }
  void AlarmRang(Lease& lease);
  void JobDone(const JobOrder& order, JobOrder::Result result);

 private:
  Time now() const { return schedule_.now(); }
  // Ends the holder's right now, for `cause`, unless it is ending for another cause already.
  LeaseInfo Advance(Lease& lease, EndCause cause);
  void Enter(Lease& lease, Phase phase, EndCause cause, Time deadline);
  JobOrder OrderFor(const Lease& lease, Job job, bool with_peer_view) const;
  void AnswerCutWaiters(Lease& lease);
  LeaseInfo Erase(Lease& lease, EndCause cause);

  Ledger& ledger_;
  Schedule& schedule_;
  Watchers& watchers_;
  Effects& effects_;
};

}  // namespace barlease::core
