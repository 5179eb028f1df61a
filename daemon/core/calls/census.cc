#include "daemon/core/calls/census.h"

#include <algorithm>

#include "daemon/core/calls/tenants.h"

namespace barlease::core {
namespace {

// The lock is held for no more leases than this at a time, which is some microseconds.
constexpr size_t kSlice = 256;

struct Row {
  Inventory::Key key;
  LeaseState state;
  uint64_t length;
  Duration age;
};

// Returns one slice of the leases, and moves `last` past it.
std::vector<Row> RowsAfter(Broker& broker, LeaseId& last) {
  const Locked tx(broker);
  const Time now = tx->world.clock.Now();
  std::vector<Row> rows;
  for (auto it = tx->ledger.leases.upper_bound(last);
       it != tx->ledger.leases.end() && rows.size() < kSlice; ++it) {
    const Lease& lease = it->second;
    last = lease->id;
    rows.push_back({{lease.holder->tenant, lease.target.device.identity.name},
                    lease.state(),
                    lease->range.length,
                    now - lease->since});
  }
  return rows;
}

}  // namespace

Census TakeCensus(Broker& broker) {
  const Locked tx(broker);
  Census census{.buffers = tx->ledger.buffers.size(),
                .leases = tx->ledger.leases.size(),
                .waiters = tx->admission.waiting()};
  for (const auto& [id, session] : tx->ledger.sessions) census.sessions += session->closed ? 0 : 1;
  return census;
}

Inventory TakeInventory(Broker& broker) {
  Inventory inventory;
  {
    const Locked tx(broker);
    for (const DeviceEntry& device : tx->ledger.devices) {
      if (device.wanted || device.open || device.memory.total.used() != 0) {
        inventory.devices.emplace_back(device.Describe(), device.device);
      }
    }
    for (const Tenant& tenant : tx->ledger.policy.tenants) {
      const TenantInfo& info = inventory.tenants.emplace_back(DescribeTenant(tx->ledger, tenant));
      for (const std::string& device : info.devices) inventory.holdings[{tenant.name, device}];
    }
    for (const auto& [id, buffer] : tx->ledger.buffers) {
      ++inventory.holdings[{buffer->name.tenant, buffer.device.identity.name}].buffers;
    }
  }

  LeaseId last{};
  std::vector<Row> rows;
  do {
    rows = RowsAfter(broker, last);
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
