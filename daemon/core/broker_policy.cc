// Putting a policy into force.

#include "common/text/text.h"
#include "daemon/core/broker.h"
#include "daemon/core/lookup.h"

namespace barlease::core {

absl::Status Broker::ApplyPolicy(Policy policy) {
  Transaction transaction(*this);
  if (absl::Status status = CheckDeclaredBuffers(policy); !status.ok()) {
    // At start-up there is no policy to keep, and refusing would cost every tenant its state.
    if (!ledger_.policy.tenants.empty()) return status;
    ledger_.outbox.emplace_back([this, status] { warn_(std::string(status.message())); });
  }
  ledger_.policy = std::move(policy);
  std::set<std::string> tenants;
  for (const Tenant& tenant : ledger_.policy.tenants) tenants.insert(tenant.name);
  ledger_.shares.SetTenants(std::move(tenants));

  // From here on, every open session's tenant is in the policy again.
  ForEach(ledger_.sessions, [&](Session& session) {
    if (session.closed || ledger_.policy.Authenticate(session.AsCaller()).ok()) return;
    const std::string warning = absl::StrFormat(
        "the config does not have uid %d in a tenant %s, so pid %d loses its session and %d "
        "lease(s); if that is not meant, check --config",
        session.identity.uid, session.tenant, session.identity.process.pid, session.leases.size());
    ledger_.outbox.emplace_back([this, warning] { warn_(warning); });
    ledger_.CloseSession(session, EndCause::kRightWithdrawn, ledger_.policy.grace_period);
  });
  ledger_.watchers.EndUnauthorized();
  for (const DeclaredBuffer& declared : ledger_.policy.buffers) {
    const auto found = ledger_.buffers_by_name.find(declared.name);
    if (found == ledger_.buffers_by_name.end()) continue;
    found->second->Declare(declared.grants);
    ledger_.Touch(*found->second);
  }
  ForEach(ledger_.buffers, [&](Buffer& buffer) { RevokeUnauthorized(buffer); });

  for (DeviceEntry& device : ledger_.devices) {
    // A device that has left the config stays open for as long as it has buffers.
    device.wanted =
        device.identity.kind == DeviceKind::kHost || ledger_.policy.Wants(device.identity);
  }
  for (DeviceEntry& device : ledger_.devices) {
    if (device.state != DeviceState::kDrained || device.switching) continue;
    if (!ledger_.drained.contains(device.key())) {
      if (device.wanted) StartDevice(transaction, device);
    } else if (device.memory.total.used() != 0) {
      SetDeviceState(device, DeviceState::kDraining);
    }
  }
  CreateDeclaredBuffers(transaction);
  return absl::OkStatus();
}

absl::Status Broker::CheckDeclaredBuffers(const Policy& policy) {
  for (const DeclaredBuffer& declared : policy.buffers) {
    const auto found = ledger_.buffers_by_name.find(declared.name);
    if (found == ledger_.buffers_by_name.end()) continue;
    const Buffer& buffer = *found->second;
    if (!declared.Fits(buffer.size, buffer.device->identity)) {
      return Error(Reason::kBufferExists,
                   "the config declares \"%s\" differently from the buffer that exists, which has "
                   "%s on %s; delete that buffer first, or declare it as it is",
                   declared.name.Full(), text::FormatSize(buffer.size),
                   buffer.device->identity.name);
    }
  }
  return absl::OkStatus();
}

void Broker::CreateDeclaredBuffers(Transaction& transaction) {
  // A copy, as the lock is let go in between.
  const Policy policy = ledger_.policy;
  for (const DeclaredBuffer& declared : policy.buffers) {
    if (ledger_.buffers_by_name.contains(declared.name)) continue;
    const absl::StatusOr<Buffer*> buffer =
        Create(transaction, *policy.Find(declared.name.tenant),
               {.name = declared.name.name, .size = declared.size, .device = declared.device});
    if (buffer.ok()) {
      (*buffer)->Declare(declared.grants);
    } else {
      ledger_.outbox.emplace_back([this, name = declared.name.Full(), status = buffer.status()] {
        warn_(absl::StrFormat("cannot create the declared buffer \"%s\": %s", name,
                              status.message()));
      });
    }
  }
}

TenantInfo Broker::Describe(const Tenant& tenant) {
  TenantInfo info{.tenant = tenant};
  for (DeviceEntry& device : ledger_.devices) {
    if (!tenant.MayUse(device.identity)) continue;
    const std::string& name = info.devices.emplace_back(device.identity.name);
    info.quotas.push_back({Resource::kMemory, name, device.memory.by_tenant[tenant.name].used(),
                           tenant.memory_quota});
    if (device.identity.kind == DeviceKind::kHost) continue;
    info.quotas.push_back({Resource::kAperture, name, device.aperture.by_tenant[tenant.name].used(),
                           tenant.aperture_quota});
  }
  const TenantAccounts& accounts = ledger_.tenant_accounts[tenant.name];
  info.quotas.push_back({Resource::kLeases, "", accounts.leases.used(), tenant.max_leases});
  info.quotas.push_back(
      {Resource::kConnections, "", accounts.connections.used(), tenant.max_connections});
  return info;
}

absl::StatusOr<std::vector<TenantInfo>> Broker::ListTenants(const Caller& caller) {
  const Transaction transaction(*this);
  ASSIGN_OR_RETURN(const Tenant* viewer, ledger_.policy.Authenticate(caller));
  std::vector<TenantInfo> infos;
  for (const Tenant& tenant : ledger_.policy.tenants) {
    if (viewer->admin || tenant.Includes(caller.identity)) infos.push_back(Describe(tenant));
  }
  return infos;
}

}  // namespace barlease::core
