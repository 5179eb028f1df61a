// The kernel's side of a space (space.h):
//
//   __global__ void Solve(barlease::Space space) {
//     const barlease::SpaceBlock block(space);
//     block.PutWithSignal(right, /*offset=*/0, edge, sizeof edge, /*signal=*/0, step);
//     if (block.Wait(left, /*signal=*/0, step, timeout_ns) != barlease::SpaceStatus::kOk) return;
//     Use(block.From(left));
//   }
//
// A rank only stores into other ranks' inboxes, and only loads from its own.
//
// The calls that return a SpaceStatus are collective and contain __syncthreads: all threads of a
// block, of any shape, make them together with the same arguments, and all get the same answer.

#pragma once

#include <cstddef>
#include <cstdint>

#include "barlease/channel.cuh"
#include "barlease/space.h"

namespace barlease {

enum class SpaceStatus {
  kOk,
  kTimedOut,
  // There is no such rank or signal, or the bytes do not fit in a slot. Nothing was stored.
  kOutOfRange,
};

class SpaceBlock {
 public:
  // `space` must outlive this object, as a kernel's parameter does.
  __device__ explicit SpaceBlock(const Space& space) : space_(space) {}

  // This rank's `slot_bytes` in the inbox of `to`, for stores of the kernel's own. A later signal
  // or barrier covers them as it does a Put. Aligned to 256; `to` is not checked.
  __device__ std::byte* To(uint32_t to) const {
    return reinterpret_cast<std::byte*>(space_.slots[to] + 1);
  }

  // What `from` has put here. Plain loads see it after a Wait or Barrier of this block; those of
  // the read-only cache (__ldg, const __restrict__) may not. `from` is not checked.
  __device__ const std::byte* From(uint32_t from) const {
    return reinterpret_cast<const std::byte*>(SlotFrom(from) + 1);
  }

  // Copies from shared or global memory to To(to) + offset, fastest if the two addresses are equal
  // modulo 16. The source may be changed on return. Several blocks may put at once.
  __device__ SpaceStatus Put(uint32_t to, uint64_t offset, const void* source,
                             uint64_t length) const {
    if (to >= space_.ranks || offset > space_.slot_bytes || length > space_.slot_bytes - offset) {
      return SpaceStatus::kOutOfRange;
    }
    std::byte* target = To(to) + offset;
    const auto* bytes = static_cast<const std::byte*>(source);
    const uintptr_t skew = reinterpret_cast<uintptr_t>(target) ^ reinterpret_cast<uintptr_t>(bytes);
    // The block's stores to the source come before its loads here.
    __syncthreads();
    if (skew % sizeof(int4) == 0) {
      CopyAligned<int4>(target, bytes, length);
    } else if (skew % sizeof(uint32_t) == 0) {
      CopyAligned<uint32_t>(target, bytes, length);
    } else {
      CopyUnits<std::byte>(target, bytes, length);
    }
    // Those loads come before the block's next stores to the source.
    __syncthreads();
    return SpaceStatus::kOk;
  }

  // Sets one of this rank's signals at `to`, behind all that this block has loaded and stored.
  // A signal's values must rise, and one block at a time may set it.
  __device__ SpaceStatus Signal(uint32_t to, uint32_t signal, uint64_t value) const {
    if (!HasSignal(to, signal)) return SpaceStatus::kOutOfRange;
    // Every thread's accesses come before the first thread's release, which thus covers them.
    __syncthreads();
    if (Thread() == 0) StoreRelease(&space_.slots[to]->signals[signal], value);
    return SpaceStatus::kOk;
  }

  __device__ SpaceStatus PutWithSignal(uint32_t to, uint64_t offset, const void* source,
                                       uint64_t length, uint32_t signal, uint64_t value) const {
    if (!HasSignal(to, signal)) return SpaceStatus::kOutOfRange;
    const SpaceStatus status = Put(to, offset, source, length);
    return status == SpaceStatus::kOk ? Signal(to, signal, value) : status;
  }

  // Until that signal of `from` is at least `value`. The block then sees what was put before it.
  // With a timeout of 0 it looks once.
  [[nodiscard]] __device__ SpaceStatus Wait(uint32_t from, uint32_t signal, uint64_t value,
                                            uint64_t timeout_ns) const {
    if (!HasSignal(from, signal)) return SpaceStatus::kOutOfRange;
    bool reached = true;
    if (Thread() == 0) {
      reached = Reaches(&SlotFrom(from)->signals[signal], value, internal::NowNs(), timeout_ns);
    }
    return Conclude(reached);
  }

