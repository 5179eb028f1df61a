#include "daemon/core/calls.h"

#include "common/text/text.h"
#include "daemon/core/limits.h"
#include "daemon/core/lookup.h"

namespace barlease::core {
namespace {

absl::Status CheckView(const Ledger& ledger, const Lease& lease, View view) {
  RETURN_IF_ERROR(lease.target.device.CheckReady());
  const Tenant& tenant = TenantOf(ledger, lease.holder);
  if (view == View::kPeer) RETURN_IF_ERROR(CheckPeer(tenant, lease->terms.peer));
  RETURN_IF_ERROR(lease.target.CheckRight(tenant, lease->access, AlwaysWritable(view)));
  return lease.target.device.CheckView(view, lease->terms.require_revocable);
}

absl::Status CheckAddress(const Ledger& ledger, const Lease& lease) {
  const DeviceEntry& device = lease.target.device;
  RETURN_IF_ERROR(device.CheckReady());
  if (device.identity.kind == DeviceKind::kDmaBuf) {
    return Error(Reason::kNoPhysicalAddress,
                 "\"%s\" is a dma-buf, whose exporter tells its addresses only for a peer; name "
                 "your PCI device as the lease's peer, and use the peer view's bus addresses",
                 lease.target->name.Full());
  }
  if (device.traits.aperture_page == 0) {
    return Error(
        Reason::kNoPhysicalAddress,
        "\"%s\" is on %s, whose pages can move, so it has no physical address; put the buffer on a "
        "GPU, or name your PCI device as the lease's peer and use the peer view's bus addresses",
        lease.target->name.Full(), device.identity.name);
  }
  if (!TenantOf(ledger, lease.holder).physical_addresses) {
    return Error(Reason::kRightMissing,
                 "tenant %s may not ask for physical addresses; ask an admin to give it "
                 "`physical_addresses = true`",
                 lease.holder->tenant);
  }
  if (lease->terms.require_revocable) {
    return Error(Reason::kViewUnsupported,
                 "a physical address cannot be cut off by force; use a peer view, or leave out "
                 "require_revocable");
  }
  return absl::OkStatus();
}

// Slow. Opens a window or a GPU view, and describes it in `window`. The lease may be gone
// afterwards.
absl::StatusOr<Handout> OpenView(Transaction& tx, Lease& lease, bool private_window,
                                 WindowRecord& window) {
  RETURN_IF_ERROR(CheckView(tx->ledger, lease, window.view));
  tx->lifecycle.PruneWindows(lease);
  if (const size_t open = lease->windows.list().size(); open >= limits::kWindowsPerLease) {
    return Error(Reason::kLimitExceeded,
                 "lease %d has %d windows open, the most allowed; unmap and close one",
                 Raw(lease->id), open);
  }
  RETURN_IF_ERROR(tx->world.journal.CheckRoom());
  DeviceCharge reserved;
  if (window.view != View::kGpu) {
    ASSIGN_OR_RETURN(reserved, ReserveAperture(tx->ledger, lease));
  }
  window.id = HandleId{++tx->ledger.counters.handle};
  window.aperture_bytes = reserved.total.amount();
  const DeviceKind kind = lease.target.device.identity.kind;
  if (kind == DeviceKind::kDmaBuf && !private_window) {
    return Error(Reason::kViewUnsupported,
                 "nothing shows when a window of a dma-buf has closed; set `private_window` (see "
                 "descriptors.proto), as the client libraries do");
  }
  window.on_holders_word =
      kind == DeviceKind::kDmaBuf ||
      (private_window && kind == DeviceKind::kHost &&
       lease.target.watched_windows.used() >= limits::kWatchedWindowsPerHostBuffer);
  const bool writable = lease->access != Access::kRead || AlwaysWritable(window.view);
  return tx.Unlocked([&, memory = lease.target.memory, pages = lease.pages] {
    return memory->OpenView(window.view, pages, writable,
                            window.on_holders_word ? HandleId{} : window.id);
  });
}

// Slow. Makes an anchor, and describes it in `record`. The lease may be gone afterwards.
absl::StatusOr<std::shared_ptr<Anchor>> Pin(Transaction& tx, const Lease& lease,
                                            AnchorRecord& record) {
  RETURN_IF_ERROR(tx->world.journal.CheckRoom());
  ASSIGN_OR_RETURN(DeviceCharge reserved, ReserveAperture(tx->ledger, lease));
  ASSIGN_OR_RETURN(reserved.stored,
                   tx->ledger.shares.Take(Pool::kStoredDescriptors, {lease.holder->tenant},
                                          lease.target.device.DescriptorsToKeepAlive()));
  const HandleId id{++tx->ledger.counters.handle};
  ASSIGN_OR_RETURN(Pinned pinned,
                   tx.Unlocked([id, memory = lease.target.memory, pages = lease.pages] {
                     return memory->Pin(pages, id);
                   }));
  // If the call fails after all, the anchor is let go without the lock.
  tx->effects.garbage.push_back(pinned.anchor);
  record = {id, reserved.total.amount(), std::move(pinned.extents)};
  return pinned.anchor;
}

}  // namespace

absl::StatusOr<Ticket> MapLease(Broker& broker, const Caller& caller, LeaseRef ref, View view) {
  const Transaction tx(broker);
  ASSIGN_OR_RETURN(Lease & lease, FindActiveLease(tx->ledger, caller, ref));
  RETURN_IF_ERROR(CheckView(tx->ledger, lease, view));
  return tx->ledger.tickets.Issue(lease->id, view);
}

absl::StatusOr<Redeemed> RedeemTicket(Broker& broker, const Identity& identity, Ticket ticket,
                                      bool private_window) {
  // This comes first, so that a descriptor which is not handed out closes without the lock.
  absl::StatusOr<Handout> handout;
  Transaction tx(broker);
  ASSIGN_OR_RETURN(Lease & before, FindLeaseOfTicket(tx->ledger, identity, ticket));
  const auto [id, purpose] = *tx->ledger.tickets.Find(ticket);

  if (const auto* anchor = std::get_if<AnchorOf>(&purpose)) {
    const DmaHandles& handles = before.handles();
    auto shared = *anchor == AnchorOf::kPeerView ? handles.view_anchor : handles.anchor;
    ASSIGN_OR_RETURN(UniqueFd fd,
                     tx.Unlocked([&] { return std::exchange(shared, nullptr)->Share(); }));
    handout = Handout{.kind = Handout::Kind::kAnchor, .fd = std::move(fd)};
    RETURN_IF_ERROR(FindLeaseOfTicket(tx->ledger, identity, ticket).status());
    tx->ledger.tickets.Drop(id, purpose);
    return Redeemed{.handout = *std::move(handout)};
  }
  const View view = std::get<View>(purpose);
  if (view == View::kPeer) {
    return Error(Reason::kBadRequest,
                 "ticket %d is for a peer view; send it with `vfio_container` and the container's "
                 "descriptor, or call GetBusAddress if the peer is not driven through VFIO",
                 Raw(ticket));
  }
  WindowRecord window{.view = view};
  handout = OpenView(tx, before, private_window, window);
  RETURN_IF_ERROR(handout.status());

  ASSIGN_OR_RETURN(Lease & lease, FindLeaseOfTicket(tx->ledger, identity, ticket));
  RETURN_IF_ERROR(CheckView(tx->ledger, lease, view));
  tx->ledger.tickets.Drop(id, purpose);
  window.revocable = handout->revocable;
  window.awaits_word =
      private_window && view == View::kCpu && handout->writable && !window.revocable;
  if (handout->kind != Handout::Kind::kCudaAllocation) lease.AddWindow(window);
  if (view == View::kGpu) lease.Edit().gpu.HandedOut();
  const uint64_t lease_offset = lease->range.offset - handout->covers.offset;
  return Redeemed{*std::move(handout), lease_offset, lease.target.device.identity.uuid, view};
}

absl::StatusOr<LeaseInfo> UnmapLease(Broker& broker, const Caller& caller, LeaseRef ref,
                                     View view) {
  const Transaction tx(broker);
  ASSIGN_OR_RETURN(Lease & lease, FindOwnLease(tx->ledger, caller, ref));
  if (view == View::kPeer) {
    return Error(Reason::kBadRequest,
                 "a peer view lasts as long as its lease; stop the peer, and release lease %d",
                 Raw(lease->id));
  }
  tx->lifecycle.Unmapped(lease, view);
  tx->lifecycle.PruneWindows(lease);
  if (lease->windows.Has(view)) {
    return Error(Reason::kViewInUse,
                 "a window of lease %d is still open in some process; unmap it and close every "
                 "copy of its descriptor first",
                 Raw(lease->id));
  }
  if (view == View::kGpu) lease.Edit().gpu.GivenBack();
  tx->ledger.tickets.Drop(lease->id, view);
  return lease.state() == LeaseState::kQuarantined ? tx->lifecycle.Advance(lease)
                                                   : lease.Describe(tx->now());
}

absl::StatusOr<Addresses> GetPhysicalAddress(Broker& broker, const Caller& caller, LeaseRef ref,
                                             const DmaLimits& limits) {
  RETURN_IF_ERROR(CheckDmaLimits(limits));
  Transaction tx(broker);
  ASSIGN_OR_RETURN(const Lease& before, FindActiveLease(tx->ledger, caller, ref));
  RETURN_IF_ERROR(CheckAddress(tx->ledger, before));
  AnchorRecord fresh;
  std::shared_ptr<Anchor> anchor;
  if (!before->dma->anchor) {
    ASSIGN_OR_RETURN(anchor, Pin(tx, before, fresh));
  }

  ASSIGN_OR_RETURN(Lease & lease, FindActiveLease(tx->ledger, caller, ref));
  RETURN_IF_ERROR(CheckAddress(tx->ledger, lease));
  // Another call may have anchored the lease meanwhile. Its addresses are out, so they win.
  const AnchorRecord& record = lease->dma->anchor ? *lease->dma->anchor : fresh;
  ASSIGN_OR_RETURN(auto extents, lease.Fit(record.extents, limits));
  if (!lease->dma->anchor) {
    RETURN_IF_ERROR(CheckRoomForExtents(*tx, lease, record.extents.size()));
    lease.AddAnchor(std::move(fresh), std::move(anchor));
  }
  return Addresses{std::move(extents),
                   tx->ledger.tickets.Issue(lease->id, AnchorOf::kPhysicalAddresses)};
}

absl::StatusOr<DeviceCharge> ReserveAperture(const Ledger& ledger, const Lease& lease) {
  const Tenant& tenant = TenantOf(ledger, lease.holder);
  DeviceEntry& device = lease.target.device;
  const uint64_t bytes = device.ApertureFootprint(lease.pages);
  const uint64_t used = device.aperture.by_tenant[tenant.name].used();
  if (bytes != 0 && used + bytes > tenant.aperture_quota) {
    return Error(Reason::kQuotaExceeded,
                 "the range takes %s of the aperture of %s, in pages of %s, where tenant %s uses "
                 "%s of its aperture_quota of %s; unmap something, or ask an admin for more",
                 text::FormatSize(bytes), device.identity.name,
                 text::FormatSize(device.traits.aperture_page), tenant.name, text::FormatSize(used),
                 text::FormatSize(tenant.aperture_quota));
  }
  return device.aperture.Take(tenant.name, bytes);
}

absl::Status CheckRoomForExtents(Parts& parts, const Lease& lease, size_t extents) {
  const uint64_t records = extents / limits::kExtentsPerRecord;
  RETURN_IF_ERROR(
      parts.ledger.shares.Take(Pool::kRecords, {lease.holder->tenant}, records).status());
  return parts.world.journal.CheckRoomWith(records);
}

}  // namespace barlease::core
