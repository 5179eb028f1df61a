#include "daemon/core/calls.h"

#include "daemon/core/limits.h"
#include "daemon/core/lookup.h"

namespace barlease::core {
namespace {

// Finds the lease, if it is still active. It is called each time that the lock has been taken
// again.
using FindLease = std::function<Found<Lease>()>;

// What a caller brings to a peer view.
struct Wishes {
  DmaLimits limits;
  UniqueFd container;
  std::optional<Range> bus_range;
};

// Turns a caller's `bus_range` into the addresses that the lease's pages may have.
absl::StatusOr<Range> RangeForPages(const Lease& lease, BusExtent asked, uint64_t page) {
  const uint64_t address = Raw(asked.address);
  const uint64_t before = lease->range.offset - lease.pages.offset;
  if (asked.length == 0 && address % page != before) {
    return Error(Reason::kBadRequest,
                 "the lease begins %d bytes into a page, and the bus address %#x does not; give "
                 "one that does, as an IOMMU moves only whole pages of %d bytes",
                 before, address, page);
  }
  const Range range = asked.length == 0 ? Range{address - before, lease.pages.length}
                                        : Range{address, asked.length};
  if (range.length > kUnlimited - range.offset) {
    return Error(Reason::kBadRequest,
                 "the bus addresses from %#x on would wrap round; give lower ones", address);
  }
  if (range.end() / page * page < RoundUp(range.offset, page) + lease.pages.length) {
    return Error(Reason::kDmaLimitsUnmet,
                 "the lease's pages take %d bytes, and do not fit into the %d bus addresses at "
                 "%#x; set more aside, in whole pages",
                 lease.pages.length, range.length, range.offset);
  }
  return range;
}

// A view that was taken over, or made by an earlier try, has its addresses already.
absl::Status CheckLiesWithin(const Lease& lease, Range bus_range) {
  const BusExtent& has = lease->dma->view->extents.front();
  if (lease->dma->view->route == PeerRoute::kVfio && Raw(has.address) >= bus_range.offset &&
      Raw(has.address) + has.length <= bus_range.end()) {
    return absl::OkStatus();
  }
  return Error(Reason::kDmaLimitsUnmet,
               "the peer already reaches the range at bus address %#x, as after a take-over; ask "
               "for that address, or for none",
               Raw(has.address));
}

absl::Status CheckRoomForImport(const Ledger& ledger, const Buffer& buffer) {
  if (buffer.device.identity.kind != DeviceKind::kDmaBuf) return absl::OkStatus();
  const auto imports = [&](LeaseId id) {
    const Dma& dma = ledger.leases.at(id)->dma;
    return dma->view || dma->attaching;
  };
  if (std::cmp_less(std::ranges::count_if(buffer.leases, imports), limits::kPeerViewsPerDmaBuf))
    return absl::OkStatus();
  return Error(Reason::kLimitExceeded,
               "\"%s\" has %d peer views, the most for a dma-buf; lease fewer, longer ranges",
               buffer->name.Full(), limits::kPeerViewsPerDmaBuf);
}

absl::Status CheckPlan(const PeerPlan& plan, const Tenant& tenant, const LeaseTerms& terms) {
  if (terms.require_revocable && !plan.revocable()) {
    return Error(Reason::kViewUnsupported,
                 "peer %s cannot be cut off by force, as %s; see `barlease doctor`, or leave out "
                 "require_revocable",
                 terms.peer, plan.why_quarantine);
  }
  if (plan.route != PeerRoute::kDirect || tenant.physical_addresses) return absl::OkStatus();
  return Error(
      Reason::kRightMissing,
      "peer %s needs physical addresses, as %s, and tenant %s may not have those; ask "
      "an admin for `physical_addresses = true`, or for translation (see `barlease doctor`)",
      terms.peer, plan.why_quarantine, tenant.name);
}

// Returns the holder's tenant, if it may still have a peer view. The copy can be used without the
// lock.
absl::StatusOr<Tenant> OwnerOfPeer(const Ledger& ledger, const Lease& lease) {
  const Tenant& tenant = TenantOf(ledger, lease.holder);
  RETURN_IF_ERROR(CheckPeer(tenant, lease->terms.peer));
  RETURN_IF_ERROR(lease.target.device.CheckReady());
  return tenant;
}

absl::Status CheckContainer(const std::string& peer, const PeerPlan& plan, bool passed) {
  if (passed == (plan.route == PeerRoute::kVfio)) return absl::OkStatus();
  return Error(
      Reason::kBadRequest, "peer %s %s", peer,
      passed ? "is not bound to vfio-pci behind an IOMMU; bind it to that, or pass no container"
             : "is bound to vfio-pci, so only its driver can lease for it; there, pass its "
               "container as vfio_container");
}

// Slow. Makes the view that `before` has begun to attach.
absl::Status Attach(Transaction& tx, const Lease& before, const FindLease& find, Wishes& wishes,
                    uint64_t aperture_bytes) {
  ASSIGN_OR_RETURN(const Tenant tenant, OwnerOfPeer(tx->ledger, before));
  const LeaseTerms terms = before->terms;
  const LeaseId id = before->id;
  const PeerRequest request{.peer = before->terms.peer,
                            .target = before.target.device.identity.pci_address,
                            .memory = before.target.memory,
                            .pages = before.pages,
                            .writable = before->access != Access::kRead,
                            .id = before->dma->attaching->id,
                            .limits = wishes.limits,
                            .bus_range = wishes.bus_range};
  Peers& peers = tx->world.peers;
  PeerPlan plan;
  ASSIGN_OR_RETURN(Attached attached, tx.Unlocked([&]() -> absl::StatusOr<Attached> {
    ASSIGN_OR_RETURN(plan, peers.Plan(request));
    RETURN_IF_ERROR(CheckPlan(plan, tenant, terms));
    RETURN_IF_ERROR(CheckContainer(request.peer, plan, static_cast<bool>(wishes.container)));
    return peers.Attach(request, plan.route, std::move(wishes.container));
  }));
  plan.why_quarantine = attached.why_quarantine.value_or(plan.why_quarantine);
  PeerRecord record{plan,           request.id,       attached.anchor != nullptr,
                    aperture_bytes, attached.extents, attached.container};
  const absl::Status status = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Lease& lease, find());
    ASSIGN_OR_RETURN(const Tenant latest, OwnerOfPeer(tx->ledger, lease));
    RETURN_IF_ERROR(CheckPlan(plan, latest, terms));
    RETURN_IF_ERROR(CheckRoomForExtents(*tx, lease, record.extents.size()));
    return lease.Fit(record.extents, wishes.limits).status();
  }();

