#include "daemon/core/policy.h"

#include <absl/algorithm/container.h>

#include "common/text/text.h"

namespace barlease::core {

bool Tenant::Includes(const Identity& identity) const {
  return absl::c_linear_search(uids, identity.uid) ||
         absl::c_find_first_of(gids, identity.gids) != gids.end();
}

bool Tenant::MayUse(const DeviceIdentity& device) const {
  return !devices || device.MatchesAny(*devices);
}

bool Tenant::Owns(const std::string& peer) const { return absl::c_linear_search(peers, peer); }

const DeclaredBuffer* Policy::Declared(const BufferName& name) const {
  const auto found = std::ranges::find(buffers, name, &DeclaredBuffer::name);
  return found == buffers.end() ? nullptr : &*found;
}

const Tenant* Policy::Find(const std::string& name) const {
  for (const Tenant& tenant : tenants) {
    if (tenant.name == name) return &tenant;
  }
  return nullptr;
}

absl::StatusOr<const Tenant*> Policy::Authenticate(const Caller& caller) const {
  for (const Tenant& tenant : tenants) {
    if ((caller.tenant.empty() || caller.tenant == tenant.name) &&
        tenant.Includes(caller.identity)) {
      return &tenant;
    }
  }
  return Error(Reason::kNotATenant,
               "uid %d is in no tenant%s; ask an admin to add it to one in the broker's config",
               caller.identity.uid,
               caller.tenant.empty() ? "" : " named " + text::Quote(caller.tenant));
}

bool Policy::Wants(const DeviceIdentity& device) const {
  if (device.kind == DeviceKind::kPci && !NamedDevices().contains(device.name)) return false;
  return absl::c_any_of(tenants, [&](const Tenant& tenant) { return tenant.MayUse(device); });
}

std::set<std::string> Policy::NamedDevices() const {
  std::set<std::string> named(mps.begin(), mps.end());
  for (const Tenant& tenant : tenants) {
    if (tenant.devices) named.insert(tenant.devices->begin(), tenant.devices->end());
  }
  for (const DeclaredBuffer& buffer : buffers) {
    if (!buffer.device.empty()) named.insert(buffer.device);
  }
  return named;
}

}  // namespace barlease::core
