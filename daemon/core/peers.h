// What the core needs to let a peer reach a lease. daemon/peer implements it. "Slow" is as
// in device.h.

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "daemon/core/device.h"
#include "daemon/core/extents.h"
#include "daemon/core/mastering.h"

namespace barlease::core {

// These numbers are part of the stored state.
enum class PeerRoute {
  // No IOMMU translates, so the peer gets the memory's own addresses.
  kDirect = 1,
  // Into the kernel's IOMMU domain for the peer.
  kShim,
  // Into the holder's container.
  kVfio,
};

struct PeerPlan {
  PeerRoute route = PeerRoute::kDirect;
  // Why unmapping may not stop the peer, as a clause about it. Empty if it is certain to.
  std::string why_quarantine;
  // If so, a peer that is later found with no driver has been unbound.
  bool has_driver = false;

  bool revocable() const { return why_quarantine.empty(); }
  bool operator==(const PeerPlan&) const = default;
};

inline constexpr const char* kCannotBeCut = "its mapping could not be taken out of the IOMMU";

struct PeerRecord : PeerPlan {
  HandleId id{};
  // The memory has an Anchor under that id.
  bool anchored = false;
  uint64_t aperture_bytes = 0;
  // Of the lease's pages.
  std::vector<BusExtent> extents;
  // For kVfio: what its container is stored under. Views may share one.
  HandleId container{};
  bool operator==(const PeerRecord&) const = default;
};

struct PeerRequest {
  std::string peer;
  // The PCI address of the memory's device; empty for `host` and `dma_buf`.
  std::string target;
  std::shared_ptr<Memory> memory;
  Range pages;
  bool writable = false;
  HandleId id{};
  DmaLimits limits;
  // For kVfio: the bus addresses that the pages must lie within, if the holder has chosen.
  std::optional<Range> bus_range;
};

// A peer's way to some pages. It outlasts this object and this process; only Cut ends it.
class PeerView {
 public:
  virtual ~PeerView() = default;
  // Slow. False once it has gone by itself, as with the peer's driver or its container.
  virtual bool Alive() = 0;
  // Slow. Returns whether it is gone. Unless `peer_stopped`, its addresses are not used again
  // while the peer may still have them.
  virtual bool Cut(bool peer_stopped) = 0;
};

struct Attached {
  std::shared_ptr<Anchor> anchor;
  std::shared_ptr<PeerView> view;
  std::vector<BusExtent> extents;
  HandleId container{};
  // Replaces the plan's where only the attaching shows whose memory it is.
  std::optional<std::string> why_quarantine;
};

class Peers {
 public:
  virtual ~Peers() = default;

  // Slow.
  virtual absl::StatusOr<PeerPlan> Plan(const PeerRequest& request) = 0;
  // Slow. `container` is set for kVfio, and only then.
  virtual absl::StatusOr<Attached> Attach(const PeerRequest& request, PeerRoute route,
                                          UniqueFd container) = 0;
  // What an earlier broker attached; null if it did not survive. If it can no longer be cut, the
  // record is changed to say so.
  virtual std::shared_ptr<PeerView> Restore(const std::string& peer, PeerRecord& record) = 0;

  // Slow.
  virtual Mastering MasteringOf(const std::string& peer) = 0;
  // Slow. Turns the bit off if it is on. MasteringOf says whether that worked.
  virtual void StopMastering(const std::string& peer) = 0;
};

}  // namespace barlease::core
