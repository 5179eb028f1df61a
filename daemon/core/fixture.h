// A broker with three tenants and a buffer, for the core's example-based tests.

#pragma once

#include <memory>
#include <optional>
#include <string>

#include "daemon/core/fake_world.h"
#include "tests/support/testing.h"

namespace barlease::core::fake {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using testing::Says;

// Zero for success.
template <class Result>
Reason Why(const Result& result) {
  if constexpr (std::is_same_v<Result, absl::Status>) {
    return result.ok() ? Reason{} : ReasonOf(result);
  } else {
    return Why(result.status());
  }
}

template <class Value>
std::string Text(const absl::StatusOr<Value>& result) {
  return std::string(result.status().message());
}

// A process with a session.
struct Client {
  Caller caller;
  SessionId session{};
};

// Empty while the request waits.
using Pending = std::shared_ptr<std::optional<AcquireResult>>;

inline LeaseSpec Spec(Access access, uint64_t offset = 0, uint64_t length = kPage) {
  return {.buffer = "optics/adc", .offset = offset, .length = length, .access = access};
}

// "optics" owns "adc", of four granules on the GPU, and "daq" has a write grant on it.
class Fixture : public World {
 public:
  static constexpr uint32_t kOptics = 1;
  static constexpr uint32_t kDaq = 2;
  static constexpr uint32_t kAdmin = 3;
  // "daq" owns these: one that an IOMMU isolates, one that shares its group, one with no IOMMU.
  static constexpr const char* kIsolated = "0000:01:00.0";
  static constexpr const char* kShared = "0000:02:00.0";
  static constexpr const char* kBare = "0000:03:00.0";

  Fixture()
      : World({.tenants = {{.name = "optics", .uids = {kOptics}, .physical_addresses = true},
                           {.name = "daq",
                            .uids = {kDaq},
                            .peers = {kIsolated, kShared, kBare},
                            .physical_addresses = true},
                           {.name = "admin", .uids = {kAdmin}, .admin = true}}}) {
    machine.plans = {{kIsolated, {PeerRoute::kShim}},
                     {kShared, {PeerRoute::kShim, "it shares a group"}},
                     {kBare, {PeerRoute::kDirect, "there is no IOMMU"}}};
    Restart();
    owner = Connect(kOptics);
    guest = Connect(kDaq);
    admin = Connect(kAdmin);
    REQUIRE(Create(owner, "adc", 4 * kGranule).ok());
    REQUIRE(SetGrant(*broker, owner.caller, "adc", "daq", Access::kWrite).ok());
  }

  // Every charge must come back, whatever the test left behind.
  ~Fixture() {
    machine.fails = [](const std::string&) { return false; };
    machine.meanwhile = [] {};
    machine.windows.clear();
    Unstall();
    const Caller root = admin.caller;
    for (int32_t pid = 1; pid <= last_pid_; ++pid) ProcessExited(*broker, {pid, 0});
    Advance(2s);
    for (const LeaseInfo& lease : Leases()) CHECK(ClearQuarantine(*broker, root, lease.id).ok());
    const Page<BufferInfo> buffers = ListBuffers(*broker, root, {}).value();
    for (const BufferInfo& buffer : buffers.items)
      CHECK(DeleteBuffer(*broker, root, buffer.name.Full()).ok());
    const std::vector<TenantInfo> tenants = ListTenants(*broker, root).value();
    for (const TenantInfo& tenant : tenants) {
      for (const QuotaInfo& quota : tenant.quotas) CHECK(quota.used == 0);
    }
    for (const ShareInfo& share : broker->shares().List()) CHECK(share.used == 0);
    CHECK(TakeCensus(*broker) == Census{});
    CHECK((machine.memory.empty() && machine.anchors.empty() && machine.stored.sessions.empty()));
  }

  Client Connect(uint32_t uid) {
    const Caller caller{.identity = {.process = {++last_pid_, 0}, .uid = uid}};
    return {caller, OpenSession(*broker, caller).value().id};
  }

  absl::StatusOr<BufferInfo> Create(const Client& client, const std::string& name, uint64_t size,
                                    const std::string& device = "") {
    return CreateBuffer(*broker, client.caller, {.name = name, .size = size, .device = device});
  }

  Pending Request(const Client& client, std::vector<LeaseSpec> specs, Duration wait = {},
                  const std::string& request_id = "") {
    auto pending = std::make_shared<std::optional<AcquireResult>>();
    last_waiter =
        AcquireLeases(*broker, client.caller, {client.session, std::move(specs), wait, request_id},
                      [pending](AcquireResult result) { *pending = std::move(result); });
    return pending;
  }

  absl::StatusOr<LeaseRef> Acquire(const Client& client, const LeaseSpec& spec) {
    ASSIGN_OR_RETURN(const std::vector<Acquired> acquired, Request(client, {spec})->value());
    return LeaseRef{client.session, acquired.front().lease.id};
  }

  // Returns the window, which stays open until it is erased from `machine.windows`.
  absl::StatusOr<HandleId> Map(const Client& client, LeaseRef ref, View view = View::kCpu) {
    ASSIGN_OR_RETURN(const Ticket ticket, MapLease(*broker, client.caller, ref, view));
    RETURN_IF_ERROR(RedeemTicket(*broker, client.caller.identity, ticket).status());
    machine.windows.insert(machine.last_window);
    return machine.last_window;
  }

  absl::StatusOr<std::vector<Extent>> Address(const Client& client, LeaseRef ref,
                                              const DmaLimits& limits = {}) {
    ASSIGN_OR_RETURN(Addresses addresses, GetPhysicalAddress(*broker, client.caller, ref, limits));
    return addresses.extents;
  }

  // Returns the view, which reaches the memory for as long as it is in `machine.peer_views`.
  absl::StatusOr<HandleId> Attach(const Client& client, LeaseRef ref,
                                  const DmaLimits& limits = {}) {
    ASSIGN_OR_RETURN(const BusAddresses addresses,
                     GetBusAddress(*broker, client.caller, ref, limits));
    return HandleId{Raw(addresses.extents.front().address) >> 24};
  }

  LeaseState Release(const Client& client, LeaseRef ref, bool on_purpose = true) {
    return ReleaseLease(*broker, client.caller, ref, on_purpose).value().state;
  }
  void Kill(const Client& client) { ProcessExited(*broker, client.caller.identity.process); }

  std::vector<LeaseInfo> Leases() {
    return ListLeases(*broker, admin.caller, "", std::nullopt, {}).value().items;
  }
  LeaseInfo Info(LeaseRef ref) {
    for (const LeaseInfo& lease : Leases()) {
      if (lease.id == ref.lease) return lease;
    }
    return {.state = LeaseState::kEnded};
  }
  LeaseState State(LeaseRef ref) { return Info(ref).state; }
  DeviceInfo Gpu() { return ListDevices(*broker, admin.caller).value().front(); }
  void Reload() { REQUIRE(ApplyPolicy(*broker, policy).ok()); }

  Client owner;
  Client guest;
  Client admin;
  std::optional<WaiterId> last_waiter;

 private:
  int32_t last_pid_ = 0;
};

}  // namespace barlease::core::fake
