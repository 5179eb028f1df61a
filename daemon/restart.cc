#include "daemon/restart.h"

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include "common/posix/unix_socket.h"
#include "daemon/discard.h"
#include "daemon/os/log.h"

namespace barlease {

core::Changes LoadState(state::FileJournal& journal, const core::Policy& policy) {
  core::Changes stored = journal.state();
  if (journal.damage().empty()) return stored;
  for (const std::string& name : policy.NamedDevices()) {
    if (!core::BarName::Parse(name)) continue;
    stored.drained.insert(name);
    log::Error(
        "%1$s stays drained, as its ranges in use are unknown; stop its peers, then run `barlease "
        "device resume %1$s`",
        name);
  }
  journal.Append(stored);
  return stored;
}

absl::Status CheckShimIsKept(const core::Changes& stored, shim::Shim& shim) {
  for (const auto& [id, lease] : stored.leases) {
    const std::optional<core::PeerRecord>& view = lease->dma->view;
    // A direct view that has no anchor may rest on the shim, which then pins its pages.
    const bool view_in_shim =
        view && (view->route == core::PeerRoute::kShim ||
                 (view->route == core::PeerRoute::kDirect && !view->anchored));
    if (view_in_shim || lease->windows.AnyRevocable()) return shim.CheckNotHidden();
  }
  return absl::OkStatus();
}

void ReportRestart(const std::string& socket, const state::FileJournal& journal,
                   const state::DescriptorStore& store, const core::Restored& restored) {
  if (!journal.damage().empty()) log::Error("%s. Starting with no state", journal.damage());
  if (store.orphans() != 0) {
    log::Warn(
        "%d stored descriptors belong to a state that is lost; to free their memory, stop the "
        "peers that used it and the broker, and run `%s`",
        store.orphans(), DiscardCommand(socket));
  }
  if (restored.lost_buffers != 0) {
    log::Error("lost %d buffers and %d leases, as the last broker and its keeper have both ended%s",
               restored.lost_buffers, restored.lost_leases,
               restored.lost_addresses == 0
                   ? ""
                   : absl::StrCat("; ", restored.lost_addresses,
                                  " of those leases had addresses, so stop their peers now"));
  }
}

void ReportStop(const std::string& socket, const core::Census& left) {
  if (left.buffers == 0) return log::Info("stopping; there is no buffer to keep");
  if (access(KeeperSocketPath(socket).c_str(), F_OK) != 0) {
    return log::Warn(
        "stopping; the socket's folder was deleted, so the keeper frees %d buffers and %d leases, "
        "unless a peer has been given an address",
        left.buffers, left.leases);
  }
  log::Info(
      "stopping; %d buffers and %d leases stay with the keeper for the next broker. To free them, "
      "run `%s`",
      left.buffers, left.leases, DiscardCommand(socket));
}

}  // namespace barlease
