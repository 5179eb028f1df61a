// The tables of devices, buffers, sessions and leases, and the life of a lease:
//
//   active --Revoke--> revoking --Finish--> quarantined --Settle--> ended
//
// where any step may be skipped. Only Erase frees a range, and only two things lead there: a lease
// that awaits no proof, and an admin's word. A take-over hands the reservation on without a gap.
//
// Finish first has the revocable views cut off. A tenant can hold that up, so it happens in the
// background, and the lease is `revoking` until CutDone, or for a second at the most. It waits in
// the same way for a peer view that is still being made.
//
// The ledger checks no rights and takes no lock; Broker does both. Its functions cannot fail, so a
// call that has passed its checks is never left half done. What a change means for the world
// outside is collected here, and carried out when the transaction ends.

#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "daemon/core/entries.h"
#include "daemon/core/limits.h"
#include "daemon/core/shares.h"
#include "daemon/core/watchers.h"

namespace barlease::core {

struct TenantAccounts {
  Account buffers;
  Account leases;
  Account connections;
};

struct UidAccounts {
  Account sessions;
  Account waiters;
};

struct TicketEntry {
  LeaseId lease{};
  TicketKind kind = TicketKind::kCpu;
};

// A job for the background, with all that must stay alive until it is done.
struct Cut {
  LeaseId lease{};
  std::string tenant;
  std::shared_ptr<Memory> memory;
  std::vector<HandleId> windows;
  std::shared_ptr<Anchor> peer_anchor;
  std::shared_ptr<PeerView> peer_view;
  bool device_stopped = false;
  // If set, this peer's bus mastering is looked at, which waits while the device is being reset.
  std::string look_at;
  bool stop_mastering = false;
  bool holder_gone = false;
  // It only looks, for a quarantine, and so holds nothing up.
  bool poll = false;

  // Slow. Sets the two below.
  void Run(Peers& peers);
  bool peer_is_cut = false;
  Mastering mastering = Mastering::kOn;
};

class Ledger {
 public:
  explicit Ledger(uint64_t page_size) : page_size(page_size), watchers(policy, outbox) {}

  Buffer& AddBuffer(BufferRecord record, DeviceEntry& device, std::shared_ptr<Memory> memory);
  // Frees the name and revokes the leases; the memory goes with the last of them.
  void DeleteBuffer(Buffer& buffer, EndCause cause, Duration grace);

  Session& AddSession(SessionRecord record);
  void CloseSession(Session& session, EndCause cause, Duration grace);
  void ProcessExited(Process process);
  // For closed sessions whose quarantines did not survive a restart.
  void EraseSpentSessions();

  Lease& AddLease(LeaseRecord record);
  // The range must be free, or `heir_to` a quarantine of the same pages and access.
  Lease& Grant(Session& session, Buffer& buffer, Range range, const LeaseSpec& spec,
               const std::string& request_id, Lease* heir_to);
  void AddWindow(Lease& lease, WindowRecord window);
  void AddAnchor(Lease& lease, AnchorRecord record, std::shared_ptr<Anchor> anchor);
  void AddPeerView(Lease& lease, PeerRecord record, std::shared_ptr<PeerView> view,
                   std::shared_ptr<Anchor> anchor);
  // For one that no longer reaches the range.
  void DropPeerView(Lease& lease);
  // Forgets the windows that are provably gone.
  void PruneWindows(Lease& lease);
  // The holder has said that it has unmapped its windows of that view.
  void ForgetPrivateWindows(Lease& lease, View view);
  void Renew(Lease& lease);

  // Each of these may erase the lease, and returns it as it is afterwards.
  LeaseInfo Revoke(Lease& lease, EndCause cause, Duration grace);
  LeaseInfo Finish(Lease& lease, EndCause cause);
  LeaseInfo Settle(Lease& lease) { return Finish(lease, lease.end_cause); }
  LeaseInfo Erase(Lease& lease, EndCause cause);
  void CutDone(const Cut& cut);

  // Replaces any unused ticket of that kind.
  Ticket IssueTicket(Lease& lease, TicketKind kind);
  void DropTicket(Lease& lease, TicketKind kind);

