// Making peer views. Ledger::Finish ends them.

#include "daemon/core/broker.h"
#include "daemon/core/lookup.h"

namespace barlease::core {
namespace {

// What a plan is judged by, copied so that it can be used without the lock.
struct Terms {
  std::string peer;
  std::string tenant;
  bool physical_addresses = false;
  bool require_revocable = false;

  absl::Status Check(const PeerPlan& plan) const {
    if (require_revocable && !plan.revocable()) {
      return Error(Reason::kViewUnsupported,
                   "peer %s cannot be cut off by force, as %s; see `barlease doctor`, or leave out "
                   "require_revocable",
                   peer, plan.why_quarantine);
    }
    if (plan.route == PeerRoute::kDirect && !physical_addresses) {
      return Error(
          Reason::kRightMissing,
          "peer %s needs physical addresses, as %s, and tenant %s may not have those; ask "
          "an admin for `physical_addresses = true`, or for translation (see `barlease doctor`)",
          peer, plan.why_quarantine, tenant);
    }
    return absl::OkStatus();
  }
};

absl::StatusOr<Terms> TermsOf(const Ledger& ledger, const Lease& lease) {
  const Tenant& tenant = TenantOf(ledger, *lease.holder);
  RETURN_IF_ERROR(CheckPeer(tenant, lease.peer));
  RETURN_IF_ERROR(lease.target->device->CheckReady());
  return Terms{lease.peer, tenant.name, tenant.physical_addresses, lease.require_revocable};
}

absl::Status CheckContainer(const std::string& peer, const PeerPlan& plan, bool passed) {
  if (passed == (plan.route == PeerRoute::kVfio)) return absl::OkStatus();
  return Error(
      Reason::kBadRequest, "peer %s %s", peer,
      passed ? "is not bound to vfio-pci behind an IOMMU; bind it to that, or pass no container"
             : "is bound to vfio-pci, so only its driver can lease for it; there, pass its "
               "container as vfio_container");
}

absl::StatusOr<std::vector<BusExtent>> ExtentsOf(const Lease& lease, const PeerRecord& record,
                                                 const DmaLimits& limits) {
  const Range bytes{lease.range.offset - lease.pages.offset, lease.range.length};
  return FitExtents(SliceExtents(record.extents, bytes), limits);
}

}  // namespace

absl::StatusOr<Lease*> Broker::OpenPeerView(Transaction& transaction, const FindLease& find,
                                            UniqueFd& container, const DmaLimits& limits) {
  ASSIGN_OR_RETURN(Lease * lease, find());
  if (const std::shared_ptr<PeerView> view = lease->attached) {
    const bool alive = transaction.Unlocked([&] { return view->Alive(); });
    ledger_.garbage.push_back(view);
    ASSIGN_OR_RETURN(lease, find());
    if (!alive && lease->attached == view) ledger_.DropPeerView(*lease);
  }
  ASSIGN_OR_RETURN(const Terms terms, TermsOf(ledger_, *lease));
  if (lease->peer_view) {
    RETURN_IF_ERROR(terms.Check(*lease->peer_view));
    return lease;
  }
  if (lease->attaching) {
    return Error(Reason::kWrongState,
                 "another call is making the peer view of lease %d; wait for that", Raw(lease->id));
  }
  RETURN_IF_ERROR(journal_.CheckRoom());
  ASSIGN_OR_RETURN(const DeviceCharge reserved, ReserveAperture(*lease));
  // For an anchor and a container, at the most.
  ASSIGN_OR_RETURN(
      const Charge stored,
      ledger_.shares.Take(Pool::kStoredDescriptors, {lease->holder->tenant},
                          lease->target->device->DescriptorsToKeepAlive() + (container ? 1 : 0)));

  // The peer reaches the range before we hear of it, so the lease must not end meanwhile.
  const LeaseId id = lease->id;
  lease->attaching = {HandleId{++ledger_.counters.handle}, static_cast<bool>(container)};
  ledger_.Touch(*lease);
  const absl::Status status =
      Attach(transaction, *lease, find, container, limits, reserved.total.amount());
  if (const auto found = ledger_.leases.find(id); found != ledger_.leases.end()) {
    found->second.attaching.reset();
    ledger_.Touch(found->second);
    if (found->second.cutting()) ledger_.Settle(found->second);
  }
  RETURN_IF_ERROR(status);
  return find();
}

absl::Status Broker::Attach(Transaction& transaction, const Lease& begun, const FindLease& find,
                            UniqueFd& container, const DmaLimits& limits, uint64_t aperture_bytes) {
  ASSIGN_OR_RETURN(const Terms terms, TermsOf(ledger_, begun));
  const LeaseId id = begun.id;
  const PeerRequest request{.peer = begun.peer,
                            .target = begun.target->device->identity.pci_address,
                            .memory = begun.target->memory,
                            .pages = begun.pages,
                            .writable = begun.access != Access::kRead,
                            .id = begun.attaching->id,
                            .limits = limits};
  PeerPlan plan;
  ASSIGN_OR_RETURN(Attached attached, transaction.Unlocked([&]() -> absl::StatusOr<Attached> {
    ASSIGN_OR_RETURN(plan, peers_.Plan(request));
    RETURN_IF_ERROR(terms.Check(plan));
    RETURN_IF_ERROR(CheckContainer(request.peer, plan, static_cast<bool>(container)));
    return peers_.Attach(request, plan.route, std::move(container));
  }));
  PeerRecord record{plan,           request.id,       attached.anchor != nullptr,
                    aperture_bytes, attached.extents, attached.container};
  const absl::Status status = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Lease* lease, find());
    ASSIGN_OR_RETURN(const Terms latest, TermsOf(ledger_, *lease));
    RETURN_IF_ERROR(latest.Check(plan));
    RETURN_IF_ERROR(CheckRoomForExtents(*lease, record.extents.size()));
    return ExtentsOf(*lease, record, limits).status();
  }();

  // Nobody has heard its addresses, so they may be used again.
  const auto undo = [&] {
    if (!attached.view->Cut(/*device_stopped=*/true)) return false;
    attached = {};
    return true;
  };
  if (!status.ok() && transaction.Unlocked(undo)) return status;
  const auto found = ledger_.leases.find(id);
  if (found == ledger_.leases.end()) return status;
  Lease& lease = found->second;
  if (!status.ok()) record.why_quarantine = kCannotBeCut;
  lease.device_may_run |= !record.revocable();
  ledger_.AddPeerView(lease, std::move(record), std::move(attached.view),
                      std::move(attached.anchor));
  return status;
}

