// The rows of the ledger: each a record, plus what lives only as long as this process.

#pragma once

#include <array>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "daemon/core/account.h"
#include "daemon/core/device.h"
#include "daemon/core/messages.h"
#include "daemon/core/range_index.h"
#include "daemon/core/records.h"

namespace barlease::core {

// Bytes of one device, counted for a tenant and for the device as a whole.
struct DeviceCharge {
  Charge tenant;
  Charge total;
  // The descriptors that keep those bytes alive.
  Charge stored;
  // The room that their extents take.
  Charge records;
};

struct DeviceAccounts {
  std::map<std::string, Account> by_tenant;
  Account total;

  DeviceCharge Take(const std::string& tenant, uint64_t bytes) {
    return {by_tenant[tenant].Take(bytes), total.Take(bytes)};
  }
};

struct DeviceEntry {
  std::shared_ptr<Device> device;
  DeviceIdentity identity;
  DeviceTraits traits;
  DeviceState state = DeviceState::kDrained;
  std::string problem;
  bool open = false;
  // Some tenant may use it.
  bool wanted = false;
  // A Start or Stop is under way.
  bool switching = false;
  // Reported before Start had returned.
  std::optional<std::string> early_fault;
  DeviceAccounts memory;
  DeviceAccounts aperture;
  std::set<LeaseId> resident_loops;

  const std::string& key() const {
    return identity.kind == DeviceKind::kCuda ? identity.pci_address : identity.name;
  }
  bool HasDeviceMemory() const {
    return identity.kind != DeviceKind::kHost && memory.total.used() != 0;
  }
  // A `pci` device's buffers and anchors are only entries of the state file.
  uint64_t DescriptorsToKeepAlive() const { return identity.kind == DeviceKind::kPci ? 0 : 1; }
  // What a window or an anchor of `pages` takes of the aperture.
  uint64_t ApertureFootprint(Range pages) const {
    return traits.aperture_page == 0 ? 0 : pages.RoundedOut(traits.aperture_page).length;
  }
  DeviceInfo Describe() const {
    return {identity, traits, state, problem, {memory.total.used(), 0}, aperture.total.used()};
  }
  bool VisibleTo(const Tenant& tenant) const {
    return tenant.MayUse(identity) || (tenant.admin && (wanted || open));
  }
  absl::Status CheckReady() const;
  // Whether it has such a view. How a peer's is enforced shows only when that is made.
  absl::Status CheckView(View view, bool require_revocable) const;
};

struct Buffer : BufferRecord {
  DeviceEntry* device = nullptr;
  std::shared_ptr<Memory> memory;
  DeviceCharge memory_charge;
  Charge count_charge;
  Charge record_charge;
  std::set<LeaseId> leases;
  std::set<LeaseId> quarantines;
  size_t watched_windows = 0;
  RangeIndex index;

  // Whether `tenant` owns it or has a grant on it.
  bool SharedWith(const std::string& tenant) const {
    return name.tenant == tenant || grants.contains(tenant);
  }
  bool VisibleTo(const Tenant& tenant) const { return tenant.admin || SharedWith(tenant.name); }
  // Whether `tenant` may hold such a lease, with or without a view that is AlwaysWritable.
  absl::Status CheckRight(const Tenant& tenant, Access access, bool writable_view) const;
  // Applies what has changed in the config's grants, and leaves the owner's other changes.
  void Declare(const Grants& declared);
  BufferInfo Describe(const Tenant& viewer) const;
};

struct Session : SessionRecord {
  Charge count_charge;
  Charge record_charge;
  std::set<LeaseId> leases;
  std::set<BufferId> transients;
  std::multimap<std::string, LeaseId> leases_by_request;

  Caller AsCaller() const { return {identity, tenant}; }
};

// What a ticket is for: a View, or one of the two anchors.
enum class TicketKind { kAnchor, kCpu, kGpu, kPeer, kDmaBuf, kPeerAnchor };
inline constexpr size_t kTicketKinds = 6;

struct Lease : LeaseRecord {
  Session* holder = nullptr;
  Buffer* target = nullptr;
  // The range, rounded out.
  Range pages;
  Charge count_charge;
  Charge record_charge;
  std::shared_ptr<Anchor> pinned;
  // The two halves of `peer_view`.
  std::shared_ptr<PeerView> attached;
  std::shared_ptr<Anchor> peer_anchor;
  // For each window, the anchor and the peer view.
  std::map<HandleId, DeviceCharge> aperture_charges;
  // By TicketKind; zero where none is out.
  std::array<Ticket, kTicketKinds> tickets{};
  // When Tick next looks at it.
  Time alarm = kNever;

  // Which of its Cuts are under way.
  bool cut_running = false;
  bool poll_running = false;
  // While its end waits for a cut, or for `attaching`: when to stop waiting, and quarantine it.
  Time cut_overdue = kNever;
  std::vector<std::function<void(const LeaseInfo&)>> cut_waiters;
  bool released_on_purpose = false;
  // Of its peer's bus mastering.
  bool looked_at_peer = false;
  Time next_look;

  bool VisibleTo(const Tenant& tenant) const {
    return holder->tenant == tenant.name || target->VisibleTo(tenant);
  }
  // Its session or its buffer has ended, and its own end waits in the ledger's backlog.
  bool Doomed() const {
    return state == LeaseState::kActive && (holder->closed || target->deleted);
  }
  bool cutting() const { return cut_overdue != kNever; }
  bool PeerMayRun() const { return device_may_run && !peer.empty(); }
  bool HasWindow(View view) const;
  // A revocable view is cut at once. Any other peer view keeps its addresses until the proof.
  bool PeerViewIsDue() const { return peer_view && (peer_view->revocable() || !device_may_run); }
  std::vector<Proof> AwaitedProofs() const;
  LeaseInfo Describe(Time now) const;
};

}  // namespace barlease::core
