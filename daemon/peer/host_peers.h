// This host's PCI devices as peers: which of the three routes each one needs, and taking it.

#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "daemon/core/peers.h"
#include "daemon/peer/shim.h"
#include "daemon/peer/topology.h"
#include "daemon/peer/vfio.h"
#include "daemon/state/descriptor_store.h"

namespace barlease::peer {

// Thread-safe. It must outlive its views.
class HostPeers final : public core::Peers {
 public:
  HostPeers(Shim& shim, state::DescriptorStore& store, Topology topology = Topology())
      : shim_(shim), store_(store), topology_(std::move(topology)) {}

  absl::StatusOr<core::PeerPlan> Plan(const core::PeerRequest& request) override;
  absl::StatusOr<core::Attached> Attach(const core::PeerRequest& request, core::PeerRoute route,
                                        UniqueFd container) override;
  std::shared_ptr<core::PeerView> Restore(const std::string& peer,
                                          core::PeerRecord& record) override;
  core::Mastering MasteringOf(const std::string& peer) override;
  void StopMastering(const std::string& peer) override;

  // Call it once, after Restore. Peers' windows that no lease has claimed belong to memory that is
  // lost to us, so they harm nobody, and a loop may still run through them. Each is ended once its
  // peer's bus mastering is off. One with an id above `last_stored` never left the last broker.
  void AdoptStrays(core::HandleId last_stored);

 private:
  class VfioView;
  using Container = state::DescriptorStore::Entry;
  struct VfioPeer {
    // A holder can stall its container, so nothing else is done under this.
    std::mutex mutex;
    VfioSpace space;
  };

  absl::StatusOr<PciFunction> Find(const std::string& peer) const;
  absl::StatusOr<core::Attached> AttachDirectly(const core::PeerRequest& request);
  absl::StatusOr<core::Attached> AttachThroughShim(const core::PeerRequest& request);
  absl::StatusOr<core::Attached> AttachThroughVfio(const core::PeerRequest& request,
                                                   const PciFunction& function, UniqueFd container);
  // Sets `id` to what it is stored under, which is an earlier view's if that has it too.
  absl::StatusOr<std::shared_ptr<Container>> KeepContainer(UniqueFd fd, core::HandleId& id);
  VfioPeer& VfioPeerOf(const std::string& peer);
  // Frees the addresses that revoked windows hold back, where the peer's bus mastering is off.
  void FreeRevoked();
  void EndStrays();

  Shim& shim_;
  state::DescriptorStore& store_;
  const Topology topology_;
  std::atomic<uint64_t> shim_attachments_ = 0;

  // Guards all below.
  std::mutex mutex_;
  std::map<core::HandleId, std::weak_ptr<Container>> containers_;
  std::map<std::string, VfioPeer> vfio_peers_;
  std::set<core::HandleId> restored_;
  std::vector<ShimWindow> strays_;
};

}  // namespace barlease::peer
