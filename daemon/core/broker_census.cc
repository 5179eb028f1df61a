// Counts for the metrics.

#include <algorithm>

#include "daemon/core/broker.h"

namespace barlease::core {
namespace {

// The lock is held for no more leases than this at a time, which is some microseconds.
constexpr size_t kSlice = 256;

}  // namespace

Census Broker::TakeCensus() {
  const std::lock_guard lock(mutex_);
  Census census{.buffers = ledger_.buffers.size(),
                .leases = ledger_.leases.size(),
                .waiters = admission_.waiting()};
  for (const auto& [id, session] : ledger_.sessions) census.sessions += session.closed ? 0 : 1;
  return census;
}

Inventory Broker::TakeInventory() {
  Inventory inventory;
  {
    const std::lock_guard lock(mutex_);
    for (const DeviceEntry& device : ledger_.devices) {
      if (device.wanted || device.open || device.memory.total.used() != 0) {
        inventory.devices.emplace_back(device.Describe(), device.device);
      }
    }
    for (const Tenant& tenant : ledger_.policy.tenants) {
      const TenantInfo& info = inventory.tenants.emplace_back(Describe(tenant));
      for (const std::string& device : info.devices) inventory.holdings[{tenant.name, device}];
    }
    for (const auto& [id, buffer] : ledger_.buffers) {
      ++inventory.holdings[{buffer.name.tenant, buffer.device->identity.name}].buffers;
    }
  }

  struct Row {
    Inventory::Key key;
    LeaseState state;
    uint64_t length;
    Duration age;
  };
  std::vector<Row> rows;
  LeaseId last{};
  do {
    rows.clear();
    std::unique_lock lock(mutex_);
    const Time now = clock_.Now();
    for (auto it = ledger_.leases.upper_bound(last);
         it != ledger_.leases.end() && rows.size() < kSlice; ++it) {
      const Lease& lease = it->second;
      last = lease.id;
      rows.push_back({{lease.holder->tenant, lease.target->device->identity.name},
                      lease.state,
                      lease.range.length,
                      now - lease.since});
    }
    lock.unlock();
    for (const Row& row : rows) {
      Holding& holding = inventory.holdings[row.key];
      ++holding.leases[row.state];
      const bool quarantined = row.state == LeaseState::kQuarantined;
      (quarantined ? holding.quarantined_bytes : holding.leased_bytes) += row.length;
      if (quarantined) holding.oldest_quarantine = std::max(holding.oldest_quarantine, row.age);
    }
  } while (rows.size() == kSlice);
  return inventory;
}

}  // namespace barlease::core
