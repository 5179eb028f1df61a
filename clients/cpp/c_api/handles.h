// The handles that several parts of the C API take.

#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "barlease/meter.h"
#include "barlease/session.h"
#include "barlease/stream_cursor.h"
#include "clients/cpp/c_api/call.h"

struct barlease_session {
  barlease::Session session;
};

struct barlease_lease {
  // Guards what the caller has been lent, which is the next three.
  std::mutex mutex;
  std::map<const barlease::LeaseInfo*, barlease_lease_info_t> infos;
  std::vector<barlease_extent_t> extents;
  std::vector<barlease_bus_extent_t> bus_extents;
  // The handle is made first, so that nothing can fail once the lease is granted. The lease is
  // destroyed first, as that waits for a callback which may use the members above.
  std::optional<barlease::Lease> lease;
};

struct barlease_meter : barlease::Meter {
  using Meter::Meter;
};

namespace barlease::c {

inline const Session& SessionOf(const barlease_session_t* session) {
  return NotNull(session, "session")->session;
}

// The lease is const if its handle is.
auto& LeaseOf(auto* lease) { return *NotNull(lease, "lease")->lease; }

barlease_status_t StreamOutcome(StreamStatus status);

LeaseSpec ReadSpec(const barlease_lease_spec_t& in);
// `in` may be null.
Addressing ReadAddressing(const barlease_lease_spec_t* in);

// The result's strings point into `info`.
barlease_lease_info_t Describe(const LeaseInfo& info);

}  // namespace barlease::c
