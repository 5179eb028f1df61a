#include "daemon/core/lease.h"

#include <algorithm>

#include "daemon/core/limits.h"

namespace barlease::core {

Lease::Lease(LeaseRecord record, Marks& marks, DmaHandles handles, Session& holder, Buffer& target,
             Shares& shares, uint64_t page_size)
    : Stored(std::move(record), marks),
      holder(holder),
      target(target),
      pages((*this)->range.RoundedOut(page_size)),
      handles_(std::move(handles)),
      shares_(shares) {
  Recharge();
}

std::vector<Proof> Lease::AwaitedProofs() const {
  const LeaseRecord& record = **this;
  std::vector<Proof> proofs;
  // A revocable view counts only if its cut takes so long that the lease is quarantined.
  const bool quarantined = state() == LeaseState::kQuarantined;
  if (quarantined ? !record.windows.list().empty() : !record.windows.AllRevocable())
    proofs.push_back(Proof::kWindowClosed);
  if (record.gpu.held()) proofs.push_back(Proof::kGpuViewReleased);
  if (quarantined ? record.dma.AddressIsOut() : record.dma->may_run)
    proofs.push_back(Proof::kDeviceStopped);
  return proofs;
}

Situation Lease::SituationAt(Time now) const {
  const LeaseRecord& record = **this;
  return jobs.Complete(
      {.phase = record.phase,
       .deadline_passed = record.deadline <= now,
       .has_window = !record.windows.list().empty(),
       .has_gpu_view = record.gpu.held(),
       .dma_may_run = record.dma->may_run,
       .names_peer = !record.terms.peer.empty(),
       .has_view_to_cut = record.windows.AnyRevocable() || record.dma.ViewMayBeCut(),
       .attaching = record.dma->attaching.has_value()},
      now);
}

LeaseInfo Lease::Describe(Time now) const {
  const LeaseRecord& record = **this;
  LeaseInfo info{.id = record.id,
                 .session = record.session,
                 .fencing_number = record.fencing_number,
                 .buffer = target->name,
                 .device = target.device.identity.name,
                 .range = record.range,
                 .access = record.access,
                 .terms = record.terms,
                 .state = state(),
                 .end_cause = record.end_cause,
                 .tenant = holder->tenant,
                 .pid = holder->identity.process.pid,
                 .uid = holder->identity.uid,
                 .awaited_proofs = AwaitedProofs(),
                 .state_age = now - record.since,
                 .cutting = IsCutting(record.phase)};
  if (record.windows.Has(View::kCpu)) {
    const auto spoils = [](const WindowRecord& w) { return w.view == View::kCpu && !w.revocable; };
    info.views.push_back({View::kCpu, std::ranges::none_of(record.windows.list(), spoils)});
  }
  if (record.gpu.held()) info.views.push_back({View::kGpu});
  if (const auto& view = record.dma->view)
    info.views.push_back({View::kPeer, view->revocable(), view->why_quarantine});
  if (record.windows.Has(View::kDmaBuf)) info.views.push_back({View::kDmaBuf});

  if (record.phase == Phase::kCutting) {
    info.time_left = Duration::zero();
  } else if (info.state != LeaseState::kQuarantined && alarm != kNever) {
    info.time_left = std::max(alarm - now, Duration::zero());
  }
  return info;
}

void Lease::AddWindow(WindowRecord window) {
  Edit().windows.Opened(window);
  Recharge();
}

void Lease::ForgetWindows(const std::function<bool(const WindowRecord&)>& is_gone) {
  for (const WindowRecord& window : std::vector((*this)->windows.list())) {
    if (!is_gone(window)) continue;
    Edit().windows.Closed(window.id);
    Recharge();
  }
}

void Lease::AddAnchor(AnchorRecord record, std::shared_ptr<Anchor> anchor) {
  Edit().dma.Anchored(std::move(record));
  handles_.anchor = std::move(anchor);
  Recharge();
}

void Lease::AddPeerView(PeerRecord record, Attached attached) {
  Edit().dma.ViewAttached(std::move(record));
  handles_.view = std::move(attached.view);
  handles_.view_anchor = std::move(attached.anchor);
  Recharge();
}

DmaHandles Lease::RemovePeerView() {
  Edit().dma.ViewGone();
  Recharge();
  return {.view_anchor = std::move(handles_.view_anchor), .view = std::move(handles_.view)};
}

void Lease::AddSide(SideRecord side) {
  Edit().sides.push_back(std::move(side));
  target.leases_with_sides.insert((*this)->id);
  Recharge();
}

void Lease::RemoveSide(uint64_t id) {
  if (std::ranges::count((*this)->sides, id, &SideRecord::id) == 0) return;
  std::erase_if(Edit().sides, [&](const SideRecord& side) { return side.id == id; });
  Recharge();
}

void Lease::Recharge() {
  const LeaseRecord& record = **this;
  uint64_t aperture_bytes = 0;
  uint64_t watched = 0;
  uint64_t descriptors = 0;
  uint64_t records = 1;
  for (const WindowRecord& window : record.windows.list()) {
    aperture_bytes += window.aperture_bytes;
    if (!window.on_holders_word) ++watched;
  }
  if (const auto& anchor = record.dma->anchor) {
    aperture_bytes += anchor->aperture_bytes;
    descriptors += target.device.DescriptorsToKeepAlive();
    records += anchor->extents.size() / limits::kExtentsPerRecord;
  }
  if (const auto& view = record.dma->view) {
    aperture_bytes += view->aperture_bytes;
    if (view->anchored) descriptors += target.device.DescriptorsToKeepAlive();
    if (view->route == PeerRoute::kVfio) ++descriptors;
    records += view->extents.size() / limits::kExtentsPerRecord;
  }
  records += record.sides.size();
  charge_ = target.device.aperture.Take(holder->tenant, aperture_bytes);
  charge_.stored = shares_.Force(Pool::kStoredDescriptors, holder->tenant, descriptors);
  charge_.records = shares_.Force(Pool::kRecords, holder->tenant, records);
  watched_windows_ = target.watched_windows.Take(watched);
}

}  // namespace barlease::core