  // Until every rank has entered this barrier. The block then sees what their blocks put before.
  // One block of a rank at a time may call it. After kTimedOut this rank still counts as having
  // entered, and its next call, from any kernel or process, waits for the same barrier again.
  [[nodiscard]] __device__ SpaceStatus Barrier(uint64_t timeout_ns) const {
    // Every thread's accesses come before the releases below, which thus cover them.
    __syncthreads();
    uint64_t number = 0;
    bool reached = true;
    if (Thread() < space_.ranks) {
      number = BarriersPassed() + 1;
      for (uint32_t to = Thread(); to < space_.ranks; to += Threads()) {
        StoreRelease(&space_.slots[to]->entered, number);
      }
      const uint64_t start = internal::NowNs();
      for (uint32_t from = Thread(); from < space_.ranks; from += Threads()) {
        reached &= Reaches(&SlotFrom(from)->entered, number, start, timeout_ns);
      }
    }
    const SpaceStatus status = Conclude(reached);
    if (status == SpaceStatus::kOk && Thread() == 0) Passed() = number;
    // The new count comes before any thread's next look at it.
    __syncthreads();
    return status;
  }

  // By this rank, its earlier kernels and processes included.
  __device__ uint64_t BarriersPassed() const { return Passed(); }

  // Whether this rank has entered a barrier and not passed it: it timed out, or died there.
  __device__ bool InBarrier() const {
    return internal::LoadAcquire(&SlotFrom(space_.rank)->entered) > BarriersPassed();
  }

  // Bit r is set if rank r has not entered the barrier that this rank must pass next.
  __device__ uint32_t AbsentRanks() const {
    const uint64_t passed = BarriersPassed();
    uint32_t absent = 0;
    for (uint32_t from = 0; from < space_.ranks; ++from) {
      if (internal::LoadAcquire(&SlotFrom(from)->entered) <= passed) absent |= 1U << from;
    }
    return absent;
  }

 private:
  __device__ static uint32_t Thread() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
  __device__ static uint32_t Threads() { return blockDim.x * blockDim.y * blockDim.z; }

  template <class Unit>
  __device__ static void CopyUnits(std::byte* target, const std::byte* source, uint64_t count) {
    for (uint64_t i = Thread(); i < count; i += Threads()) {
      reinterpret_cast<Unit*>(target)[i] = reinterpret_cast<const Unit*>(source)[i];
    }
  }

  // The two addresses must be equal modulo the unit's size.
  template <class Unit>
  __device__ static void CopyAligned(std::byte* target, const std::byte* source, uint64_t length) {
    const uint64_t to_boundary = -reinterpret_cast<uintptr_t>(target) % sizeof(Unit);
    const uint64_t head = to_boundary < length ? to_boundary : length;
    const uint64_t units = (length - head) / sizeof(Unit);
    const uint64_t done = head + units * sizeof(Unit);
    CopyUnits<std::byte>(target, source, head);
    CopyUnits<Unit>(target + head, source + head, units);
    CopyUnits<std::byte>(target + done, source + done, length - done);
  }

  // Whoever acquires the value, in any process, also sees what was ordered before this call.
  __device__ static void StoreRelease(uint64_t* word, uint64_t value) {
    asm volatile("st.release.sys.u64 [%0], %1;" : : "l"(word), "l"(value) : "memory");
  }

  __device__ static bool Reaches(const uint64_t* word, uint64_t value, uint64_t start,
                                 uint64_t timeout_ns) {
    for (;;) {
      // The clock first: a kernel that lost its time slice past the deadline still gets a look.
      const bool late = internal::NowNs() - start >= timeout_ns;
      if (internal::LoadAcquire(word) >= value) return true;
      if (late) return false;
    }
  }

  __device__ static SpaceStatus Conclude(bool reached) {
    // The waiting threads' acquires come before every thread's later accesses.
    return __syncthreads_and(reached) ? SpaceStatus::kOk : SpaceStatus::kTimedOut;
  }

  __device__ bool HasSignal(uint32_t rank, uint32_t signal) const {
    return rank < space_.ranks && signal < kSpaceSignals;
  }

  // A rank's own slot is mapped twice. Loads take the address that its stores do, since CUDA does
  // not order a kernel's accesses to one byte through two addresses.
  __device__ const SlotHeader* SlotFrom(uint32_t from) const {
    if (from == space_.rank) return space_.slots[from];
    return reinterpret_cast<const SlotHeader*>(space_.inbox + from * space_.slot_stride);
  }

  __device__ volatile uint64_t& Passed() const { return space_.slots[space_.rank]->passed; }

  const Space& space_;
};

}  // namespace barlease
