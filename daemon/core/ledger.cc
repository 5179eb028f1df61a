#include "daemon/core/ledger.h"

#include <algorithm>

#include "daemon/core/limits.h"

namespace barlease::core {
namespace {

template <class Table, class Id, class Record>
void Collect(const Table& table, std::set<Id>& changed, std::map<Id, std::optional<Record>>& out) {
  for (const Id id : std::exchange(changed, {})) {
    const auto* row = FindRow(table, id);
    out[id] = row == nullptr ? std::nullopt : std::optional(**row);
  }
}

}  // namespace

// NOLINTBEGIN(performance-unnecessary-value-param): the check misses a move into try_emplace.
Buffer& Ledger::AddBuffer(BufferRecord record, DeviceEntry& device,
                          std::shared_ptr<Memory> memory) {
  const BufferId id = record.id;
  Buffer& buffer =
      buffers.try_emplace(id, std::move(record), changed_buffers_, device).first->second;
  const std::string& owner = buffer->name.tenant;
  buffer.memory = std::move(memory);
  buffer.charge = device.memory.Take(owner, buffer->footprint);
  buffer.charge.stored =
      shares.Force(Pool::kStoredDescriptors, owner, device.DescriptorsToKeepAlive());
  buffer.charge.records =
      shares.Force(Pool::kRecords, owner, buffer->stream ? limits::kRecordsPerStream : 1);
  buffer.count_charge = tenant_accounts[owner].buffers.Take(1);
  if (!buffer->deleted) {
    buffers_by_name.emplace(buffer->name, buffer);
    if (buffer->session) sessions.at(*buffer->session).transients.insert(id);
  }
  return buffer;
}

void Ledger::MoveBuffer(Buffer& buffer, std::optional<SessionId> session) {
  sessions.at(*buffer->session).transients.erase(buffer->id);
  if (session) sessions.at(*session).transients.insert(buffer->id);
  buffer.Edit().session = session;
}

void Ledger::MarkDeleted(Buffer& buffer) {
  buffer.Edit().deleted = true;
  buffers_by_name.erase(buffer->name);
  if (buffer->session) sessions.at(*buffer->session).transients.erase(buffer->id);
  effects_.buffers_to_recheck.insert(buffer->id);
  EraseIfUnused(buffer);
}

void Ledger::EraseIfUnused(Buffer& buffer) {
  if (!buffer->deleted || !buffer.leases.empty()) return;
  effects_.garbage.push_back(std::move(buffer.memory));
  for (const auto& [kind, page] : buffer.stream_state.pages) effects_.garbage.push_back(page);
  buffers.erase(BufferId{buffer->id});
}

Session& Ledger::AddSession(SessionRecord record) {
  const SessionId id = record.id;
  Session& session = sessions.try_emplace(id, std::move(record), changed_sessions_).first->second;
  if (!session->closed) session.count_charge = uid_accounts[session->identity.uid].sessions.Take(1);
  session.record_charge = shares.Force(Pool::kRecords, session->tenant);
  sessions_by_process_.emplace(session->identity.process, id);
  return session;
}

void Ledger::MarkClosed(Session& session) {
  session.Edit().closed = true;
  session.count_charge = {};
  effects_.closed_sessions.insert(session->id);
  EraseIfUnused(session);
}

void Ledger::EraseIfUnused(Session& session) {
  if (!session->closed || !session.leases.empty()) return;
  sessions_by_process_.erase({session->identity.process, session->id});
  sessions.erase(SessionId{session->id});
}

std::vector<SessionId> Ledger::SessionsOf(Process process) const {
  std::vector<SessionId> ids;
  for (auto it = sessions_by_process_.lower_bound({process, SessionId{}});
       it != sessions_by_process_.end() && it->first == process; ++it) {
    ids.push_back(it->second);
  }
  return ids;
}

Lease& Ledger::AddLease(LeaseRecord record, DmaHandles handles) {
  const LeaseId id = record.id;
  Session& session = sessions.at(record.session);
  Buffer& buffer = buffers.at(record.buffer);
  Lease& lease = leases
                     .try_emplace(id, std::move(record), changed_leases_, std::move(handles),
                                  session, buffer, shares, page_size)
                     .first->second;
  lease.count_charge = tenant_accounts[session->tenant].leases.Take(1);
  session.leases.insert(id);
  if (!lease->request_id.empty()) session.leases_by_request.emplace(lease->request_id, id);
  buffer.leases.insert(id);
  buffer.index.Insert(lease.pages, lease->access, id);
  if (lease.state() == LeaseState::kQuarantined) buffer.quarantines.insert(id);
  if (!lease->sides.empty()) buffer.leases_with_sides.insert(id);
  if (lease->terms.resident_loop) buffer.device.leases_of_loops.insert(id);
  return lease;
}

// NOLINTEND(performance-unnecessary-value-param)

void Ledger::AddMember(Lease& lease, PagePointer report) {
  const Membership& member = *lease->membership;
  StreamState& stream = lease.target.stream_state;
  lease.report = std::move(report);
  if (!member.policy || member.lossless()) stream.seated.insert(lease->id);
  if (member.policy && lease->phase == Phase::kActive) stream.readers[member.number] = lease->id;
  effects_.boards_to_post.insert(lease->buffer);
}

void Ledger::PhaseChanged(const Lease& lease) {
  if (!lease->membership) return;
  effects_.boards_to_post.insert(lease->buffer);
  if (!lease.report) return;
  lease.report->As<ReaderReport>().ending = 1;
  // By a later phase, the number may be another reader's.
  auto& readers = lease.target.stream_state.readers;
  const auto found = readers.find(lease->membership->number);
  if (found != readers.end() && found->second == lease->id) readers.erase(found);
}

void Ledger::EraseLease(Lease& lease) {
  const LeaseId id = lease->id;
  Session& session = lease.holder;
  Buffer& buffer = lease.target;
  session.leases.erase(id);
  session.leases_by_request.erase({lease->request_id, id});
  buffer.leases.erase(id);
  buffer.index.Erase(lease.pages, lease->access, id);
  buffer.quarantines.erase(id);
  buffer.leases_with_sides.erase(id);
  buffer.stream_state.seated.erase(id);
  buffer.device.leases_of_loops.erase(id);
  effects_.buffers_to_recheck.insert(buffer->id);
  if (lease.handles().anchor) effects_.garbage.push_back(lease.handles().anchor);
  if (lease.report) effects_.garbage.push_back(lease.report);
  leases.erase(id);
  EraseIfUnused(buffer);
  EraseIfUnused(session);
}

const std::shared_ptr<Device>& Ledger::host() const {
  const auto kind = [](const DeviceEntry& device) { return device.identity.kind; };
  return std::ranges::find(devices, DeviceKind::kHost, kind)->device;
}

void Ledger::SetDrained(const std::string& key, bool drained) {
  drained_changed_ |= drained ? drained_.insert(key).second : drained_.erase(key) != 0;
}

std::optional<Changes> Ledger::TakeChanges(Time now) {
  // The next broker's clock goes on from the stored time, and with it each lease's age.
  const bool time_is_old = !leases.empty() && now - stored_at_ >= std::chrono::seconds(10);
  if (!std::exchange(drained_changed_, false) && changed_buffers_.empty() &&
      changed_sessions_.empty() && changed_leases_.empty() && !time_is_old) {
    return std::nullopt;
  }
  stored_at_ = now;
  Changes changes{.now = now, .counters = counters, .drained = drained_};
  Collect(buffers, changed_buffers_, changes.buffers);
  Collect(sessions, changed_sessions_, changes.sessions);
  Collect(leases, changed_leases_, changes.leases);
  return changes;
}

}  // namespace barlease::core
