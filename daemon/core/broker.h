// The broker's rules, with no gRPC, CUDA, system call or real clock. Thread-safe.
//
// Each call checks everything before it changes anything. A call marked "slow" waits for a device:
// it reserves what it needs under the lock, asks the device without it, and then checks again that
// its buffer, lease or session still stands. Nothing that the device made leaves the broker before
// it is in the journal. broker.proto gives each call's contract.

#pragma once

#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/core/admission.h"
#include "daemon/core/extents.h"
#include "daemon/core/ledger.h"

namespace barlease::core {

struct Environment {
  Clock& clock;
  Journal& journal;
  Peers& peers;
  // Runs a job that may block for as long as it likes, on a thread of its own. One tenant's
  // jobs must not hold up another's.
  std::function<void(std::function<void()>, const std::string& tenant)> in_background;
  std::vector<std::shared_ptr<Device>> devices;
  uint64_t page_size = 4096;
  // Above every serial number that an earlier broker on this host gave out.
  uint64_t serial_floor = 0;
  // Told of every event once it is stored, under the lock, so that none is acknowledged unlogged.
  std::function<void(const Event&)> audit = [](const Event&) {};
  // Told of trouble that no caller hears of.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
  // Called under the lock.
  SpanObserver observe = [](Span, Duration) {};
};

struct Restored {
  // Each must be watched, and reported to ProcessExited. With each is the tenant that pays for
  // that.
  std::map<Process, std::string> processes;
  size_t lost_buffers = 0;
  size_t lost_leases = 0;
  // Those of the lost leases whose addresses a peer may have.
  size_t lost_addresses = 0;
};

class Broker {
 public:
  explicit Broker(Environment environment);

  // Takes up an earlier broker's state. Call it first, if at all.
  Restored Restore(const Changes& state);
  // It is opened once a policy wants it.
  void AddDevice(std::shared_ptr<Device> device);
  // Slow. Refuses a later policy that contradicts a buffer. Else it ends what the policy no longer
  // allows, opens the devices and creates the buffers that it names. One call at a time.
  absl::Status ApplyPolicy(Policy policy);
  // Call it when the clock says.
  void Tick();
  // Slow. Revokes the leases whose view in the shim has gone, as with its peer's driver.
  void InspectPeerViews();
  void ProcessExited(Process process);
  // Counts a connection against the caller's first tenant, if it has one.
  absl::StatusOr<Charge> AdmitConnection(const Identity& identity);
  // Whose shares a caller's connections and calls are charged to: its first tenant's, and once that
  // is used up, those of the admins that it is among.
  std::vector<std::string> PayersOf(const Identity& identity);
  Shares& shares() { return ledger_.shares; }
  absl::Status Authenticate(const Caller& caller);
  // `action` completes "only an admin may".
  absl::Status CheckAdmin(const Caller& caller, const char* action);
  // Whether a GPU or a `pci` device has buffers.
  bool HasDeviceMemory();
  // Treats each such device as faulted.
  void FailDevicesWithMemory(const std::string& problem);
  Census TakeCensus();
  Inventory TakeInventory();

  absl::StatusOr<std::vector<DeviceInfo>> ListDevices(const Caller& caller);  // Slow.
  absl::StatusOr<DeviceInfo> DrainDevice(const Caller& caller, const std::string& selector,
                                         std::optional<Duration> grace);
  absl::StatusOr<DeviceInfo> ResumeDevice(const Caller& caller,
                                          const std::string& selector);  // Slow.
  absl::StatusOr<std::vector<TenantInfo>> ListTenants(const Caller& caller);

  absl::StatusOr<SessionInfo> OpenSession(const Caller& caller);
  absl::Status CloseSession(const Caller& caller, SessionId id);
  // Calls `done`, without the lock, once no lease of the session waits for a cut.
  void AfterCuts(SessionId id, const std::function<void()>& done);
  absl::Status Watch(const Caller& caller, WatchScope scope, std::shared_ptr<Watcher> watcher);
  // Calls that were already queued still reach the watcher.
  void Unwatch(WatchScope scope, const Watcher& watcher);

  absl::StatusOr<BufferInfo> CreateBuffer(const Caller& caller, const BufferSpec& spec);  // Slow.
  // Slow. `id` is the caller's session, whether or not the buffer is transient.
  absl::StatusOr<BufferInfo> RegisterBuffer(const Identity& identity, SessionId id,
                                            const BufferSpec& spec, UniqueFd allocation);
  absl::StatusOr<SessionInfo> GetSession(const Identity& identity, SessionId id);
  absl::StatusOr<BufferInfo> GetBuffer(const Caller& caller, const std::string& name);
  absl::StatusOr<Page<BufferInfo>> ListBuffers(const Caller& caller, PageRequest page);
  absl::Status DeleteBuffer(const Caller& caller, const std::string& name);
  absl::StatusOr<BufferInfo> SetGrant(const Caller& caller, const std::string& name,
                                      const std::string& grantee, std::optional<Access> access);