  // Nobody has heard the view's addresses, so they may be used again.
  const auto undo = [&] {
    if (!attached.view->Cut(/*peer_stopped=*/true)) return false;
    attached = {};
    return true;
  };
  if (!status.ok() && tx.Unlocked(undo)) return status;
  if (!status.ok()) record.why_quarantine = kCannotBeCut;
  if (Lease* lease = FindRow(tx->ledger.leases, id))
    lease->AddPeerView(std::move(record), std::move(attached));
  return status;
}

// Slow. Forgets the lease's peer view if that has gone by itself.
absl::Status ForgetDeadView(Transaction& tx, const FindLease& find) {
  ASSIGN_OR_RETURN(const Lease& before, find());
  const std::shared_ptr<PeerView> view = before.handles().view;
  if (!view) return absl::OkStatus();
  const bool alive = tx.Unlocked([&] { return view->Alive(); });
  tx->effects.garbage.push_back(view);
  ASSIGN_OR_RETURN(Lease & lease, find());
  if (!alive && lease.handles().view == view) tx->lifecycle.PeerViewGone(lease);
  return absl::OkStatus();
}

// Slow. Returns the lease once it has a peer view.
Found<Lease> OpenPeerView(Transaction& tx, const FindLease& find, Wishes& wishes) {
  RETURN_IF_ERROR(ForgetDeadView(tx, find));
  ASSIGN_OR_RETURN(Lease & lease, find());
  ASSIGN_OR_RETURN(const Tenant tenant, OwnerOfPeer(tx->ledger, lease));
  const LeaseId id = lease->id;
  if (lease->dma->view) {
    RETURN_IF_ERROR(CheckPlan(*lease->dma->view, tenant, lease->terms));
    return lease;
  }
  if (lease->dma->attaching) {
    return Error(Reason::kWrongState,
                 "another call is making the peer view of lease %d; wait for that", Raw(id));
  }
  RETURN_IF_ERROR(CheckRoomForImport(tx->ledger, lease.target));
  RETURN_IF_ERROR(tx->world.journal.CheckRoom());
  const bool container = static_cast<bool>(wishes.container);
  ASSIGN_OR_RETURN(const DeviceCharge reserved, ReserveAperture(tx->ledger, lease));
  // The view needs at most an anchor and a container.
  ASSIGN_OR_RETURN(
      const Charge stored,
      tx->ledger.shares.Take(Pool::kStoredDescriptors, {lease.holder->tenant},
                             lease.target.device.DescriptorsToKeepAlive() + (container ? 1 : 0)));

  // The peer reaches the range before we hear of it, so the lease must not end meanwhile.
  lease.Edit().dma.AttachBegan({HandleId{++tx->ledger.counters.handle}, container});
  const absl::Status status = Attach(tx, lease, find, wishes, reserved.total.amount());
  if (Lease* after = FindRow(tx->ledger.leases, id)) {
    after->Edit().dma.AttachEnded();
    if (IsCutting((*after)->phase)) tx->lifecycle.Advance(*after);
  }
  RETURN_IF_ERROR(status);
  return find();
}

