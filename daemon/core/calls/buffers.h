// Buffers, and the grants on them.

#pragma once

#include "daemon/core/broker.h"

namespace barlease::core {

// Slow.
absl::StatusOr<BufferInfo> CreateBuffer(Broker& broker, const Caller& caller,
                                        const BufferSpec& spec);
// Slow. `id` is the caller's session, whether or not the buffer is transient.
absl::StatusOr<BufferInfo> RegisterBuffer(Broker& broker, const Identity& identity, SessionId id,
                                          const BufferSpec& spec, UniqueFd allocation);
absl::StatusOr<BufferInfo> GetBuffer(Broker& broker, const Caller& caller, const std::string& name);
absl::StatusOr<Page<BufferInfo>> ListBuffers(Broker& broker, const Caller& caller,
                                             PageRequest page);
absl::Status DeleteBuffer(Broker& broker, const Caller& caller, const std::string& name);
absl::StatusOr<BufferInfo> SetGrant(Broker& broker, const Caller& caller, const std::string& name,
                                    const std::string& grantee, std::optional<Access> access);

// Slow. Creates those of the policy's buffers that do not exist, and warns of any that it cannot.
void CreateDeclaredBuffers(Transaction& tx);
// Revokes the buffer's leases that the policy or the grants no longer allow.
void RevokeUnauthorized(Parts& parts, Buffer& buffer);

}  // namespace barlease::core
