#include "barlease/space.h"

#include <unistd.h>

#include <algorithm>

#include "clients/cpp/data_path/fail.h"

namespace barlease {
namespace {

// Far beyond any device, and small enough that no size of a space overflows.
constexpr uint64_t kMaxSlotBytes = uint64_t{1} << 48;

void CheckSpaceSpec(const SpaceSpec& spec) {
  if (spec.ranks == 0 || spec.ranks > kMaxRanks) {
    internal::Fail(Reason::kBadRequest, "a space cannot have {} ranks; ask for 1 to {}", spec.ranks,
                   kMaxRanks);
  }
  if (spec.buffers.size() != 1 && spec.buffers.size() != spec.ranks) {
    internal::Fail(Reason::kBadRequest,
                   "{} buffers do not suit a space of {} ranks; name one for all, or one for each",
                   spec.buffers.size(), spec.ranks);
  }
  if (spec.slot_bytes > kMaxSlotBytes) {
    internal::Fail(Reason::kBadSize, "a slot cannot have {} bytes; ask for at most {}",
                   spec.slot_bytes, kMaxSlotBytes);
  }
}

// Whole pages, since the broker judges conflicts by them.
uint64_t SlotStride(const SpaceSpec& spec) {
  const uint64_t page = std::max<uint64_t>(4096, sysconf(_SC_PAGESIZE));
  return (sizeof(SlotHeader) + spec.slot_bytes + page - 1) / page * page;
}

}  // namespace

uint64_t SpaceBufferBytes(const SpaceSpec& spec) {
  CheckSpaceSpec(spec);
  const uint64_t inboxes = spec.ranks / spec.buffers.size();
  return inboxes * spec.ranks * SlotStride(spec);
}

std::vector<LeaseSpec> SpaceLeases(const SpaceSpec& spec, uint32_t rank) {
  CheckSpaceSpec(spec);
  if (rank >= spec.ranks) {
    internal::Fail(Reason::kBadRequest,
                   "a space of {} ranks has no rank {}; choose one from 0 to {}", spec.ranks, rank,
                   spec.ranks - 1);
  }
  const uint64_t stride = SlotStride(spec);
  const bool shared = spec.buffers.size() == 1;
  const auto slots_of = [&](uint64_t owner, uint64_t first, uint64_t count, Access access) {
    return LeaseSpec{.buffer = spec.buffers[shared ? 0 : owner],
                     .offset = ((shared ? owner * spec.ranks : 0) + first) * stride,
                     .length = count * stride,
                     .access = access,
                     .views = {View::kGpu},
                     .gpu_ordinal = spec.gpu_ordinal,
                     .on_lost = spec.on_lost};
  };
  std::vector<LeaseSpec> leases;
  leases.reserve(spec.ranks + 1);
  for (uint32_t to = 0; to < spec.ranks; ++to) {
    leases.push_back(slots_of(to, rank, 1, Access::kWrite));
  }
  leases.push_back(slots_of(rank, 0, spec.ranks, Access::kRead));
  return leases;
}

SpaceMember::SpaceMember(const Session& session, const SpaceSpec& spec, uint32_t rank,
                         Duration wait)
    : SpaceMember(session, spec, rank, Resume(), wait) {
  // The rank's leases are ours by now, so no signal of its can be set any more.
  for (uint32_t to = 0; to < spec.ranks; ++to) {
    const LeaseInfo& slot = leases_[to].info();
    SlotHeader header{};
    session.Acquire({.buffer = slot.buffer, .offset = slot.offset, .length = sizeof header})
        .window()
        .Read(0, &header, sizeof header);
    if (std::ranges::all_of(header.signals, [](uint64_t value) { return value == 0; })) continue;
    internal::Fail(Reason::kRangeConflict,
                   "rank {} has signalled rank {} in \"{}\" before, and old signals would end new "
                   "waits at once; delete and create the buffers, or, if the kernels go on from "
                   "where they stopped, join with SpaceMember::Resume()",
                   rank, to, slot.buffer);
  }
}

SpaceMember::SpaceMember(const Session& session, const SpaceSpec& spec, uint32_t rank,
                         Resume /*resume*/, Duration wait) {
  const std::vector<LeaseSpec> wanted = SpaceLeases(spec, rank);
  const uint64_t needed = SpaceBufferBytes(spec);
  for (const std::string& name : spec.buffers) {
    const uint64_t size = session.Buffer(name).size_bytes;
    if (size == needed) continue;
    internal::Fail(Reason::kBadSize,
                   "\"{}\" has {} bytes, but {} ranks with slots of {} bytes take exactly {}; give "
                   "every rank the same spec, and create the buffer with SpaceBufferBytes",
                   name, size, spec.ranks, spec.slot_bytes, needed);
  }
  leases_ = session.AcquireAll(wanted, wait);
  space_ = {.rank = rank,
            .ranks = spec.ranks,
            .slot_bytes = spec.slot_bytes,
            .slot_stride = SlotStride(spec),
            .inbox = leases_.back().gpu_view().pointer.As<const std::byte>()};
  for (uint32_t to = 0; to < spec.ranks; ++to) {
    const int other = leases_[to].gpu_view().ordinal;
    if (other != ordinal() && leases_[to].info().device != "host") {
      internal::Fail(Reason::kViewUnsupported,
                     "the inbox of rank {} is on GPU {} and that of rank {} on GPU {}; set "
                     "gpu_ordinal to the GPU that this rank's kernels run on",
                     to, other, rank, ordinal());
    }
    space_.slots[to] = leases_[to].gpu_view().pointer.As<SlotHeader>();
  }
}

void SpaceMember::CheckActive() const {
  for (const Lease& lease : leases_) lease.CheckActive();
}

}  // namespace barlease
