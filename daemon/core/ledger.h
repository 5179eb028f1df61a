// The tables of devices, buffers, sessions and leases. The ledger keeps its indexes and charges in
// step with its rows, and knows which rows the journal has yet to hear of.
//
// It checks no rights and takes no lock. Its functions cannot fail, so a call that has passed its
// checks is never left half done.

#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "daemon/core/effects.h"
#include "daemon/core/lease.h"
#include "daemon/core/tickets.h"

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

class Ledger {
  // The rows mark themselves here as they are destroyed, so these come first.
  Buffer::Marks changed_buffers_;
  Session::Marks changed_sessions_;
  Lease::Marks changed_leases_;

 public:
  Ledger(uint64_t page_size, Effects& effects) : page_size(page_size), effects_(effects) {}

  Buffer& AddBuffer(BufferRecord record, DeviceEntry& device, std::shared_ptr<Memory> memory);
  // Ties a transient buffer to another session, or to none.
  void MoveBuffer(Buffer& buffer, std::optional<SessionId> session);
  // Frees the buffer's name. Its row and its memory go with its last lease, which may be now.
  void MarkDeleted(Buffer& buffer);

  Session& AddSession(SessionRecord record);
  // The session's row goes with its last lease, which may be now.
  void MarkClosed(Session& session);
  std::vector<SessionId> SessionsOf(Process process) const;

  Lease& AddLease(LeaseRecord record, DmaHandles handles);
  // Call this once a lease has a membership, and its stream has pages. `report` is a reader's page.
  void AddMember(Lease& lease, PagePointer report);
  // Call this when a lease changes its phase, so that the other sides of its stream hear of it.
  void PhaseChanged(const Lease& lease);
  // Frees the range. Only Lifecycle may call this.
  void EraseLease(Lease& lease);

  const std::shared_ptr<Device>& host() const;

  // Whether an admin has drained the device with this key.
  bool IsDrained(const std::string& key) const { return drained_.contains(key); }
  void SetDrained(const std::string& key, bool drained);

  // Returns what has changed since the last call, if anything has.
  std::optional<Changes> TakeChanges(Time now);

  const uint64_t page_size;
  Policy policy;
  Counters counters;
  Tickets tickets{counters.serial};

  // Accounts come before the rows that hold charges on them.
  Shares shares;
  std::map<std::string, TenantAccounts> tenant_accounts;
  std::map<uint32_t, UidAccounts> uid_accounts;

  std::deque<DeviceEntry> devices;
  std::map<BufferId, Buffer> buffers;
  std::map<BufferName, Buffer&> buffers_by_name;
  std::map<SessionId, Session> sessions;
  std::map<LeaseId, Lease> leases;

 private:
  void EraseIfUnused(Buffer& buffer);
  void EraseIfUnused(Session& session);

  Effects& effects_;
  std::set<std::pair<Process, SessionId>> sessions_by_process_;
  std::set<std::string> drained_;
  bool drained_changed_ = false;
  Time stored_at_;
};

// Returns the row with that key, or null.
template <class Table>
auto* FindRow(Table& table, const typename Table::key_type& key) {
  const auto found = table.find(key);
  return found == table.end() ? nullptr : &found->second;
}

// Calls `visit` on each row of `ids` that is still in `table` when its turn comes. `visit` may
// change both.
template <class Table, class Ids, class Visit>
void ForEach(Table& table, const Ids& ids, Visit visit) {
  for (const auto id : std::vector(ids.begin(), ids.end())) {
    if (auto* row = FindRow(table, id)) visit(*row);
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