  // Calls `visit` on each of these leases that still exists when its turn comes. A transaction does
  // one slice of such work, and leaves the rest to RunAlarms, so that other calls get their turn.
  void InSlices(const std::set<LeaseId>& ids, std::function<void(Lease&)> visit);
  // The same for a buffer's leases, where `visit` is the same each time. It replaces the last such
  // call's unfinished work, so that callers cannot make the backlog grow.
  void Recheck(const Buffer& buffer, std::function<void(Lease&)> visit);
  // Puts `work` into the outbox once all the slices that wait now are done.
  void AfterSlices(std::function<void()> work);
  void BeginTransaction(Time time) {
    now = time;
    left_of_slice_ = limits::kLeasesPerSlice;
  }

  void RunAlarms();
  // After RunAlarms, when its changes are stored: the lock stays free for as long as that took.
  void Rest(Time finished) { rest_until_ = std::max(rest_until_, finished + (finished - now)); }
  Time NextAlarm() const;

  // Marks a record for the journal.
  void Touch(const Buffer& buffer) { dirty_buffers_.insert(buffer.id); }
  void Touch(const Session& session) { dirty_sessions_.insert(session.id); }
  void Touch(const Lease& lease) { dirty_leases_.insert(lease.id); }
  void TouchDevices() { dirty_devices_ = true; }
  // Empty if nothing has changed since the last call.
  std::optional<Changes> TakeChanges();

  const uint64_t page_size;
  // Read once for each transaction.
  Time now;
  Policy policy;
  Counters counters;
  std::set<std::string> drained;

  // Accounts come before the rows that hold charges on them.
  Shares shares;
  std::map<std::string, TenantAccounts> tenant_accounts;
  std::map<uint32_t, UidAccounts> uid_accounts;
  std::deque<DeviceEntry> devices;
  std::map<BufferId, Buffer> buffers;
  std::map<BufferName, Buffer*> buffers_by_name;
  std::map<SessionId, Session> sessions;
  std::map<LeaseId, Lease> leases;
  std::map<Ticket, TicketEntry> tickets;

  // Buffers on which a waiting request may now have an answer.
  std::set<BufferId> stirred;
  std::set<SessionId> closed_sessions;
  // Destroyed only once the journal says that they are gone.
  std::vector<std::shared_ptr<void>> garbage;
  std::vector<Cut> cuts;
  Outbox outbox;
  Watchers watchers;
  SpanObserver observe;

 private:
  struct Chore {
    std::deque<LeaseId> leases;
    std::function<void(Lease&)> visit;
    std::function<void()> afterwards;
    std::optional<BufferId> rechecks;
  };

  // Returns whether the chore is done.
  bool DoSliceOf(Chore& chore);
  // Whether this transaction may handle one more lease.
  bool TakeTurn();
  void SetState(Lease& lease, LeaseState state, EndCause cause);
  void SetAlarm(Lease& lease, Time time);
  static Cut CutOf(const Lease& lease, bool with_peer_view);
  // For a lease that is ending: the cut of its revocable views, and a look at its peer.
  void OrderWhatIsDue(Lease& lease);
  void AnswerCutWaiters(Lease& lease);
  template <class Predicate>
  void ForgetWindows(Lease& lease, Predicate is_gone);
  void Remove(Lease& lease);
  void EraseIfSpent(Buffer& buffer);
  void EraseIfSpent(Session& session);

  std::set<std::pair<Process, SessionId>> sessions_by_process_;
  // Ends of times to live and of grace periods; and, apart, the polls of quarantines.
  std::set<std::pair<Time, LeaseId>> deadlines_;
  std::set<std::pair<Time, LeaseId>> polls_;
  Time next_poll_round_;
  std::deque<Chore> backlog_;
  size_t left_of_slice_ = 0;
  Time rest_until_;
  std::set<BufferId> dirty_buffers_;
  std::set<SessionId> dirty_sessions_;
  std::set<LeaseId> dirty_leases_;
  bool dirty_devices_ = false;
  Time stored_at_;
};

// Calls `visit` on each row of `ids` that is still in `table` when its turn comes. Both may change
// meanwhile.
template <class Table, class Ids, class Visit>
void ForEach(Table& table, const Ids& ids, Visit visit) {
  for (const auto id : std::vector(ids.begin(), ids.end())) {
    if (const auto found = table.find(id); found != table.end()) visit(found->second);
  }
}

template <class Table, class Visit>
void ForEach(Table& table, Visit visit) {
  std::vector<typename Table::key_type> ids;
  ids.reserve(table.size());
  for (const auto& row : table) ids.push_back(row.first);
  ForEach(table, ids, visit);
}

}  // namespace barlease::core