bool IsForPeerView(const Ledger& ledger, Ticket ticket) {
  return ledger.tickets.Find(ticket)->purpose == TicketPurpose(View::kPeer);
}

}  // namespace

absl::StatusOr<BusAddresses> GetBusAddress(Broker& broker, const Caller& caller, LeaseRef ref,
                                           const DmaLimits& limits) {
  RETURN_IF_ERROR(CheckDmaLimits(limits));
  Transaction tx(broker);
  const auto find = [&] { return FindActiveLease(tx->ledger, caller, ref); };
  Wishes wishes{limits};
  ASSIGN_OR_RETURN(Lease & lease, OpenPeerView(tx, find, wishes));
  ASSIGN_OR_RETURN(auto extents, lease.Fit(lease->dma->view->extents, limits));
  return BusAddresses{std::move(extents), lease.Describe(tx->now()),
                      lease.handles().view_anchor
                          ? tx->ledger.tickets.Issue(lease->id, AnchorOf::kPeerView)
                          : Ticket{}};
}

bool AwaitsContainer(Broker& broker, const Identity& identity, Ticket ticket) {
  const Locked tx(broker);
  return FindLeaseOfTicket(tx->ledger, identity, ticket).ok() && IsForPeerView(tx->ledger, ticket);
}

absl::Status PassContainer(Broker& broker, const Identity& identity, Ticket ticket,
                           UniqueFd container, const DmaLimits& limits,
                           std::optional<BusExtent> bus_range) {
  // An unused container is closed only after the lock is let go, since closing it may block.
  Wishes wishes{limits, std::move(container)};
  RETURN_IF_ERROR(CheckDmaLimits(limits));
  Transaction tx(broker);
  const auto find = [&] { return FindLeaseOfTicket(tx->ledger, identity, ticket); };
  ASSIGN_OR_RETURN(const Lease& before, find());
  if (!IsForPeerView(tx->ledger, ticket) || !wishes.container) {
    return Error(Reason::kBadRequest,
                 "`vfio_container` goes with a peer view's ticket and with the container's "
                 "descriptor; see descriptors.proto");
  }
  if (bus_range) {
    ASSIGN_OR_RETURN(wishes.bus_range, RangeForPages(before, *bus_range, tx->world.page_size));
  }
  ASSIGN_OR_RETURN(Lease & lease, OpenPeerView(tx, find, wishes));
  if (wishes.bus_range) RETURN_IF_ERROR(CheckLiesWithin(lease, *wishes.bus_range));
  tx->ledger.tickets.Drop(lease->id, View::kPeer);
  return absl::OkStatus();
}

void InspectPeerViews(Broker& broker) {
  Transaction tx(broker);
  std::vector<std::pair<LeaseId, std::shared_ptr<PeerView>>> views;
  for (const auto& [id, lease] : tx->ledger.leases) {
    // VFIO views are left out. A holder can stall its container, and knows when it has closed it.
    if (lease.state() == LeaseState::kActive && lease->dma->view &&
        lease->dma->view->route != PeerRoute::kVfio) {
      views.emplace_back(id, lease.handles().view);
    }
  }
  if (views.empty()) return;
  tx.Unlocked(
      [&] { return std::erase_if(views, [](const auto& view) { return view.second->Alive(); }); });
  for (const auto& [id, view] : views) {
    Lease* lease = FindRow(tx->ledger.leases, id);
    if (lease == nullptr || lease->handles().view != view || IsCutting((*lease)->phase)) continue;
    tx->lifecycle.PeerViewGone(*lease);
    tx->lifecycle.Revoke(*lease, EndCause::kDeviceFailed, tx->ledger.policy.grace_period);
  }
}

}  // namespace barlease::core
