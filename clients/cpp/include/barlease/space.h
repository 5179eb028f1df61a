// A space lets the kernels of several processes, its ranks, store into each other's memory. This
// is the host's side; space.cuh is the kernel's, and docs/spaces.md has the layout.
//
//   const barlease::SpaceSpec spec{.buffers = {"halo"}, .ranks = 3, .slot_bytes = 65536};
//   session.CreateBuffer("halo", barlease::SpaceBufferBytes(spec));  // once, by anyone
//   const barlease::SpaceMember member(session, spec, rank);
//   Solve<<<1, 256>>>(member.space());
//
// Each rank has an inbox with a slot for every rank, itself included. A slot is whole pages and
// has one writer, so a rank leases its inbox for `read` and its slot in each inbox for `write`.

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "barlease/session.h"

namespace barlease {

// In each slot.
inline constexpr uint32_t kSpaceSignals = 16;

// The start of a slot; its data follows. Only the slot's writer stores here, and zeros are a space
// in which nothing has happened.
struct alignas(256) SlotHeader {
  uint64_t signals[kSpaceSignals];
  // The number of the last barrier that the writer entered.
  uint64_t entered;
  // That of the last one that it passed. Kept only in the writer's slot of its own inbox.
  uint64_t passed;
};

inline constexpr uint32_t kMaxRanks = 32;

// All ranks must give the same, the last two fields aside.
struct SpaceSpec {
  // One buffer that has every inbox, or one for each rank, in the order of the ranks.
  std::vector<std::string> buffers;
  uint32_t ranks = 0;
  // The data that one rank can have in another's inbox.
  uint64_t slot_bytes = 0;
  // The GPU that this rank's kernels run on, as in LeaseSpec. Needed if the buffers are on several.
  std::optional<int> gpu_ordinal = std::nullopt;
  // As in LeaseSpec, but called for each lease that is lost.
  std::function<void(const LeaseInfo&)> on_lost = nullptr;
};

// One rank's device pointers. Pass it to a kernel by value.
struct Space {
  uint32_t rank = 0;
  uint32_t ranks = 0;
  uint64_t slot_bytes = 0;
  // From one slot of an inbox to the next.
  uint64_t slot_stride = 0;
  const std::byte* inbox = nullptr;
  // This rank's slot in each rank's inbox.
  SlotHeader* slots[kMaxRanks] = {};
};

// The size to create each of the spec's buffers with. Like all here, it throws
// InvalidArgumentError for a spec that makes no sense.
BARLEASE_API uint64_t SpaceBufferBytes(const SpaceSpec& spec);

// What `rank` leases: its slot in the inbox of rank 0, 1 and so on, and last its own inbox.
BARLEASE_API std::vector<LeaseSpec> SpaceLeases(const SpaceSpec& spec, uint32_t rank);

// Holds one rank's leases. Let its kernels end before it is destroyed.
class BARLEASE_API SpaceMember {
 public:
  // Takes all of the leases or none, and waits up to `wait` for an earlier holder of the rank to
  // go. It neither waits for the other ranks nor changes a byte. A buffer whose size is not
  // SpaceBufferBytes is refused, as it was made for another layout.
  //
  // It is refused with a ConflictError if the rank has sent signals in these buffers before. They
  // are still set, so kernels that count from 1 would pass their waits at once, on old data.
  SpaceMember(const Session& session, const SpaceSpec& spec, uint32_t rank, Duration wait = {});
  // The same for a rank whose kernels go on from where its last process stopped.
  struct Resume {};
  SpaceMember(const Session& session, const SpaceSpec& spec, uint32_t rank, Resume /*resume*/,
              Duration wait = {});
  SpaceMember(SpaceMember&&) = default;
  SpaceMember& operator=(SpaceMember&&) = default;

  // Valid for as long as this object holds the leases.
  const Space& space() const { return space_; }
  // That of the inbox's GPU view, as cudaSetDevice takes it.
  int ordinal() const { return leases_.back().gpu_view().ordinal; }
  // Throws LeaseLostError unless every lease is active.
  void CheckActive() const;

 private:
  std::vector<Lease> leases_;
  Space space_;
};

}  // namespace barlease
