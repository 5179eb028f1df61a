// What the ledger has done in the background as a lease ends, and what it makes of the outcome.

#include "daemon/core/ledger.h"

namespace barlease::core {
namespace {

// A holder that has not let go knows the addresses. It may be about to open its device, or to open
// it again, so only the unbinding of the driver that it went through stops it.
bool ShowsPeerStopped(const Cut& cut, const Lease& lease) {
  if (cut.holder_gone) return StaysOff(cut.mastering);
  return cut.mastering == Mastering::kOffAndUnbound && lease.peer_view &&
         lease.peer_view->has_driver;
}

}  // namespace

void Cut::Run(Peers& peers) {
  for (const HandleId window : windows) memory->CutWindow(window);
  peer_is_cut = peer_view && peer_view->Cut(device_stopped);
  if (look_at.empty()) return;
  if (stop_mastering) peers.StopMastering(look_at);
  mastering = peers.MasteringOf(look_at);
}

Cut Ledger::CutOf(const Lease& lease, bool with_peer_view) {
  Cut cut{.lease = lease.id,
          .tenant = lease.holder->tenant,
          .memory = lease.target->memory,
          .peer_anchor = lease.peer_anchor,
          .peer_view = with_peer_view ? lease.attached : nullptr,
          .device_stopped = lease.released_on_purpose,
          .holder_gone = lease.holder_gone};
  for (const WindowRecord& window : lease.windows) {
    if (window.revocable) cut.windows.push_back(window.id);
  }
  return cut;
}

void Ledger::OrderWhatIsDue(Lease& lease) {
  if (lease.cut_running || (lease.windows.empty() && lease.peer.empty())) return;
  Cut cut = CutOf(lease, lease.PeerViewIsDue());
  const bool first_look = lease.state != LeaseState::kQuarantined && !lease.looked_at_peer;
  if (lease.PeerMayRun() &&
      (first_look || (lease.state == LeaseState::kQuarantined && lease.next_look <= now))) {
    cut.look_at = lease.peer;
    // At first only: later on, the device may be running for the driver's next life.
    const Tenant* tenant = policy.Find(lease.holder->tenant);
    cut.stop_mastering =
        first_look && tenant != nullptr && tenant->clear_bus_master && tenant->Owns(lease.peer);
    cut.poll = !first_look && cut.windows.empty() && !cut.peer_view;
    if (cut.poll && lease.poll_running) return;
    lease.looked_at_peer = true;
  } else if (cut.windows.empty() && !cut.peer_view) {
    return;
  }
  (cut.poll ? lease.poll_running : lease.cut_running) = true;
  cuts.push_back(std::move(cut));
}

void Ledger::CutDone(const Cut& cut) {
  const auto found = leases.find(cut.lease);
  if (found == leases.end()) return;
  Lease& lease = found->second;
  (cut.poll ? lease.poll_running : lease.cut_running) = false;
  const LeaseRecord before = lease;

  if (ShowsPeerStopped(cut, lease)) lease.device_may_run = false;
  // Whatever has withstood the cut needs a proof, like any other view.
  for (WindowRecord& window : lease.windows) window.revocable &= cut.poll;
  if (cut.peer_view) {
    if (cut.peer_is_cut || lease.released_on_purpose || !lease.peer_view->revocable()) {
      DropPeerView(lease);
    } else {
      lease.peer_view->why_quarantine = kCannotBeCut;
      lease.device_may_run = true;
    }
  }
  if (cut.poll && before == static_cast<const LeaseRecord&>(lease)) return;
  Touch(lease);
  Settle(lease);
}

void Ledger::AnswerCutWaiters(Lease& lease) {
  for (auto& waiter : std::exchange(lease.cut_waiters, {})) {
    outbox.emplace_back([waiter = std::move(waiter), info = lease.Describe(now)] { waiter(info); });
  }
}

}  // namespace barlease::core
