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

  const std::string& key() const {
    return identity.pci_address.empty() ? identity.name : identity.pci_address;
  }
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
};

struct Buffer : BufferRecord {
  DeviceEntry* device = nullptr;
  std::shared_ptr<Memory> memory;
  DeviceCharge memory_charge;
  Charge count_charge;
  std::set<LeaseId> leases;
  std::set<LeaseId> quarantines;
  RangeIndex index;

  // Whether `tenant` owns it or has a grant on it.
  bool SharedWith(const std::string& tenant) const {
    return name.tenant == tenant || grants.contains(tenant);
  }
  bool VisibleTo(const Tenant& tenant) const { return tenant.admin || SharedWith(tenant.name); }
  // Whether `tenant` may hold such a lease.
  absl::Status CheckRight(const Tenant& tenant, Access access, bool gpu_view) const;
  // Applies what has changed in the config's grants, and leaves the owner's other changes.
  void Declare(const Grants& declared);
  BufferInfo Describe(const Tenant& viewer) const;
};

struct Session : SessionRecord {
  Charge count_charge;
  std::set<LeaseId> leases;
  std::set<BufferId> transients;
  std::multimap<std::string, LeaseId> leases_by_request;

  Caller AsCaller() const { return {identity, tenant}; }
};

// What a ticket is for: a ViewKind, or the anchor.
enum class TicketKind { kAnchor, kCpu, kGpu };

struct Lease : LeaseRecord {
  Session* holder = nullptr;
  Buffer* target = nullptr;
  // The range, rounded out.
  Range pages;
  Charge count_charge;
  std::shared_ptr<Anchor> pinned;
  // For each window, and for the anchor.
  std::map<HandleId, DeviceCharge> aperture_charges;
  // By TicketKind; zero where none is out.
  std::array<Ticket, 3> tickets{};
  // When Tick next looks at it.
  Time alarm = kNever;

  bool VisibleTo(const Tenant& tenant) const {
    return holder->tenant == tenant.name || target->VisibleTo(tenant);
  }
  bool HasWindow(ViewKind view) const;
  std::vector<Proof> AwaitedProofs() const;
  LeaseInfo Describe(Time now) const;
};

}  // namespace barlease::core
