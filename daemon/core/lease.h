// A lease's row in the ledger.

#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "daemon/core/entries.h"
#include "daemon/core/jobs.h"
#include "daemon/core/shares.h"

namespace barlease::core {

// The objects that keep a lease's addresses valid. They match the anchor and the view of its Dma.
struct DmaHandles {
  std::shared_ptr<Anchor> anchor;
  std::shared_ptr<Anchor> view_anchor;
  std::shared_ptr<PeerView> view;
};

class Lease : public Stored<LeaseRecord> {
 public:
  Lease(LeaseRecord record, Marks& marks, DmaHandles handles, Session& holder, Buffer& target,
        Shares& shares, uint64_t page_size);

  LeaseState state() const { return StateOf((*this)->phase); }
  const DmaHandles& handles() const { return handles_; }
  // Cuts the extents of the lease's pages down to its bytes, and fits them to a DMA engine.
  template <class Run>
  auto Fit(const std::vector<Run>& extents, const DmaLimits& limits) const {
    const Range range = (*this)->range;
    return FitExtents(SliceExtents(extents, {range.offset - pages.offset, range.length}), limits);
  }
  bool VisibleTo(const Tenant& tenant) const {
    return holder->tenant == tenant.name || target.VisibleTo(tenant);
  }
  // Its session or its buffer has ended, and its own end waits in the schedule's backlog.
  bool Doomed() const {
    return state() == LeaseState::kActive && (holder->closed || target->deleted);
  }
  std::vector<Proof> AwaitedProofs() const;
  Situation SituationAt(Time now) const;
  LeaseInfo Describe(Time now) const;

  // These change what the lease takes of the aperture and of the broker, and its charges with that.
  void AddWindow(WindowRecord window);
  void ForgetWindows(const std::function<bool(const WindowRecord&)>& is_gone);
  void AddAnchor(AnchorRecord record, std::shared_ptr<Anchor> anchor);
  void AddPeerView(PeerRecord record, Attached attached);
  // Returns the view and its anchor, which must be destroyed without the lock.
  DmaHandles RemovePeerView();
  void AddSide(SideRecord side);
  void RemoveSide(uint64_t id);

  Session& holder;
  Buffer& target;
  // The range, rounded out to whole pages.
  const Range pages;
  Charge count_charge;
  // The page of a stream's reader.
  PagePointer report;
  // When the schedule next looks at the lease. For an active lease, this is when it expires.
  Time alarm = kNever;
  Jobs jobs;
  // The calls that are answered once the lease no longer waits for a cut.
  std::vector<std::function<void(const LeaseInfo&)>> cut_waiters;

 private:
  // Makes the charges match the record.
  void Recharge();

  DmaHandles handles_;
  Shares& shares_;
  DeviceCharge charge_;
  Charge watched_windows_;
};

}  // namespace barlease::core
