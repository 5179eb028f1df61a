// Views and addresses: the calls that give a holder access, which must later be proved gone.

#include <algorithm>

#include "common/text/text.h"
#include "daemon/core/broker.h"
#include "daemon/core/limits.h"
#include "daemon/core/lookup.h"

namespace barlease::core {
namespace {

absl::Status CheckView(const Ledger& ledger, const Lease& lease, View view) {
  RETURN_IF_ERROR(lease.target->device->CheckReady());
  const Tenant& tenant = TenantOf(ledger, *lease.holder);
  if (view == View::kPeer) RETURN_IF_ERROR(CheckPeer(tenant, lease.peer));
  RETURN_IF_ERROR(lease.target->CheckRight(tenant, lease.access, AlwaysWritable(view)));
  return lease.target->device->CheckView(view, lease.require_revocable);
}

absl::Status CheckAddress(const Ledger& ledger, const Lease& lease) {
  const DeviceEntry& device = *lease.target->device;
  RETURN_IF_ERROR(device.CheckReady());
  if (device.traits.aperture_page == 0) {
    return Error(
        Reason::kNoPhysicalAddress,
        "\"%s\" is on %s, whose pages can move, so it has no physical address; put the buffer on a "
        "GPU, or name your device as the lease's peer and use the peer view's bus addresses",
        lease.target->name.Full(), device.identity.name);
  }
  if (!TenantOf(ledger, *lease.holder).physical_addresses) {
    return Error(Reason::kRightMissing,
                 "tenant %s may not ask for physical addresses; ask an admin to give it "
                 "`physical_addresses = true`",
                 lease.holder->tenant);
  }
  if (lease.require_revocable) {
    return Error(Reason::kViewUnsupported,
                 "a physical address cannot be cut off by force; use a peer view, or leave out "
                 "require_revocable");
  }
  return absl::OkStatus();
}

absl::Status CheckWindowCount(const Lease& lease) {
  if (lease.windows.size() < limits::kWindowsPerLease) return absl::OkStatus();
  return Error(Reason::kLimitExceeded,
               "lease %d has %d windows open, the most allowed; unmap and close one", Raw(lease.id),
               lease.windows.size());
}

}  // namespace

absl::StatusOr<DeviceCharge> Broker::ReserveAperture(const Lease& lease) {
  const Tenant& tenant = TenantOf(ledger_, *lease.holder);
  DeviceEntry& device = *lease.target->device;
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

absl::Status Broker::CheckRoomForExtents(const Lease& lease, size_t extents) {
  const uint64_t records = extents / limits::kExtentsPerRecord;
  RETURN_IF_ERROR(ledger_.shares.Take(Pool::kRecords, {lease.holder->tenant}, records).status());
  return journal_.CheckRoomWith(records);
}

absl::StatusOr<Ticket> Broker::Map(const Caller& caller, LeaseRef ref, View view) {
  const Transaction transaction(*this);
  ASSIGN_OR_RETURN(Lease * lease, FindActiveLease(ledger_, caller, ref));
  RETURN_IF_ERROR(CheckView(ledger_, *lease, view));
  return ledger_.IssueTicket(*lease, static_cast<TicketKind>(view));
}

absl::StatusOr<Redeemed> Broker::Redeem(const Identity& identity, Ticket ticket,
                                        bool private_window) {
  // Declared first, so that a descriptor which is not handed out closes without the lock.
  absl::StatusOr<Handout> handout;
  Transaction transaction(*this);
  ASSIGN_OR_RETURN(Lease * lease, FindLeaseOfTicket(ledger_, identity, ticket));
  const TicketKind kind = ledger_.tickets.at(ticket).kind;

  if (kind == TicketKind::kPeer) {
    return Error(Reason::kBadRequest,
                 "ticket %d is for a peer view; send it with `vfio_container` and the container's "
                 "descriptor, or call GetBusAddress if the peer is not driven through VFIO",
                 Raw(ticket));
  }
  if (kind == TicketKind::kAnchor || kind == TicketKind::kPeerAnchor) {
    const auto& held = kind == TicketKind::kAnchor ? lease->pinned : lease->peer_anchor;
    handout = transaction.Unlocked([anchor = held]() -> absl::StatusOr<Handout> {
      ASSIGN_OR_RETURN(UniqueFd fd, anchor->Share());
      return Handout{.kind = Handout::Kind::kAnchor, .fd = std::move(fd)};
    });
    RETURN_IF_ERROR(handout.status());
    ASSIGN_OR_RETURN(lease, FindLeaseOfTicket(ledger_, identity, ticket));
    ledger_.DropTicket(*lease, kind);
    return Redeemed{.handout = *std::move(handout)};
  }

  const auto view = static_cast<View>(kind);
  RETURN_IF_ERROR(CheckView(ledger_, *lease, view));
  ledger_.PruneWindows(*lease);
  RETURN_IF_ERROR(CheckWindowCount(*lease));
  RETURN_IF_ERROR(journal_.CheckRoom());
  DeviceCharge reserved;
  if (view != View::kGpu) {
    ASSIGN_OR_RETURN(reserved, ReserveAperture(*lease));
  }
  const HandleId id{++ledger_.counters.handle};
  const bool writable = lease->access != Access::kRead || AlwaysWritable(view);
  const bool on_holders_word =
      private_window && lease->target->device->identity.kind == DeviceKind::kHost &&
      lease->target->watched_windows >= limits::kWatchedWindowsPerHostBuffer;
  handout = transaction.Unlocked([&, memory = lease->target->memory, pages = lease->pages] {
    return memory->OpenView(view, pages, writable, on_holders_word ? HandleId{} : id);
  });
  RETURN_IF_ERROR(handout.status());

  ASSIGN_OR_RETURN(lease, FindLeaseOfTicket(ledger_, identity, ticket));
  RETURN_IF_ERROR(CheckView(ledger_, *lease, view));
  ledger_.DropTicket(*lease, kind);
  if (handout->kind != Handout::Kind::kCudaAllocation) {
    ledger_.AddWindow(*lease,
                      {id, view, reserved.total.amount(), handout->revocable, on_holders_word});
  }
  if (view == View::kGpu) lease->gpu_view = true;
  ledger_.Touch(*lease);
  const uint64_t lease_offset = lease->range.offset - handout->covers.offset;
  return Redeemed{*std::move(handout), lease_offset, lease->target->device->identity.uuid, view};
}

absl::StatusOr<LeaseInfo> Broker::Unmap(const Caller& caller, LeaseRef ref, View view) {
  const Transaction transaction(*this);
  ASSIGN_OR_RETURN(Lease * lease, FindOwnLease(ledger_, caller, ref));
  if (view == View::kPeer) {
    return Error(Reason::kBadRequest,
                 "a peer view lasts as long as its lease; stop the device, and release lease %d",
                 Raw(lease->id));
  }
  ledger_.ForgetPrivateWindows(*lease, view);
  ledger_.PruneWindows(*lease);
  if (lease->HasWindow(view)) {
    return Error(Reason::kViewInUse,
                 "a window of lease %d is still open in some process; unmap it and close every "
                 "copy of its descriptor first",
                 Raw(lease->id));
  }
  if (view == View::kGpu) lease->gpu_view = false;
  ledger_.DropTicket(*lease, static_cast<TicketKind>(view));
  ledger_.Touch(*lease);
  return lease->state == LeaseState::kQuarantined ? ledger_.Settle(*lease)
                                                  : lease->Describe(ledger_.now);
}

absl::StatusOr<Addresses> Broker::GetPhysicalAddress(const Caller& caller, LeaseRef ref,
                                                     const DmaLimits& limits) {
  RETURN_IF_ERROR(CheckDmaLimits(limits));
  Transaction transaction(*this);
  ASSIGN_OR_RETURN(Lease * lease, FindActiveLease(ledger_, caller, ref));
  RETURN_IF_ERROR(CheckAddress(ledger_, *lease));

  AnchorRecord fresh;
  std::shared_ptr<Anchor> anchor;
  DeviceCharge reserved;
  if (!lease->anchor) {
    RETURN_IF_ERROR(journal_.CheckRoom());
    ASSIGN_OR_RETURN(reserved, ReserveAperture(*lease));
    ASSIGN_OR_RETURN(reserved.stored,
                     ledger_.shares.Take(Pool::kStoredDescriptors, {lease->holder->tenant},
                                         lease->target->device->DescriptorsToKeepAlive()));
    const HandleId id{++ledger_.counters.handle};
    ASSIGN_OR_RETURN(Pinned pinned, transaction.Unlocked(
                                        [id, memory = lease->target->memory, pages = lease->pages] {
                                          return memory->Pin(pages, id);
                                        }));
    fresh = {id, reserved.total.amount(), std::move(pinned.extents)};
    anchor = std::move(pinned.anchor);
    ledger_.garbage.push_back(anchor);
    ASSIGN_OR_RETURN(lease, FindActiveLease(ledger_, caller, ref));
    RETURN_IF_ERROR(CheckAddress(ledger_, *lease));
  }

  // Another call may have anchored the lease meanwhile, and its addresses are out.
  const AnchorRecord& record = lease->anchor ? *lease->anchor : fresh;
  const Range bytes{lease->range.offset - lease->pages.offset, lease->range.length};
  ASSIGN_OR_RETURN(auto extents, FitExtents(SliceExtents(record.extents, bytes), limits));
  if (!lease->anchor) {
    RETURN_IF_ERROR(CheckRoomForExtents(*lease, fresh.extents.size()));
    lease->device_may_run = true;
    ledger_.AddAnchor(*lease, std::move(fresh), std::move(anchor));
  }
  return Addresses{std::move(extents), ledger_.IssueTicket(*lease, TicketKind::kAnchor)};
}

}  // namespace barlease::core
