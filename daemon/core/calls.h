// The calls of the core. Each part below has its source file in core/calls/. broker.h says what
// "slow" means, and broker.proto gives each call's contract.

#pragma once

#include "daemon/core/broker.h"
#include "daemon/core/lookup.h"

namespace barlease::core {

// tenants.cc: who a caller is, what each tenant has, and putting a policy into force.

// Slow. Ends what the policy no longer allows, opens the devices that it names, and creates its
// buffers. A reload that contradicts an existing buffer is refused. Make one call at a time.
absl::Status ApplyPolicy(Broker& broker, Policy policy);

// Returns the tenant that the caller acts as.
absl::StatusOr<Tenant> Authenticate(Broker& broker, const Caller& caller);
// `action` completes "only an admin may".
absl::Status CheckAdmin(Broker& broker, const Caller& caller, const char* action);
// Counts a connection against the caller's first tenant, if it has one.
absl::StatusOr<Charge> AdmitConnection(Broker& broker, const Identity& identity);
// Returns whose shares pay for a caller's connections and calls. Its first tenant pays first, and
// then the admin tenants that the caller is in.
std::vector<std::string> PayersOf(Broker& broker, const Identity& identity);

absl::StatusOr<std::vector<TenantInfo>> ListTenants(Broker& broker, const Caller& caller);
TenantInfo DescribeTenant(Ledger& ledger, const Tenant& tenant);

// sessions.cc: sessions, and the watches through which callers hear of changes.

absl::StatusOr<SessionRecord> OpenSession(Broker& broker, const Caller& caller);
absl::StatusOr<SessionRecord> GetSession(Broker& broker, const Identity& identity, SessionId id);
absl::Status CloseSession(Broker& broker, const Caller& caller, SessionId id);
// Calls `done`, without the lock, once no lease of the session waits for a cut.
void AfterCuts(Broker& broker, SessionId id, const std::function<void()>& done);
void ProcessExited(Broker& broker, Process process);

absl::Status Watch(Broker& broker, const Caller& caller, WatchScope scope,
                   std::shared_ptr<Watcher> watcher);
// Events that were already queued still reach the watcher.
void Unwatch(Broker& broker, WatchScope scope, const Watcher& watcher);

// devices.cc: listing, draining and resuming devices.

// Slow.
absl::StatusOr<std::vector<DeviceInfo>> ListDevices(Broker& broker, const Caller& caller);
absl::StatusOr<DeviceInfo> DrainDevice(Broker& broker, const Caller& caller,
                                       const std::string& selector, std::optional<Duration> grace);
// Slow.
absl::StatusOr<DeviceInfo> ResumeDevice(Broker& broker, const Caller& caller,
                                        const std::string& selector);

// Whether a GPU or a `pci` device has buffers.
bool HasDeviceMemory(Broker& broker);
// Treats each such device as faulted.
void FailDevicesWithMemory(Broker& broker, const std::string& problem);

// buffers.cc: buffers, and the grants on them.

// Slow.
absl::StatusOr<BufferInfo> CreateBuffer(Broker& broker, const Caller& caller,
                                        const BufferSpec& spec);
// Slow. `id` is the caller's session, whether or not the buffer is transient.
absl::StatusOr<BufferInfo> RegisterBuffer(Broker& broker, const Identity& identity, SessionId id,
                                          const BufferSpec& spec, UniqueFd allocation);
absl::StatusOr<BufferInfo> GetBuffer(Broker& broker, const Caller& caller, const std::string& name);
absl::StatusOr<Page<BufferInfo>> ListBuffers(Broker& broker, const Caller& caller,
                                             PageRequest page);
absl::Status DeleteBuffer(Broker& broker, const Caller& caller, const std::string& name);
absl::StatusOr<BufferInfo> SetGrant(Broker& broker, const Caller& caller, const std::string& name,
                                    const std::string& grantee, std::optional<Access> access,
                                    bool lossless = false);

// Slow. With an `allocation`, the buffer is made of that.
Found<Buffer> MakeBuffer(Transaction& tx, const Tenant& tenant, const BufferSpec& spec,
                         UniqueFd* allocation = nullptr);
absl::Status DeleteIfUnused(Parts& parts, const Tenant& tenant, Buffer& buffer);
// Slow. Creates those of the policy's buffers that do not exist, and warns of any that it cannot.
void CreateDeclaredBuffers(Transaction& tx);
// Revokes the buffer's leases that the policy or the grants no longer allow.
void RevokeUnauthorized(Parts& parts, Buffer& buffer);

// streams.cc: streams, and joining one as its writer or a reader.

// Slow.
absl::StatusOr<CreatedStream> CreateStream(Broker& broker, const Caller& caller,
                                           const StreamSpec& spec);
absl::StatusOr<StreamInfo> GetStream(Broker& broker, const Caller& caller, const std::string& name);
absl::StatusOr<Page<StreamInfo>> ListStreams(Broker& broker, const Caller& caller,
                                             PageRequest page);
absl::Status DeleteStream(Broker& broker, const Caller& caller, const std::string& name);
// Slow.
absl::StatusOr<Joined> JoinStream(Broker& broker, const Caller& caller, LeaseRef ref,
                                  const JoinRequest& request);
// Slow.
absl::StatusOr<Redeemed> OpenStreamPage(Broker& broker, const Identity& identity, LeaseRef ref,
                                        StreamPage kind);

// sides.cc: checking the sides of channels and rings against each other.

absl::Status AddSide(Broker& broker, const Caller& caller, LeaseRef ref, const SideSpec& spec);
absl::Status RemoveSide(Broker& broker, const Caller& caller, SessionId session,
                        const std::set<LeaseId>& leases, uint64_t id);

// leases.cc: getting leases, and ending them.

// Calls `done` exactly once, without the lock: before it returns, or later if it returns an id.
std::optional<WaiterId> AcquireLeases(Broker& broker, const Caller& caller,
                                      const AcquireRequest& request, const AcquireCallback& done);
// Answers a waiting request with `status`, unless it has its answer.
void CancelWait(Broker& broker, WaiterId id, const absl::Status& status);
absl::Status RenewLeases(Broker& broker, const Caller& caller, SessionId id);
absl::StatusOr<Page<LeaseInfo>> ListLeases(Broker& broker, const Caller& caller,
                                           const std::string& buffer,
                                           std::optional<LeaseState> state, PageRequest page);

absl::StatusOr<LeaseInfo> ReleaseLease(Broker& broker, const Caller& caller, LeaseRef ref,
                                       bool on_purpose, KeptViews kept = {});
absl::StatusOr<LeaseInfo> RevokeLease(Broker& broker, const Caller& caller, LeaseId id,
                                      std::optional<Duration> grace);
// ReleaseLease and RevokeLease may return a lease that is `cutting`. This then tells `done`,
// without the lock, how the lease stands once the cut is over or overdue.
void AfterCut(Broker& broker, LeaseInfo lease, std::function<void(const LeaseInfo&)> done);
absl::Status ClearQuarantine(Broker& broker, const Caller& caller, LeaseId id);

// views.cc: windows, GPU views and physical addresses: access that must later be proved gone.

absl::StatusOr<Ticket> MapLease(Broker& broker, const Caller& caller, LeaseRef ref, View view);
// Slow.
absl::StatusOr<Redeemed> RedeemTicket(Broker& broker, const Identity& identity, Ticket ticket,
                                      bool private_window = false);
absl::StatusOr<LeaseInfo> UnmapLease(Broker& broker, const Caller& caller, LeaseRef ref, View view);
// Slow.
absl::StatusOr<Addresses> GetPhysicalAddress(Broker& broker, const Caller& caller, LeaseRef ref,
                                             const DmaLimits& limits);

// Holds the aperture that one more window, anchor or peer view of the lease would take.
absl::StatusOr<DeviceCharge> ReserveAperture(const Ledger& ledger, const Lease& lease);
absl::Status CheckRoomForExtents(Parts& parts, const Lease& lease, size_t extents);

// peer_views.cc: making peer views. Lifecycle ends them.

// Slow.
absl::StatusOr<BusAddresses> GetBusAddress(Broker& broker, const Caller& caller, LeaseRef ref,
                                           const DmaLimits& limits);
// Whether `ticket` is this process's, and is for a peer view.
bool AwaitsContainer(Broker& broker, const Identity& identity, Ticket ticket);
// Slow. Makes the peer view inside the holder's VFIO container.
absl::Status PassContainer(Broker& broker, const Identity& identity, Ticket ticket,
                           UniqueFd container, const DmaLimits& limits,
                           std::optional<BusExtent> bus_range = {});
// Slow. Revokes the leases whose view in the shim has gone, as it does with the peer's driver.
void InspectPeerViews(Broker& broker);

// restore.cc: taking up an earlier broker's state.

struct Restored {
  // Each of these processes must be watched, and reported to ProcessExited. With each is the tenant
  // that pays for the watch.
  std::map<Process, std::string> processes;
  size_t lost_buffers = 0;
  size_t lost_leases = 0;
  // This many of the lost leases had addresses that a peer may still use.
  size_t lost_addresses = 0;
};

// Call this before any other call, if at all.
Restored Restore(Broker& broker, const Changes& state);

// census.cc: counts for the metrics.

Census TakeCensus(Broker& broker);
Inventory TakeInventory(Broker& broker);

}  // namespace barlease::core
