#include "daemon/core/entries.h"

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
  if (identity.kind == DeviceKind::kDmaBuf && AlwaysWritable(view)) {
    return Error(Reason::kViewUnsupported,
                 "a registered dma-buf has no %s; use the array or the descriptor that was "
                 "registered, or create a buffer on a GPU",
                 view == View::kGpu
                     ? "GPU view, as CUDA cannot import one"
                     : "dma-buf view, as nothing would show when its importer lets go");
  }
  if (view == View::kGpu && pci) {
    return Error(Reason::kViewUnsupported,
                 "%s has no GPU view, as that takes mapping another device's BAR into CUDA; put "
                 "the buffer on a GPU or on host, and have the PCI device reach it as a peer",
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
  const BufferName& name = (*this)->name;
  const Grants& grants = (*this)->grants;
  if (name.tenant != tenant.name) {
    const auto grant = grants.find(tenant.name);
    // A window is the dma-buf's own descriptor, and its exporter maps all of it for a peer.
    const bool of_dma_buf = device.identity.kind == DeviceKind::kDmaBuf;
    const bool needs_write = access != Access::kRead || writable_view || of_dma_buf;
    const char* why = "";
    if (access == Access::kRead && needs_write) {
      why = of_dma_buf ? ", and a registered dma-buf cannot be shared read-only"
                       : ", and a GPU view is always writable, as is a dma-buf";
    }
    if (grant == grants.end() || (needs_write && grant->second.access != Access::kWrite)) {
      return Error(Reason::kRightMissing,
                   "tenant %s has no %s grant on \"%s\"%s; ask tenant %s for one", tenant.name,
                   needs_write ? "write" : "read", name.Full(), why, name.tenant);
    }
  }
  if (!tenant.MayUse(device.identity)) {
    return Error(Reason::kRightMissing,
                 "\"%s\" is on %s, which tenant %s may not use; ask an admin to add it to the "
                 "tenant's `devices`",
                 name.Full(), device.identity.name, tenant.name);
  }
  return absl::OkStatus();
}

absl::Status Buffer::CheckLossless(const Tenant& tenant) const {
  const BufferName& name = (*this)->name;
  const auto grant = (*this)->grants.find(tenant.name);
  if (name.tenant == tenant.name ||
      (grant != (*this)->grants.end() &&
       (grant->second.lossless || grant->second.access == Access::kWrite))) {
    return absl::OkStatus();
  }
  return Error(Reason::kRightMissing,
               "tenant %s may not hold the writer of \"%s\" back; read it lossy, or ask tenant %s "
               "to run `barlease buffer grant %s %s lossless`",
               tenant.name, name.Full(), name.tenant, name.name, tenant.name);
}

void Buffer::Declare(const Grants& declared) {
  BufferRecord& record = Edit();
  for (const auto& [tenant, grant] : record.declared_grants) {
    if (!declared.contains(tenant)) record.grants.erase(tenant);
  }
  for (const auto& [tenant, grant] : declared) {
    const auto before = record.declared_grants.find(tenant);
    if (before == record.declared_grants.end() || before->second != grant)
      record.grants[tenant] = grant;
  }
  record.declared_grants = declared;
}

BufferInfo Buffer::Describe(const Tenant& viewer) const {
  BufferInfo info{**this, device.identity.name, leases.size()};
  if (!viewer.admin && viewer.name != info.name.tenant) {
    std::erase_if(info.grants, [&](const auto& grant) { return grant.first != viewer.name; });
  }
  return info;
}

}  // namespace barlease::core
