#include "daemon/discard.h"

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include "common/posix/unix_socket.h"
#include "daemon/peer/host_peers.h"
#include "daemon/rpc/sockets.h"
#include "daemon/state/file_journal.h"

namespace barlease {
namespace {

absl::Status Refusal(const std::string& why, const char* way_out) {
  return core::Error(
      Reason::kBufferInUse,
      "nothing was discarded, since a peer may still write to that memory: %s; %sstop "
      "the peers and add --force",
      why, way_out);
}

absl::Status CheckNoPeerMayRun(const core::Changes& stored) {
  std::vector<const core::LeaseRecord*> addressed;
  for (const auto& [id, lease] : stored.leases) {
    if (lease->dma.AddressIsOut()) addressed.push_back(&*lease);
  }
  if (addressed.empty()) return absl::OkStatus();
  const core::LeaseRecord& first = *addressed.front();
  return Refusal(
      absl::StrCat(addressed.size(), " lease(s) have addresses, among them lease ",
                   core::Raw(first.id), " on \"", stored.buffers.at(first.buffer)->name.Full(),
                   "\"", first.terms.peer.empty() ? "" : " for peer " + first.terms.peer),
      "start the broker and have their holders release them, or ");
}

// These are the views of leases that were lost when a broker died together with its keeper.
absl::Status CheckNoStrayView(shim::Shim& shim) {
  for (const shim::ShimWindow& window : shim.List()) {
    if (shim.OfThisBroker(window.key) && window.ReachedByPeer())
      return Refusal("peer " + window.peer + " still reaches memory of a lease that was lost", "");
  }
  return absl::OkStatus();
}

// Whatever can be cut off must not reach the memory's next use.
void CutViews(const core::Changes& stored, shim::Shim& shim, state::DescriptorStore& store) {
  peer::HostPeers peers(shim, store);
  std::vector<std::shared_ptr<core::PeerView>> views;
  for (const auto& [id, lease] : stored.leases) {
    if (auto view = lease->dma->view) views.push_back(peers.Restore(lease->terms.peer, *view));
  }
  for (const auto& view : views) {
    if (view) view->Cut(/*peer_stopped=*/false);
  }
  for (const shim::ShimWindow& window : shim.List()) {
    if (shim.OfThisBroker(window.key)) shim.Revoke(window.key);
  }
}

template <class Table>
void MarkErased(Table& table) {
  for (auto& [id, row] : table) row.reset();
}

}  // namespace

std::string DiscardCommand(const std::string& socket) {
  return socket == kDefaultSocket ? "barleased --discard"
                                  : "barleased --discard --socket " + socket;
}

absl::Status Discard(const std::string& socket, bool force) {
  const std::string state_path = state::StatePath(socket);
  if (access(state_path.c_str(), F_OK) != 0 && errno == ENOENT &&
      access(KeeperSocketPath(socket).c_str(), F_OK) != 0) {
    return core::Error(Reason::kBadRequest,
                       "no broker has left anything at %s; name its socket with --socket", socket);
  }
  if (access(state_path.c_str(), W_OK) != 0 && errno == EACCES) {
    return core::Error(Reason::kRightMissing,
                       "%s belongs to another user; run this as the user that the broker runs as",
                       state_path);
  }
  const absl::StatusOr<os::Claim> lock = rpc::LockSocket(socket);
  if (absl::IsUnavailable(lock.status())) {
    return core::Error(Reason::kWrongState,
                       "a broker (pid %s) still runs at %s; stop it first, which loses nothing",
                       os::HolderOfLock(socket + ".lock"), socket);
  }
  RETURN_IF_ERROR(lock.status());
  if (const absl::Status readable = state::FileJournal::CheckReadable(state_path);
      !readable.ok() && !force) {
    return Refusal(absl::StrCat("the state file cannot be used (", readable.message(), ")"), "");
  }

  state::KeeperLink keeper;
  ASSIGN_OR_RETURN(state::NamedFds inherited,
                   keeper.Attach(socket, state::Supervision::kNone, [] { return true; }));
  ASSIGN_OR_RETURN(const auto journal, state::FileJournal::Open(state_path, keeper, inherited));
  state::DescriptorStore store(keeper, journal->generation(), std::move(inherited));
  core::Changes stored = journal->state();
  shim::Shim shim(socket, journal->generation());
  if (!force) {
    RETURN_IF_ERROR(CheckNoPeerMayRun(stored));
    RETURN_IF_ERROR(CheckNoStrayView(shim));
    if (store.orphans() != 0 && keeper.stake() == state::Stake::kAddresses)
      return Refusal("the keeper has memory of a state that was lost with addresses out", "");
  }

  CutViews(stored, shim, store);
  // The counters stay, so that fencing numbers go on rising.
  MarkErased(stored.buffers);
  MarkErased(stored.sessions);
  MarkErased(stored.leases);
  journal->Append(stored);
  store.DropUnclaimed();
  store.DropOrphans();
  journal->ReportStake(state::Stake::kNothing);
  RETURN_IF_ERROR(keeper.Sync());
  absl::PrintF("Discarded %d buffer(s), and %d lease(s) and quarantine(s).\n",
               stored.buffers.size(), stored.leases.size());
  return absl::OkStatus();
}

}  // namespace barlease
