#include "daemon/core/calls.h"

#include "common/text/text.h"
#include "daemon/core/device_states.h"
#include "daemon/core/lookup.h"
#include "daemon/core/teardown.h"

namespace barlease::core {
namespace {

absl::Status CheckDeclaredBuffers(const Ledger& ledger, const Policy& policy) {
  for (const DeclaredBuffer& declared : policy.buffers) {
    const Buffer* buffer = FindRow(ledger.buffers_by_name, declared.name);
    if (buffer == nullptr) continue;
    const CheckedDescription* stream =
        (*buffer)->stream ? &(*buffer)->stream->description : nullptr;
    if (!declared.Fits((*buffer)->size, buffer->device.identity, stream)) {
      return Error(Reason::kBufferExists,
                   "the config declares \"%s\" differently from the buffer that exists, which has "
                   "%s on %s; delete that buffer first, or declare it as it is",
                   declared.name.Full(),
                   stream != nullptr ? "frames of " + stream->Format() + ","
                                     : text::FormatSize((*buffer)->size),
                   buffer->device.identity.name);
    }
  }
  return absl::OkStatus();
}

// Afterwards, the tenant of every open session is in the policy.
void EndUnauthorizedSessions(Parts& parts) {
  const Policy& policy = parts.ledger.policy;
  ForEach(parts.ledger.sessions, [&](Session& session) {
    if (session->closed || policy.Authenticate(session.AsCaller()).ok()) return;
    parts.Warn(absl::StrFormat(
        "the config does not have uid %d in a tenant %s, so pid %d loses its session and %d "
        "lease(s); if that is not meant, check --config",
        session->identity.uid, session->tenant, session->identity.process.pid,
        session.leases.size()));
    EndSession(parts, session, EndCause::kRightWithdrawn, policy.grace_period);
  });
  parts.watchers.EndUnauthorized();
}

void StartWantedDevices(Transaction& tx) {
  for (DeviceEntry& device : tx->ledger.devices) {
    // A device that has left the config stays open for as long as it has buffers.
    device.wanted =
        device.identity.kind == DeviceKind::kHost || tx->ledger.policy.Wants(device.identity);
  }
  for (DeviceEntry& device : tx->ledger.devices) {
    if (device.state != DeviceState::kDrained || device.switching) continue;
    if (!tx->ledger.IsDrained(device.key())) {
      if (device.wanted) StartDevice(tx, device);
    } else if (device.memory.total.used() != 0) {
      SetDeviceState(*tx, device, DeviceState::kDraining);
    }
  }
}

}  // namespace

absl::Status ApplyPolicy(Broker& broker, Policy policy) {
  Transaction tx(broker);
  Ledger& ledger = tx->ledger;
  if (absl::Status status = CheckDeclaredBuffers(ledger, policy); !status.ok()) {
    // At start-up there is no policy to keep, and refusing would cost every tenant its state.
    if (!ledger.policy.tenants.empty()) return status;
    tx->Warn(std::string(status.message()));
  }
  ledger.policy = std::move(policy);
  std::set<std::string> tenants;
  for (const Tenant& tenant : ledger.policy.tenants) tenants.insert(tenant.name);
  ledger.shares.SetTenants(std::move(tenants));

  EndUnauthorizedSessions(*tx);
  for (const DeclaredBuffer& declared : ledger.policy.buffers) {
    Buffer* buffer = FindRow(ledger.buffers_by_name, declared.name);
    if (buffer == nullptr) continue;
    buffer->Declare(declared.grants);
    if (!declared.stream || !(*buffer)->stream) continue;
    StreamRecord& stream = *buffer->Edit().stream;
    const auto& attributes = declared.stream->attributes;
    if (std::exchange(stream.declared_attributes, attributes) != attributes)
      stream.description.attributes = attributes;
  }
  ForEach(ledger.buffers, [&](Buffer& buffer) { RevokeUnauthorized(*tx, buffer); });
  StartWantedDevices(tx);
  CreateDeclaredBuffers(tx);
  return absl::OkStatus();
}

absl::StatusOr<Tenant> Authenticate(Broker& broker, const Caller& caller) {
  const Locked tx(broker);
  ASSIGN_OR_RETURN(const Tenant* tenant, tx->ledger.policy.Authenticate(caller));
  return *tenant;
}

absl::Status CheckAdmin(Broker& broker, const Caller& caller, const char* action) {
  const Locked tx(broker);
  return FindAdmin(tx->ledger, caller, action).status();
}

absl::StatusOr<Charge> AdmitConnection(Broker& broker, const Identity& identity) {
  const Transaction tx(broker);
  const absl::StatusOr<const Tenant*> found = tx->ledger.policy.Authenticate({identity, ""});
  // A stranger's calls each get the error that says so.
  if (!found.ok()) return Charge();
  const Tenant& tenant = **found;
  Charge charge =
      tx->ledger.tenant_accounts[tenant.name].connections.Take(1, tenant.max_connections);
  if (!charge) {
    return Error(Reason::kQuotaExceeded,
                 "tenant %s has all %d connections of its max_connections open; close one, or ask "
                 "an admin for more",
                 tenant.name, tenant.max_connections);
  }
  return charge;
}

std::vector<std::string> PayersOf(Broker& broker, const Identity& identity) {
  const Locked tx(broker);
  std::vector<std::string> payers;
  for (const Tenant& tenant : tx->ledger.policy.tenants) {
    if ((payers.empty() || tenant.admin) && tenant.Includes(identity))
      payers.push_back(tenant.name);
  }
  if (identity.uid == 0) payers.emplace_back(Shares::kRoot);
  if (payers.empty()) payers.emplace_back(Shares::kStrangers);
  return payers;
}

absl::StatusOr<std::vector<TenantInfo>> ListTenants(Broker& broker, const Caller& caller) {
  const Transaction tx(broker);
  ASSIGN_OR_RETURN(const Tenant* viewer, tx->ledger.policy.Authenticate(caller));
  std::vector<TenantInfo> infos;
  for (const Tenant& tenant : tx->ledger.policy.tenants) {
    if (viewer->admin || tenant.Includes(caller.identity))
      infos.push_back(DescribeTenant(tx->ledger, tenant));
  }
  return infos;
}

TenantInfo DescribeTenant(Ledger& ledger, const Tenant& tenant) {
  TenantInfo info{.tenant = tenant};
  for (DeviceEntry& device : ledger.devices) {
    if (!tenant.MayUse(device.identity) || device.UnlistedFor(tenant)) continue;
    const std::string& name = info.devices.emplace_back(device.identity.name);
    info.quotas.push_back({Resource::kMemory, name, device.memory.by_tenant[tenant.name].used(),
                           tenant.memory_quota});
    if (!device.identity.OnTheBus()) continue;
    info.quotas.push_back({Resource::kAperture, name, device.aperture.by_tenant[tenant.name].used(),
                           tenant.aperture_quota});
  }
  const TenantAccounts& accounts = ledger.tenant_accounts[tenant.name];
  info.quotas.push_back({Resource::kLeases, "", accounts.leases.used(), tenant.max_leases});
  info.quotas.push_back(
      {Resource::kConnections, "", accounts.connections.used(), tenant.max_connections});
  return info;
}

}  // namespace barlease::core
