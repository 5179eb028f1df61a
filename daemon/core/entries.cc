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

absl::Status Buffer::CheckRight(const Tenant& tenant, Access access, bool gpu_view) const {
  if (name.tenant != tenant.name) {
    const auto grant = grants.find(tenant.name);
    const bool needs_write = access != Access::kRead || gpu_view;
    if (grant == grants.end() || (needs_write && grant->second != Access::kWrite)) {
      return Error(Reason::kRightMissing,
                   "tenant %s has no %s grant on \"%s\"%s; ask tenant %s for one", tenant.name,
                   needs_write ? "write" : "read", name.Full(),
                   access == Access::kRead && gpu_view ? ", and a GPU view is always writable" : "",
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

bool Lease::HasWindow(ViewKind view) const {
  return std::any_of(windows.begin(), windows.end(),
                     [&](const WindowRecord& window) { return window.view == view; });
}

std::vector<Proof> Lease::AwaitedProofs() const {
  std::vector<Proof> proofs;
  if (!windows.empty()) proofs.push_back(Proof::kWindowClosed);
  if (gpu_view) proofs.push_back(Proof::kGpuViewReleased);
  if (device_may_run) proofs.push_back(Proof::kDeviceStopped);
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
                 .time_to_live = time_to_live};
  if (HasWindow(ViewKind::kCpu)) info.views.push_back(ViewKind::kCpu);
  if (gpu_view) info.views.push_back(ViewKind::kGpu);
  if (deadline != kNever) info.time_left = std::max(deadline - now, Duration::zero());
  return info;
}

}  // namespace barlease::core