  // Calls `done` exactly once, without the lock: before it returns, or later if it returns an id.
  std::optional<WaiterId> Acquire(const Caller& caller, const AcquireRequest& request,
                                  const AcquireCallback& done);
  // Answers a waiting request with `status`, unless it has its answer.
  void CancelWait(WaiterId id, const absl::Status& status);
  absl::Status RenewLeases(const Caller& caller, SessionId id);
  absl::StatusOr<LeaseInfo> Release(const Caller& caller, LeaseRef ref, bool on_purpose,
                                    bool keep_gpu_view = false);
  absl::StatusOr<Page<LeaseInfo>> ListLeases(const Caller& caller, const std::string& buffer,
                                             std::optional<LeaseState> state, PageRequest page);
  absl::StatusOr<LeaseInfo> RevokeLease(const Caller& caller, LeaseId id,
                                        std::optional<Duration> grace);
  absl::Status ClearQuarantine(const Caller& caller, LeaseId id);
  // For a lease that a call has returned as `cutting`: tells `done`, without the lock, how it
  // stands once that is over or overdue.
  void AfterCut(LeaseInfo lease, std::function<void(const LeaseInfo&)> done);

  absl::StatusOr<Ticket> Map(const Caller& caller, LeaseRef ref, View view);
  absl::StatusOr<Redeemed> Redeem(const Identity& identity, Ticket ticket,
                                  bool private_window = false);  // Slow.
  absl::StatusOr<LeaseInfo> Unmap(const Caller& caller, LeaseRef ref, View view);
  absl::StatusOr<Addresses> GetPhysicalAddress(const Caller& caller, LeaseRef ref,
                                               const DmaLimits& limits);  // Slow.

  absl::StatusOr<BusAddresses> GetBusAddress(const Caller& caller, LeaseRef ref,
                                             const DmaLimits& limits);  // Slow.
  // Whether `ticket` is this process's, and for a peer view.
  bool AwaitsContainer(const Identity& identity, Ticket ticket);
  absl::Status PassContainer(const Identity& identity, Ticket ticket, UniqueFd container,
                             const DmaLimits& limits);  // Slow.

 private:
  // Holds the lock. As it ends it serves the waiters, stores the changes and sets the clock; then
  // it lets go of the lock, and only then drops the garbage and runs the outbox.
  class Transaction {
   public:
    explicit Transaction(Broker& broker);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();

    // Runs `slow` without the lock. No pointer into the ledger survives it, but those to devices.
    template <class Slow>
    auto Unlocked(const Slow& slow) {
      End();
      auto result = slow();
      Begin();
      return result;
    }

    // Set by a tick, which another may follow at once.
    bool rest_after = false;

   private:
    void Begin();
    void End();

    Broker& broker_;
    std::unique_lock<std::mutex> lock_;
  };

  absl::StatusOr<const Tenant*> AuthenticateAdmin(const Caller& caller, const char* action);
  absl::StatusOr<DeviceEntry*> FindGpuForAdmin(const Caller& caller, const std::string& selector,
                                               const char* action);
  absl::StatusOr<Buffer*> Create(Transaction& transaction, const Tenant& tenant,
                                 const BufferSpec& spec, UniqueFd* allocation = nullptr);
  // For `exist_ok`: returns the buffer if it is as `spec` asks, and gives it the life that it asks.
  absl::StatusOr<Buffer*> Reuse(Buffer& buffer, const Tenant& tenant, const BufferSpec& spec);
  absl::Status CheckSessionStands(const BufferSpec& spec);
  void RevokeUnauthorized(Buffer& buffer);
  TenantInfo Describe(const Tenant& tenant);
  absl::StatusOr<DeviceCharge> ReserveAperture(const Lease& lease);
  absl::Status CheckRoomForExtents(const Lease& lease, size_t extents);
  // Gives the lease, if it is still active, each time that the lock has been taken again.
  using FindLease = std::function<absl::StatusOr<Lease*>()>;
  absl::StatusOr<Lease*> OpenPeerView(Transaction& transaction, const FindLease& find,
                                      UniqueFd& container, const DmaLimits& limits);
  absl::Status Attach(Transaction& transaction, const Lease& begun, const FindLease& find,
                      UniqueFd& container, const DmaLimits& limits, uint64_t aperture_bytes);
  // For a view that the last broker died over.
  void AbandonAttaching(Lease& lease);
  // Returns false if the lease has lost it.
  bool RestorePeerView(Lease& lease, PeerRecord record);
  void StartCuts();
  absl::Status CheckDeclaredBuffers(const Policy& policy);
  void CreateDeclaredBuffers(Transaction& transaction);
  void StartDevice(Transaction& transaction, DeviceEntry& device);
  void StopIdleDevices();
  void FailDevice(DeviceEntry& device, std::string problem);
  void ClearDevice(DeviceEntry& device, EndCause cause, Duration grace);
  void SetDeviceState(DeviceEntry& device, DeviceState state, std::string problem = "");

  Clock& clock_;
  Journal& journal_;
  Peers& peers_;
  decltype(Environment::in_background) in_background_;
  std::function<void(const Event&)> audit_;
  std::function<void(const std::string&)> warn_;

  // Guards all below.
  std::mutex mutex_;
  Ledger ledger_;
  Admission admission_{ledger_};
  // Names whose memory is being allocated.
  std::map<BufferName, std::shared_future<void>> creating_;
  Time wake_at_ = kNever;
  bool running_outbox_ = false;
};

}  // namespace barlease::core
