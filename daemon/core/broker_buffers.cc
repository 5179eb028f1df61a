// Buffers and grants.

#include "common/text/text.h"
#include "daemon/core/broker.h"
#include "daemon/core/limits.h"
#include "daemon/core/lookup.h"

namespace barlease::core {
namespace {

absl::Status CheckMemory(DeviceEntry& device, const Tenant& tenant, uint64_t footprint) {
  const uint64_t owned = device.memory.by_tenant[tenant.name].used();
  if (owned + footprint > tenant.memory_quota) {
    return Error(Reason::kQuotaExceeded,
                 "the buffer takes %s of %s, where tenant %s uses %s of its memory_quota of %s; "
                 "delete a buffer, or ask an admin for more",
                 text::FormatSize(footprint), device.identity.name, tenant.name,
                 text::FormatSize(owned), text::FormatSize(tenant.memory_quota));
  }
  const uint64_t used = device.memory.total.used();
  if (used + footprint > device.traits.memory_bytes) {
    return Error(Reason::kDeviceFull,
                 "the buffer takes %s of %s, where buffers use %s of %s; ask for less, or delete "
                 "a buffer",
                 text::FormatSize(footprint), device.identity.name, text::FormatSize(used),
                 text::FormatSize(device.traits.memory_bytes));
  }
  return absl::OkStatus();
}

absl::Status NotTheOwner(const Tenant& tenant, const Buffer& buffer, const char* action) {
  return Error(Reason::kRightMissing, "tenant %s may not %s \"%s\"; ask tenant %s, which owns it",
               tenant.name, action, buffer.name.Full(), buffer.name.tenant);
}

}  // namespace

absl::StatusOr<BufferInfo> Broker::CreateBuffer(const Caller& caller, const BufferSpec& spec) {
  Transaction transaction(*this);
  Caller acting = caller;
  if (spec.session) {
    ASSIGN_OR_RETURN(const Session* session, FindSession(ledger_, caller, *spec.session));
    acting = session->AsCaller();
  }
  ASSIGN_OR_RETURN(const Tenant* found, ledger_.policy.Authenticate(acting));
  // A copy, as a reload may replace the policy meanwhile.
  const Tenant tenant = *found;
  const BufferId newest{ledger_.counters.buffer};
  ASSIGN_OR_RETURN(const Buffer* buffer, Create(transaction, tenant, spec));
  BufferInfo info = buffer->Describe(tenant);
  info.existed = buffer->id <= newest;
  return info;
}

absl::StatusOr<BufferInfo> Broker::RegisterBuffer(const Identity& identity, SessionId id,
                                                  const BufferSpec& spec, UniqueFd allocation) {
  Transaction transaction(*this);
  ASSIGN_OR_RETURN(const Session* session, FindSession(ledger_, {identity, ""}, id));
  if (!allocation) {
    return Error(Reason::kBadRequest,
                 "`register_buffer` needs the allocation's descriptor; see descriptors.proto");
  }
  const Tenant tenant = TenantOf(ledger_, *session);
  ASSIGN_OR_RETURN(const Buffer* buffer, Create(transaction, tenant, spec, &allocation));
  return buffer->Describe(tenant);
}

absl::StatusOr<SessionInfo> Broker::GetSession(const Identity& identity, SessionId id) {
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(const Session* session, FindSession(ledger_, {identity, ""}, id));
  return SessionInfo{id, session->tenant};
}

absl::StatusOr<Buffer*> Broker::Create(Transaction& transaction, const Tenant& tenant,
                                       const BufferSpec& spec, UniqueFd* allocation) {
  ASSIGN_OR_RETURN(const BufferName name, ParseBufferName(spec.name, tenant.name));
  if (name.tenant != tenant.name) {
    return Error(Reason::kRightMissing,
                 "tenant %s cannot create \"%s\" for another; act as tenant %s, or name it \"%s\"",
                 tenant.name, name.Full(), name.tenant, name.name);
  }
  if (spec.size == 0 || spec.size > limits::kBufferBytes) {
    return Error(Reason::kBadSize, "a buffer cannot have %d bytes; ask for 1 byte to %s", spec.size,
                 text::FormatSize(limits::kBufferBytes));
  }
  const bool reuse = spec.exist_ok && allocation == nullptr;
  while (reuse && creating_.contains(name)) {
    transaction.Unlocked([created = creating_.at(name)] {
      created.wait();
      return true;
    });
  }
  const auto existing = ledger_.buffers_by_name.find(name);
  const bool exists = existing != ledger_.buffers_by_name.end();
  if (exists && !spec.request_id.empty() && existing->second->request_id == spec.request_id &&
      existing->second->size == spec.size) {
    return existing->second;
  }
  if (exists && reuse) return Reuse(*existing->second, tenant, spec);
  if (exists || creating_.contains(name)) {
    return Error(Reason::kBufferExists,
                 "there is a buffer \"%s\" already; use it, delete it, or choose another name",
                 name.Full());
  }
  ASSIGN_OR_RETURN(DeviceEntry * device, FindDevice(ledger_, tenant, spec.device));
  for (const DeclaredBuffer& declared : ledger_.policy.buffers) {
    if (declared.name == name && !declared.Fits(spec.size, device->identity)) {
      return Error(Reason::kBufferExists,
                   "the config declares \"%s\" with another size or device; create it as declared, "
                   "with %d bytes, or choose another name",
                   name.Full(), declared.size);
    }
  }
  RETURN_IF_ERROR(device->CheckReady());
  const uint64_t footprint = RoundUp(spec.size, device->traits.granule);
  RETURN_IF_ERROR(CheckMemory(*device, tenant, footprint));
  const Charge count =
      ledger_.tenant_accounts[tenant.name].buffers.Take(1, limits::kBuffersPerTenant);
  if (!count) {
    return Error(Reason::kLimitExceeded,
                 "tenant %s has %d buffers, the most allowed; lease ranges of fewer, larger ones",
                 tenant.name, limits::kBuffersPerTenant);
  }
  ASSIGN_OR_RETURN(const Charge record, ledger_.shares.Take(Pool::kRecords, {tenant.name}));
  ASSIGN_OR_RETURN(const Charge stored, ledger_.shares.Take(Pool::kStoredDescriptors, {tenant.name},
                                                            device->DescriptorsToKeepAlive()));
  RETURN_IF_ERROR(journal_.CheckRoom());

  // The reservation also keeps the device from being stopped meanwhile.
  const DeviceCharge reserved = device->memory.Take(tenant.name, footprint);
  const BufferId id{++ledger_.counters.buffer};
  std::promise<void> created;
  creating_[name] = created.get_future();
  auto memory = transaction.Unlocked([&] {
    return allocation != nullptr ? device->device->Adopt(id, footprint, std::move(*allocation))
                                 : device->device->Allocate(id, footprint);
  });
  creating_.erase(name);
  created.set_value();
  RETURN_IF_ERROR(memory.status());
  ledger_.garbage.push_back(*memory);

  RETURN_IF_ERROR(device->CheckReady());
  RETURN_IF_ERROR(CheckSessionStands(spec));
  const uint64_t placement = (*memory)->Placement();
  return &ledger_.AddBuffer({.id = id,
                             .name = name,
                             .device_key = device->key(),
                             .size = spec.size,
                             .footprint = footprint,
                             .session = spec.session,
                             .request_id = spec.request_id,
                             .placement = placement},
                            *device, *std::move(memory));
}

absl::Status Broker::CheckSessionStands(const BufferSpec& spec) {
  if (!spec.session) return absl::OkStatus();
  const auto session = ledger_.sessions.find(*spec.session);
  if (session != ledger_.sessions.end() && !session->second.closed) return absl::OkStatus();
  return Error(Reason::kSessionLost, "session %d ended meanwhile; open a new one",
               Raw(*spec.session));
}

absl::StatusOr<Buffer*> Broker::Reuse(Buffer& buffer, const Tenant& tenant,
                                      const BufferSpec& spec) {
  const DeviceEntry* device = buffer.device;
  if (!spec.device.empty()) {
    ASSIGN_OR_RETURN(device, FindDevice(ledger_, tenant, spec.device));
  }
  if (buffer.size != spec.size || buffer.device != device) {
    return Error(Reason::kBufferExists,
                 "there is a buffer \"%s\" already, with %d bytes on %s, and not %d on %s; delete "
                 "it, or choose another name",
                 buffer.name.Full(), buffer.size, buffer.device->identity.name, spec.size,
                 device->identity.name);
  }
  RETURN_IF_ERROR(CheckSessionStands(spec));
  if (buffer.session) {
    ledger_.sessions.at(*buffer.session).transients.erase(buffer.id);
    buffer.session = spec.session;
    if (spec.session) ledger_.sessions.at(*spec.session).transients.insert(buffer.id);
    ledger_.Touch(buffer);
  }
  return &buffer;
}

absl::StatusOr<BufferInfo> Broker::GetBuffer(const Caller& caller, const std::string& name) {
  const Transaction transaction(*this);
  ASSIGN_OR_RETURN(const Tenant* tenant, ledger_.policy.Authenticate(caller));
  ASSIGN_OR_RETURN(const Buffer* buffer, FindBuffer(ledger_, *tenant, name));
  return buffer->Describe(*tenant);
}

absl::StatusOr<Page<BufferInfo>> Broker::ListBuffers(const Caller& caller, PageRequest page) {
  const Transaction transaction(*this);
  ASSIGN_OR_RETURN(const Tenant* tenant, ledger_.policy.Authenticate(caller));
  return Paginate<BufferInfo>(ledger_.buffers, page, [&](const Buffer& buffer) {
    return buffer.VisibleTo(*tenant) ? std::optional(buffer.Describe(*tenant)) : std::nullopt;
  });
}

absl::Status Broker::DeleteBuffer(const Caller& caller, const std::string& name) {
  const Transaction transaction(*this);
  ASSIGN_OR_RETURN(const Tenant* tenant, ledger_.policy.Authenticate(caller));
  ASSIGN_OR_RETURN(Buffer * buffer, FindBuffer(ledger_, *tenant, name));
  if (!tenant->admin && tenant->name != buffer->name.tenant) {
    return NotTheOwner(*tenant, *buffer, "delete");
  }
  if (buffer->leases.size() != buffer->quarantines.size()) {
    const LeaseId id = *std::ranges::mismatch(buffer->leases, buffer->quarantines).in1;
    const Session& holder = *ledger_.leases.at(id).holder;
    return Error(Reason::kBufferInUse,
                 "\"%s\" has %d lease(s), among them lease %d of pid %d (tenant %s); release or "
                 "revoke them first",
                 buffer->name.Full(), buffer->leases.size() - buffer->quarantines.size(), Raw(id),
                 holder.identity.process.pid, holder.tenant);
  }
  ledger_.DeleteBuffer(*buffer, EndCause::kBufferDeleted, Duration::zero());
  return absl::OkStatus();
}

absl::StatusOr<BufferInfo> Broker::SetGrant(const Caller& caller, const std::string& name,
                                            const std::string& grantee,
                                            std::optional<Access> access) {
  const Transaction transaction(*this);
  ASSIGN_OR_RETURN(const Tenant* tenant, ledger_.policy.Authenticate(caller));
  ASSIGN_OR_RETURN(Buffer * buffer, FindBuffer(ledger_, *tenant, name));
  if (tenant->name != buffer->name.tenant) return NotTheOwner(*tenant, *buffer, "give grants on");
  RETURN_IF_ERROR(CheckName("tenant", grantee));
  if (access == Access::kExclusive) {
    return Error(Reason::kBadRequest,
                 "a grant is read or write; grant write, which allows exclusive leases too");
  }
  if (grantee == tenant->name) {
    return Error(Reason::kBadRequest, "tenant %s owns \"%s\" and needs no grant; name another",
                 grantee, buffer->name.Full());
  }
  // A grant to a tenant that has left the config can still be withdrawn.
  if (ledger_.policy.Find(grantee) == nullptr && (access || !buffer->grants.contains(grantee))) {
    return Error(Reason::kTenantNotFound, "there is no tenant %s; check the broker's config",
                 grantee);
  }
  if (access) {
    RETURN_IF_ERROR(journal_.CheckRoom());
    buffer->grants[grantee] = *access;
  } else {
    buffer->grants.erase(grantee);
  }
  ledger_.Touch(*buffer);
  RevokeUnauthorized(*buffer);
  return buffer->Describe(*tenant);
}

void Broker::RevokeUnauthorized(Buffer& buffer) {
  ledger_.stirred.insert(buffer.id);
  ledger_.Recheck(buffer, [this](Lease& lease) {
    if (lease.state != LeaseState::kActive || lease.Doomed()) return;
    const Tenant& tenant = TenantOf(ledger_, *lease.holder);
    const bool writable_view =
        lease.gpu_view || lease.HasWindow(View::kGpu) || lease.HasWindow(View::kDmaBuf);
    const bool raw_address =
        lease.anchor || (lease.peer_view && lease.peer_view->route == PeerRoute::kDirect);
    if (!lease.target->CheckRight(tenant, lease.access, writable_view).ok() ||
        (raw_address && !tenant.physical_addresses) ||
        (!lease.peer.empty() && !tenant.Owns(lease.peer))) {
      ledger_.Revoke(lease, EndCause::kRightWithdrawn, ledger_.policy.grace_period);
    }
  });
}

}  // namespace barlease::core
