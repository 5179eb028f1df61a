// Finds what a request names, for a caller who may see it. What the caller may not see gets the
// same error as what does not exist.

#pragma once

#include <algorithm>
#include <functional>
#include <string>

#include "daemon/core/ledger.h"
#include "daemon/core/limits.h"

namespace barlease::core {

template <class Row>
using Found = absl::StatusOr<std::reference_wrapper<Row>>;

// `what` is the error's word for it.
Found<Buffer> FindBuffer(Ledger& ledger, const Tenant& tenant, const std::string& name,
                         const char* what = "buffer");

// The tenant of the session, or with no session the caller's. It is a copy, since a reload may
// replace the policy during a slow call.
absl::StatusOr<Tenant> ActingTenant(Ledger& ledger, const Caller& caller,
                                    std::optional<SessionId> id);

// `action` completes "only an admin may".
absl::StatusOr<const Tenant*> FindAdmin(const Ledger& ledger, const Caller& caller,
                                        const char* action);

// An empty `selector` gives the tenant's default device.
absl::StatusOr<DeviceEntry*> FindDevice(Ledger& ledger, const Tenant& tenant,
                                        const std::string& selector);

// Whether `tenant` owns that peer.
absl::Status CheckPeer(const Tenant& tenant, const std::string& peer);

// The session, if it is open and `caller` is its process.
Found<Session> FindSession(Ledger& ledger, const Caller& caller, SessionId id);

// Fails if the caller's session has been closed and the policy no longer has it in that tenant. A
// holder that was away at that moment must not take this for a broker that has lost its state.
absl::Status CheckNotShutOut(const Ledger& ledger, const Caller& caller, SessionId id);

// The lease, in any state, if `caller` is its holder.
Found<Lease> FindOwnLease(Ledger& ledger, const Caller& caller, LeaseRef ref);
Found<Lease> FindActiveLease(Ledger& ledger, const Caller& caller, LeaseRef ref);

// A ticket dies when its lease stops being active.
Found<Lease> FindLeaseOfTicket(Ledger& ledger, const Identity& identity, Ticket ticket);

// The lease, in any state, if `tenant` holds it or can see its buffer.
Found<Lease> FindVisibleLease(Ledger& ledger, const Tenant& tenant, LeaseId id);

// The tenant of an open session, which the policy always has.
const Tenant& TenantOf(const Ledger& ledger, const Session& session);

// The rows of `table` from `request` on that `describe` gives an Item for.
template <class Item, class Table, class Describe>
Page<Item> Paginate(const Table& table, PageRequest request, Describe describe) {
  const size_t size =
      request.size == 0 ? limits::kPageSize : std::min(request.size, limits::kPageSize);
  Page<Item> page;
  for (auto it = table.lower_bound(typename Table::key_type{request.start}); it != table.end();
       ++it) {
    std::optional<Item> item = describe(it->second);
    if (!item) continue;
    if (page.items.size() == size) {
      page.next = Raw(it->first);
      break;
    }
    page.items.push_back(*std::move(item));
  }
  return page;
}

}  // namespace barlease::core
