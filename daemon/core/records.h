// What the core must remember over a restart, as plain data, and the port that stores it.

#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "daemon/core/access.h"
#include "daemon/core/errors.h"
#include "daemon/core/names.h"
#include "daemon/core/phase.h"
#include "daemon/core/policy.h"
#include "daemon/core/types.h"

namespace barlease::core {

struct StreamRecord {
  CheckedDescription description;
  // What `host` knows the stream's own pages by, once they have been made.
  std::map<StreamPage, BufferId> pages;
  // What the config last said. A writer's own attributes stand until that changes.
  std::map<std::string, std::string> declared_attributes;
  bool operator==(const StreamRecord&) const = default;
};

struct BufferRecord {
  BufferId id{};
  BufferName name;
  // A GPU's PCI address, which outlasts a change in the number of GPUs; else the device's name.
  std::string device_key;
  uint64_t size = 0;
  uint64_t footprint = 0;
  // Set for a transient buffer.
  std::optional<SessionId> session;
  Grants grants;
  // The name is free; the memory stays until the last lease has ended.
  bool deleted = false;
  std::string request_id;
  // The grants that the config last gave. Only a change there overrides the owner's own grants.
  Grants declared_grants;
  // See Memory::Placement.
  uint64_t placement = 0;
  std::optional<StreamRecord> stream;
  bool operator==(const BufferRecord&) const = default;
};

// A closed session is kept for as long as it has quarantines.
struct SessionRecord {
  SessionId id{};
  Identity identity;
  std::string tenant;
  bool closed = false;
  // What ended the session's last few leases, for a holder that was cut off from the broker then.
  std::map<LeaseId, EndCause> end_causes;
  bool operator==(const SessionRecord&) const = default;
};

// A lease's part in its buffer's stream.
struct Membership {
  // Absent for the writer, which has none of the other fields.
  std::optional<ReaderPolicy> policy;
  uint32_t number = 0;
  // Only a lossless reader has one.
  uint32_t seat = 0;
  // What `host` knows the reader's page by.
  BufferId report{};

  bool lossless() const { return policy == ReaderPolicy::kLossless; }
  bool operator==(const Membership&) const = default;
};

// One side of a channel or a ring.
struct SideRecord {
  uint64_t id = 0;
  SideKind kind = SideKind::kTaggedChannel;
  bool writes = false;
  // These are bytes of the buffer.
  Range range;
  // The length of a channel's frame, or a ring's capacity.
  uint64_t size = 0;
  // Their type and shape, if the side has stated those: "int16 (96,)".
  std::string frames;
  // Where a ring's index lies, or an index's ring: a buffer and an offset.
  std::optional<std::pair<BufferId, uint64_t>> partner;

  bool operator==(const SideRecord&) const = default;
};

struct LeaseRecord {
  LeaseId id{};
  uint64_t fencing_number = 0;
  SessionId session{};
  BufferId buffer{};
  Range range;
  Access access = Access::kRead;
  LeaseTerms terms;
  std::string request_id;

  Phase phase = Phase::kActive;
  EndCause end_cause = EndCause::kNone;
  // When the lease entered the state that the API shows.
  Time since;
  // When its grace period ends, or its cut is overdue. An active lease has its first expiry here,
  // because the first release lets a stored lease expire only if it has a deadline.
  Time deadline = kNever;
  // Its holder has released or abandoned it, or has exited.
  bool holder_gone = false;

  Windows windows;
  GpuAccess gpu;
  Dma dma;

  std::optional<Membership> membership;
  std::vector<SideRecord> sides;
  bool operator==(const LeaseRecord&) const = default;
};

// The last value that each sequence gave out.
struct Counters {
  uint64_t buffer = 0;
  uint64_t lease = 0;
  uint64_t handle = 0;
  // Sessions, tickets and fencing numbers, which must not repeat even if the state is lost.
  uint64_t serial = 0;
  bool operator==(const Counters&) const = default;
};

// What one call changed, or the whole state. An empty entry stands for an erased record.
struct Changes {
  Time now;
  Counters counters;
  // The keys of the devices that an admin has drained.
  std::set<std::string> drained;
  std::map<BufferId, std::optional<BufferRecord>> buffers;
  std::map<SessionId, std::optional<SessionRecord>> sessions;
  std::map<LeaseId, std::optional<LeaseRecord>> leases;
  bool operator==(const Changes&) const = default;
};

// Called under the core's lock.
class Journal {
 public:
  virtual ~Journal() = default;
  // Asked before a call adds to the state, so that a full disk refuses it instead of losing it.
  absl::Status CheckRoom() { return CheckRoomWith(0); }
  // The same for a call that adds as much as this many records.
  virtual absl::Status CheckRoomWith(uint64_t records) = 0;
  // The same for an admin's session, which may use a reserve: it takes one to free anything.
  virtual absl::Status CheckRoomForAdmin() { return CheckRoom(); }
  // Stores all of `changes` or none. It does not return without having stored them.
  virtual void Append(const Changes& changes) = 0;
};

// Runs only while the broker does, so that no lease expires for want of a broker to renew it.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Time Now() = 0;
  // Asks for Broker::Tick at `time`, in place of any earlier request.
  virtual void WakeAt(Time time) = 0;
};

}  // namespace barlease::core