absl::StatusOr<BusAddresses> Broker::GetBusAddress(const Caller& caller, LeaseRef ref,
                                                   const DmaLimits& limits) {
  RETURN_IF_ERROR(CheckDmaLimits(limits));
  Transaction transaction(*this);
  const auto find = [&] { return FindActiveLease(ledger_, caller, ref); };
  UniqueFd none;
  ASSIGN_OR_RETURN(Lease * lease, OpenPeerView(transaction, find, none, limits));
  ASSIGN_OR_RETURN(auto extents, ExtentsOf(*lease, *lease->peer_view, limits));
  return BusAddresses{
      std::move(extents), lease->Describe(ledger_.now),
      lease->peer_anchor ? ledger_.IssueTicket(*lease, TicketKind::kPeerAnchor) : Ticket{}};
}

bool Broker::AwaitsContainer(const Identity& identity, Ticket ticket) {
  const std::lock_guard lock(mutex_);
  return FindLeaseOfTicket(ledger_, identity, ticket).ok() &&
         ledger_.tickets.at(ticket).kind == TicketKind::kPeer;
}

absl::Status Broker::PassContainer(const Identity& identity, Ticket ticket, UniqueFd container,
                                   const DmaLimits& limits) {
  RETURN_IF_ERROR(CheckDmaLimits(limits));
  Transaction transaction(*this);
  const auto find = [&] { return FindLeaseOfTicket(ledger_, identity, ticket); };
  RETURN_IF_ERROR(find().status());
  if (ledger_.tickets.at(ticket).kind != TicketKind::kPeer || !container) {
    return Error(Reason::kBadRequest,
                 "`vfio_container` goes with a peer view's ticket and with the container's "
                 "descriptor; see descriptors.proto");
  }
  // If it is not used, it is closed after the lock is let go, since that may block.
  ASSIGN_OR_RETURN(Lease * lease, OpenPeerView(transaction, find, container, limits));
  ledger_.DropTicket(*lease, TicketKind::kPeer);
  return absl::OkStatus();
}

void Broker::InspectPeerViews() {
  Transaction transaction(*this);
  std::vector<std::pair<LeaseId, std::shared_ptr<PeerView>>> views;
  for (const auto& [id, lease] : ledger_.leases) {
    // A holder can stall its container, and needs no telling that it has closed that.
    if (lease.state == LeaseState::kActive && lease.peer_view &&
        lease.peer_view->route == PeerRoute::kShim) {
      views.emplace_back(id, lease.attached);
    }
  }
  if (views.empty()) return;
  transaction.Unlocked(
      [&] { return std::erase_if(views, [](const auto& view) { return view.second->Alive(); }); });
  for (const auto& [id, view] : views) {
    const auto found = ledger_.leases.find(id);
    if (found == ledger_.leases.end() || found->second.attached != view || found->second.cutting())
      continue;
    ledger_.DropPeerView(found->second);
    ledger_.Revoke(found->second, EndCause::kDeviceFailed, ledger_.policy.grace_period);
  }
}

void Broker::AbandonAttaching(Lease& lease) {
  const Attaching attaching = std::exchange(lease.attaching, std::nullopt).value();
  // Where in the container the mapping went, if it was made, is not known.
  lease.device_may_run |= attaching.through_vfio;
  PeerRecord record{{PeerRoute::kShim}, attaching.id};
  if (const std::shared_ptr<PeerView> view = peers_.Restore(lease.peer, record)) {
    lease.device_may_run |= !view->Cut(/*device_stopped=*/true);
  }
}

bool Broker::RestorePeerView(Lease& lease, PeerRecord record) {
  std::shared_ptr<PeerView> view = peers_.Restore(lease.peer, record);
  std::shared_ptr<Anchor> anchor =
      record.anchored ? lease.target->memory->RestoreAnchor(record.id) : nullptr;
  if (!view) return false;
  const bool whole = record.anchored == (anchor != nullptr);
  lease.device_may_run |= !record.revocable();
  ledger_.AddPeerView(lease, std::move(record), std::move(view), std::move(anchor));
  return whole;
}

}  // namespace barlease::core
