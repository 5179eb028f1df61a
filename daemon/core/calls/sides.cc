// The bytes of a channel or a ring do not say what they are. So each side tells the broker what it
// takes them for, and sides that share a byte must agree.

#include "daemon/core/calls.h"

#include <absl/strings/escaping.h>

#include "daemon/core/element_type.h"
#include "daemon/core/limits.h"
#include "daemon/core/lookup.h"

namespace barlease::core {
namespace {

constexpr uint64_t kIndexBytes = 64;

std::string Phrase(const SideRecord& side) {
  const std::string at = absl::StrFormat(" at byte %d", side.range.offset);
  if (side.kind == SideKind::kRingIndex) return "a ring's index" + at;
  if (side.kind == SideKind::kRing || side.kind == SideKind::kRawRing) {
    return absl::StrFormat("a %sring with a capacity of %d bytes%s",
                           side.kind == SideKind::kRing ? "" : "raw ", side.size, at);
  }
  return absl::StrFormat("a %s channel with frames of %d bytes%s%s",
                         side.kind == SideKind::kTaggedChannel ? "tagged" : "trailer", side.size,
                         side.frames.empty() ? "" : ", " + side.frames + ",", at);
}

// A channel can carry types that a stream cannot. A long one is kept as its start and a hash.
std::string FramesOf(const SideSpec& spec) {
  const absl::StatusOr<ElementType> type = ParseElementType(spec.element_type);
  std::string whole = (type.ok() ? type->text : spec.element_type) + " " + FormatShape(spec.shape);
  if (type.ok() && whole.size() <= 100) return whole;
  return absl::StrFormat("%s... (hash %x)", absl::CHexEscape(whole.substr(0, 60)).substr(0, 70),
                         std::hash<std::string>()(whole));
}

absl::Status CheckAgainst(const SideRecord& side, const SideRecord& other, const Lease& lease) {
  const std::string holder =
      absl::StrFormat("pid %d (tenant %s, lease %d)", lease.holder->identity.process.pid,
                      lease.holder->tenant, Raw(lease->id));
  const std::string name = lease.target->name.Full();
  if (side.kind != other.kind || side.range != other.range || side.size != other.size ||
      (side.frames != other.frames && !side.frames.empty() && !other.frames.empty())) {
    return Error(Reason::kFramesDiffer,
                 "%s uses \"%s\" as %s, and you asked for %s; make both sides the same, or use a "
                 "stream, which describes itself",
                 holder, name, Phrase(other), Phrase(side));
  }
  if (side.partner && other.partner && side.partner != other.partner) {
    return Error(Reason::kFramesDiffer,
                 "%s uses %s of \"%s\" with another %s; a ring has one index, and one consumer",
                 holder, Phrase(other), name, side.kind == SideKind::kRing ? "index" : "ring");
  }
  if (!side.writes || !other.writes) return absl::OkStatus();
  return Error(Reason::kRangeConflict,
               "%s of \"%s\" has a %s already, in %s; use that one, or close or drop it first",
               Phrase(other), name, side.kind == SideKind::kRingIndex ? "consumer" : "writer",
               holder);
}

absl::Status CheckSide(const Ledger& ledger, const Lease& lease, const SideRecord& side) {
  if (lease->sides.size() >= limits::kSidesPerLease) {
    return Error(Reason::kLimitExceeded,
                 "lease %d has %d sides of channels and rings, the most allowed; drop some",
                 Raw(lease->id), limits::kSidesPerLease);
  }
  for (const LeaseId id : lease.target.leases_with_sides) {
    const Lease& other = ledger.leases.at(id);
    if (other.state() != LeaseState::kActive || other.Doomed()) continue;
    for (const SideRecord& each : other->sides) {
      if (each.range.Overlaps(side.range)) RETURN_IF_ERROR(CheckAgainst(side, each, other));
    }
  }
  return absl::OkStatus();
}

// Returns where those bytes of the lease lie in its buffer.
absl::StatusOr<Range> InBuffer(const Lease& lease, Range range, bool writes) {
  if (range.length == 0 || range.offset > lease->range.length ||
      range.length > lease->range.length - range.offset ||
      (writes && lease->access == Access::kRead)) {
    return Error(Reason::kBadRequest,
                 "a side cannot %s %d bytes at offset %d of lease %d; lease those bytes for that",
                 writes ? "write" : "read", range.length, range.offset, Raw(lease->id));
  }
  return Range{lease->range.offset + range.offset, range.length};
}

}  // namespace

absl::Status AddSide(Broker& broker, const Caller& caller, LeaseRef ref, const SideSpec& spec) {
  SideRecord side{.id = spec.id, .kind = spec.kind, .writes = spec.writes, .size = spec.size};
  if (!spec.element_type.empty()) side.frames = FramesOf(spec);
  const Transaction tx(broker);
  ASSIGN_OR_RETURN(Lease & lease, FindActiveLease(tx->ledger, caller, ref));
  if (std::ranges::count(lease->sides, spec.id, &SideRecord::id) != 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(side.range, InBuffer(lease, spec.range, spec.writes));
  std::vector<std::pair<Lease*, SideRecord>> added = {{&lease, side}};
  if (spec.index_lease != LeaseId{}) {
    ASSIGN_OR_RETURN(Lease & index,
                     FindActiveLease(tx->ledger, caller, {ref.session, spec.index_lease}));
    ASSIGN_OR_RETURN(const Range range,
                     InBuffer(index, {spec.index_offset, kIndexBytes}, !spec.writes));
    if (index->buffer == lease->buffer && range.Overlaps(side.range)) {
      return Error(Reason::kBadRequest,
                   "the index lies inside the ring; give it bytes of its own, best a whole page");
    }
    added.front().second.partner = {index->buffer, range.offset};
    added.push_back({&index,
                     {.id = spec.id,
                      .kind = SideKind::kRingIndex,
                      .writes = !spec.writes,
                      .range = range,
                      .partner = {{lease->buffer, side.range.offset}}}});
  }
  for (const auto& [where, record] : added) RETURN_IF_ERROR(CheckSide(tx->ledger, *where, record));
  const uint64_t records = added.size();
  RETURN_IF_ERROR(tx->ledger.shares.Take(Pool::kRecords, {lease.holder->tenant}, records).status());
  RETURN_IF_ERROR(tx->world.journal.CheckRoomWith(records));
  for (auto& [where, record] : added) where->AddSide(std::move(record));
  return absl::OkStatus();
}

absl::Status RemoveSide(Broker& broker, const Caller& caller, SessionId session,
                        const std::set<LeaseId>& leases, uint64_t id) {
  const Transaction tx(broker);
  RETURN_IF_ERROR(FindSession(tx->ledger, caller, session).status());
  for (const LeaseId each : leases) {
    if (const Found<Lease> lease = FindOwnLease(tx->ledger, caller, {session, each}); lease.ok())
      lease->get().RemoveSide(id);
  }
  return absl::OkStatus();
}

}  // namespace barlease::core
