// What goes into the core and comes out of it. The API's comments in proto/ describe the fields.

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "daemon/core/device.h"
#include "daemon/core/records.h"

namespace barlease::core {

struct DeviceInfo {
  DeviceIdentity identity;
  DeviceTraits traits;
  DeviceState state = DeviceState::kDrained;
  std::string problem;
  DeviceUsage usage;
  uint64_t aperture_leased = 0;
  // The policy chooses this GPU for MPS.
  bool mps = false;
};

struct BufferSpec {
  std::string name;
  uint64_t size = 0;
  std::string device;
  // Set for a transient buffer.
  std::optional<SessionId> session;
  std::string request_id;
  bool exist_ok = false;
  std::optional<CheckedDescription> stream;
};

struct StreamSpec {
  std::string name;
  StreamDescription description;
  std::string device;
  // Set for a transient stream.
  std::optional<SessionId> session;
};

struct CreatedStream {
  StreamInfo stream;
  bool created = false;
};

struct JoinRequest {
  // Absent for the writer.
  std::optional<ReaderPolicy> policy;
  Expectation expectation;
};

struct Joined {
  StreamInfo stream;
  std::vector<StreamPage> pages;
  uint32_t seat = 0;
};

struct SideSpec {
  uint64_t id = 0;
  SideKind kind = SideKind::kTaggedChannel;
  bool writes = false;
  // These are bytes of the lease.
  Range range;
  uint64_t size = 0;
  std::string element_type;
  std::vector<uint64_t> shape;
  LeaseId index_lease{};
  uint64_t index_offset = 0;
};

struct BufferInfo : BufferRecord {
  std::string device;
  size_t lease_count = 0;
  // Set by CreateBuffer for a buffer that was there before the call.
  bool existed = false;
};

struct LeaseSpec {
  std::string buffer;
  uint64_t offset = 0;
  std::optional<uint64_t> length;
  Access access = Access::kRead;
  std::vector<View> views;
  bool take_over = false;
  LeaseTerms terms;
};

struct AcquireRequest {
  SessionId session{};
  std::vector<LeaseSpec> specs;
  Duration wait{};
  std::string request_id;
};

// How a holder names its lease. Lease ids start again if the state is lost; session ids do not.
struct LeaseRef {
  SessionId session{};
  LeaseId lease{};
};

struct ViewInfo {
  View kind = View::kCpu;
  bool revocable = false;
  std::string why_quarantine;
  bool operator==(const ViewInfo&) const = default;
};

struct LeaseInfo {
  LeaseId id{};
  SessionId session{};
  uint64_t fencing_number = 0;
  BufferName buffer;
  std::string device;
  Range range;
  Access access = Access::kRead;
  LeaseTerms terms;
  LeaseState state = LeaseState::kActive;
  EndCause end_cause = EndCause::kNone;
  std::string tenant;
  int32_t pid = 0;
  uint32_t uid = 0;
  std::vector<ViewInfo> views;
  std::vector<Proof> awaited_proofs;
  Duration state_age{};
  std::optional<Duration> time_left;
  // Its views are being cut off. AfterCut tells how that ends.
  bool cutting = false;
};

struct Acquired {
  LeaseInfo lease;
  std::vector<Ticket> tickets;
  size_t other_resident_loops = 0;
};

using AcquireResult = absl::StatusOr<std::vector<Acquired>>;
using AcquireCallback = std::function<void(AcquireResult)>;
enum class WaiterId : uint64_t {};

struct Addresses {
  std::vector<Extent> extents;
  Ticket anchor_ticket{};
};

struct BusAddresses {
  std::vector<BusExtent> extents;
  LeaseInfo lease;
  // Zero if there is no anchor.
  Ticket anchor_ticket{};
};

struct Redeemed {
  Handout handout;
  // Where the lease's first byte lies in what the handout covers.
  uint64_t lease_offset = 0;
  std::string gpu_uuid;
  // Absent for an anchor.
  std::optional<View> view;
};

struct QuotaInfo {
  Resource resource = Resource::kMemory;
  std::string device;
  uint64_t used = 0;
  uint64_t limit = kUnlimited;
};

struct TenantInfo {
  Tenant tenant;
  std::vector<std::string> devices;
  std::vector<QuotaInfo> quotas;
};

struct PageRequest {
  // The `next` of the page before; 0 for the first.
  uint64_t start = 0;
  size_t size = 0;
};

template <class Item>
struct Page {
  std::vector<Item> items;
  // 0 on the last page.
  uint64_t next = 0;
};

using Event = std::variant<LeaseInfo, DeviceInfo>;

struct WatchStart {
  LeaseId last_lease{};
  std::vector<LeaseId> active;
  std::vector<LeaseInfo> ending;
  std::map<LeaseId, EndCause> end_causes;
};

// A watcher is called in the order of the changes, one call at a time, without the core's lock. It
// must not block, since other watchers wait behind it.
class Watcher {
 public:
  virtual ~Watcher() = default;
  virtual void OnStart(const WatchStart& start) = 0;
  virtual void OnEvent(const Event& event) = 0;
  // The core has dropped the watch.
  virtual void OnEnd(const absl::Status& status) = 0;
};

struct WatchScope {
  // If this is absent, the watch covers all that the caller may see.
  std::optional<SessionId> session;
  // Include the session's own acquiring and releasing.
  bool own_changes = false;
};

struct Census {
  size_t buffers = 0;
  size_t sessions = 0;
  size_t leases = 0;
  size_t waiters = 0;
  bool operator==(const Census&) const = default;
};

// What one tenant has on one device.
struct Holding {
  size_t buffers = 0;
  std::map<LeaseState, size_t> leases;
  uint64_t leased_bytes = 0;
  uint64_t quarantined_bytes = 0;
  Duration oldest_quarantine{};
};

// For metrics. It is taken in slices, so a lease that changes meanwhile counts as before or after.
struct Inventory {
  // A tenant and a device.
  using Key = std::pair<std::string, std::string>;

  std::vector<std::pair<DeviceInfo, std::shared_ptr<Device>>> devices;
  std::vector<TenantInfo> tenants;
  std::map<Key, Holding> holdings;
  std::map<BufferName, StreamInfo> streams;
};

// What the core times, with how it came out.
enum class Span { kWaitGranted, kWaitRefused, kRevocationEnded, kRevocationQuarantined };

}  // namespace barlease::core
