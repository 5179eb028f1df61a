// Who a caller is, what each tenant has, and putting a policy into force.

#pragma once

#include "daemon/core/broker.h"

namespace barlease::core {

// Slow. Ends what the policy no longer allows, opens the devices that it names, and creates its
// buffers. A reload that contradicts an existing buffer is refused. Make one call at a time.
absl::Status ApplyPolicy(Broker& broker, Policy policy);

absl::Status Authenticate(Broker& broker, const Caller& caller);
// `action` completes "only an admin may".
absl::Status CheckAdmin(Broker& broker, const Caller& caller, const char* action);
// Counts a connection against the caller's first tenant, if it has one.
absl::StatusOr<Charge> AdmitConnection(Broker& broker, const Identity& identity);
// Returns whose shares pay for a caller's connections and calls. Its first tenant pays first, and
// then the admin tenants that the caller is in.
std::vector<std::string> PayersOf(Broker& broker, const Identity& identity);

absl::StatusOr<std::vector<TenantInfo>> ListTenants(Broker& broker, const Caller& caller);
TenantInfo DescribeTenant(Ledger& ledger, const Tenant& tenant);

}  // namespace barlease::core
