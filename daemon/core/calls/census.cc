#include "daemon/core/calls.h"

#include <algorithm>

#include "daemon/core/limits.h"

namespace barlease::core {
namespace {

// The lock is held for no more leases than this at a time, which is some microseconds.
constexpr size_t kSlice = 256;

// Counts the slice of leases that follows `last`, and moves `last` on. Returns false at the end.
bool CountLeasesAfter(Broker& broker, LeaseId& last, Inventory& inventory) {
  const Locked tx(broker);
  const Time now = tx->world.clock.Now();
  auto it = tx->ledger.leases.upper_bound(last);
  for (size_t i = 0; i < kSlice && it != tx->ledger.leases.end(); ++i, ++it) {
    const Lease& lease = it->second;
    last = lease->id;
    Holding& holding =
        inventory.holdings[{lease.holder->tenant, lease.target.device.identity.name}];
    ++holding.leases[lease.state()];
    const bool quarantined = lease.state() == LeaseState::kQuarantined;
    (quarantined ? holding.quarantined_bytes : holding.leased_bytes) += lease->range.length;
    if (quarantined)
      holding.oldest_quarantine = std::max(holding.oldest_quarantine, now - lease->since);
  }
  return it != tx->ledger.leases.end();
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
      if (!device.Unlisted() && (device.wanted || device.open || device.memory.total.used() != 0)) {
        inventory.devices.emplace_back(device.Describe(), device.device);
      }
    }
    for (const Tenant& tenant : tx->ledger.policy.tenants) {
      const TenantInfo& info = inventory.tenants.emplace_back(DescribeTenant(tx->ledger, tenant));
      for (const std::string& device : info.devices) inventory.holdings[{tenant.name, device}];
    }
    std::map<std::string, size_t> streams;
    for (const auto& [id, buffer] : tx->ledger.buffers) {
      if (buffer->stream && !buffer->deleted &&
          ++streams[buffer->name.tenant] <= limits::kMeasuredStreamsPerTenant)
        inventory.streams[buffer->name] = DescribeStream(tx->ledger, buffer);
      ++inventory.holdings[{buffer->name.tenant, buffer.device.identity.name}].buffers;
    }
  }

  LeaseId last{};
  while (CountLeasesAfter(broker, last, inventory)) {
  }
  return inventory;
}

}  // namespace barlease::core
