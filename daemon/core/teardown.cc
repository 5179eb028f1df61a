#include "daemon/core/teardown.h"

namespace barlease::core {
namespace {

void RevokeAll(Parts& parts, const std::set<LeaseId>& leases, EndCause cause, Duration grace) {
  parts.schedule.InSlices(
      leases, [=, &parts](Lease& lease) { parts.lifecycle.Revoke(lease, cause, grace); });
}

}  // namespace

void EndBuffer(Parts& parts, Buffer& buffer, EndCause cause, Duration grace) {
  // The end of a deleted buffer's last lease erases the row, so the flag is read first and set
  // last.
  const bool was_deleted = buffer->deleted;
  if (buffer.leases.size() != buffer.quarantines.size())
    RevokeAll(parts, buffer.leases, cause, grace);
  if (!was_deleted) parts.ledger.MarkDeleted(buffer);
}

void EndSession(Parts& parts, Session& session, EndCause cause, Duration grace) {
  if (session->closed) return;
  const Policy& policy = parts.ledger.policy;
  RevokeAll(parts, session.leases, cause, grace);
  ForEach(parts.ledger.buffers, session.transients, [&](Buffer& buffer) {
    EndBuffer(parts, buffer, EndCause::kBufferDeleted, policy.grace_period);
  });
  parts.watchers.EndSession(session->id, cause == EndCause::kRightWithdrawn
                                             ? policy.Authenticate(session.AsCaller()).status()
                                             : absl::OkStatus());
  parts.ledger.MarkClosed(session);
}

void EndProcess(Parts& parts, Process process) {
  const std::vector<SessionId> ids = parts.ledger.SessionsOf(process);
  ForEach(parts.ledger.sessions, ids, [&](Session& session) {
    parts.schedule.InSlices(session.leases,
                            [&parts](Lease& lease) { parts.lifecycle.HolderExited(lease); });
  });
  ForEach(parts.ledger.sessions, ids, [&](Session& session) {
    EndSession(parts, session, EndCause::kHolderExited, Duration::zero());
  });
}

}  // namespace barlease::core
