#include "daemon/core/entries.h"

#include <algorithm>

namespace barlease::core {

absl::Status DeviceEntry::CheckReady() const {
  if (state == DeviceState::kReady) return absl::OkStatus();
  if (state == DeviceState::kFailed) {
    return Error(Reason::kDeviceUnavailable, "%s cannot be used: %s", identity.name, problem);
  }
  return Error(Reason::kDeviceUnavailable,
               "%s is %s; an admin brings it back with `barlease device resume %s`", identity.name,
               state == DeviceState::kDraining ? "draining" : "drained", identity.name);
}

absl::Status DeviceEntry::CheckView(View view, bool require_revocable) const {
  const bool pci = identity.kind == DeviceKind::kPci;
  if (view == View::kGpu && pci) {
    return Error(Reason::kViewUnsupported,
                 "%s has no GPU view, as that takes mapping another device's BAR into CUDA; put "
                 "the buffer on a GPU or on host, and have the device reach it as a peer",
                 identity.name);
  }
  if (view == View::kDmaBuf && identity.kind != DeviceKind::kCuda) {
    return Error(Reason::kViewUnsupported,
                 "only a GPU's memory is exported as a dma-buf, and this buffer is on %s; put it "
                 "on a GPU, or use another view",
                 identity.name);
  }
  if (view == View::kPeer || (view == View::kCpu && device->CutsWindows())) {
    return absl::OkStatus();
  }
  if (view == View::kCpu && pci) {
    return Error(
        Reason::kViewUnsupported,
        "a CPU view of %s needs the kernel shim, since the only other descriptor reaches "
        "the whole BAR; have an admin load it (see `barlease doctor`), or do with a peer view",
        identity.name);
  }
  if (!require_revocable) return absl::OkStatus();
  const bool wants_shim = view == View::kCpu && identity.kind == DeviceKind::kCuda;
  return Error(Reason::kViewUnsupported,
               "%s of %s cannot be cut off by force%s; leave out require_revocable, and a forced "
               "end quarantines the range instead",
               view == View::kCpu ? "a CPU view" : "a GPU view or dma-buf", identity.name,
               wants_shim ? " without the kernel shim (see `barlease doctor`)" : "");
}

absl::Status Buffer::CheckRight(const Tenant& tenant, Access access, bool writable_view) const {
  if (name.tenant != tenant.name) {
    const auto grant = grants.find(tenant.name);
    const bool needs_write = access != Access::kRead || writable_view;
    if (grant == grants.end() || (needs_write && grant->second != Access::kWrite)) {
      return Error(Reason::kRightMissing,
                   "tenant %s has no %s grant on \"%s\"%s; ask tenant %s for one", tenant.name,
                   needs_write ? "write" : "read", name.Full(),
                   access == Access::kRead && writable_view
                       ? ", and a GPU view is always writable, as is a dma-buf"
                       : "",
                   name.tenant);
    }
  }
  if (!tenant.MayUse(device->identity)) {
    return Error(Reason::kRightMissing,
                 "\"%s\" is on %s, which tenant %s may not use; ask an admin to add it to the "
                 "tenant's `devices`",
                 name.Full(), device->identity.name, tenant.name);
  }
  return absl::OkStatus();
}

void Buffer::Declare(const Grants& declared) {
  for (const auto& [tenant, access] : declared_grants) {
    if (!declared.contains(tenant)) grants.erase(tenant);
  }
  for (const auto& [tenant, access] : declared) {
    const auto before = declared_grants.find(tenant);
    if (before == declared_grants.end() || before->second != access) grants[tenant] = access;
  }
  declared_grants = declared;
}

BufferInfo Buffer::Describe(const Tenant& viewer) const {
  BufferInfo info{name,    device->identity.name, size,  footprint, session.has_value(),
                  deleted, leases.size(),         grants};
  if (!viewer.admin && viewer.name != name.tenant) {
    std::erase_if(info.grants, [&](const auto& grant) { return grant.first != viewer.name; });
  }
  return info;
}

bool Lease::HasWindow(View view) const {
  return std::any_of(windows.begin(), windows.end(),
                     [&](const WindowRecord& window) { return window.view == view; });
}

std::vector<Proof> Lease::AwaitedProofs() const {
  std::vector<Proof> proofs;
  // What is revocable counts only if cutting it takes so long that the lease is quarantined.
  const bool stuck = state == LeaseState::kQuarantined;
  if (std::any_of(windows.begin(), windows.end(),
                  [&](const WindowRecord& window) { return stuck || !window.revocable; })) {
    proofs.push_back(Proof::kWindowClosed);
  }
  if (gpu_view) proofs.push_back(Proof::kGpuViewReleased);
  if (device_may_run || (stuck && (peer_view || attaching)))
    proofs.push_back(Proof::kDeviceStopped);
  return proofs;
}

LeaseInfo Lease::Describe(Time now) const {
  LeaseInfo info{.id = id,
                 .session = session,
                 .fencing_number = fencing_number,
                 .buffer = target->name,
                 .device = target->device->identity.name,
                 .range = range,
                 .access = access,
                 .state = state,
                 .end_cause = end_cause,
                 .tenant = holder->tenant,
                 .pid = holder->identity.process.pid,
                 .uid = holder->identity.uid,
                 .awaited_proofs = AwaitedProofs(),
                 .state_age = now - since,
                 .time_to_live = time_to_live,
                 .peer = peer,
                 .cutting = cutting(),
                 .resident_loop = resident_loop};
  if (HasWindow(View::kCpu)) {
    info.views.push_back(
        {View::kCpu, std::all_of(windows.begin(), windows.end(), [](const WindowRecord& window) {
           return window.revocable || window.view != View::kCpu;
         })});
  }
  if (gpu_view) info.views.push_back({View::kGpu});
  if (peer_view)
    info.views.push_back({View::kPeer, peer_view->revocable(), peer_view->why_quarantine});
  if (HasWindow(View::kDmaBuf)) info.views.push_back({View::kDmaBuf});
  if (deadline != kNever) info.time_left = std::max(deadline - now, Duration::zero());
  return info;
}

}  // namespace barlease::core
