#include "tests/gpu/space_kernel.h"

#include <cuda_runtime.h>

#include <array>
#include <cstdio>
#include <stdexcept>

#include "barlease/space.cuh"

namespace barlease::testing {

struct SpaceReport {
  SpaceStatus status;
  uint32_t round;
  uint32_t absent;
  uint64_t barriers;
  bool in_barrier;
  uint32_t wrong;
  // Of one wrong byte.
  uint32_t wrong_round, from, index, seen, expected;
};

namespace {

constexpr uint32_t kSignal = kSpaceSignals - 1;

struct Piece {
  uint32_t offset;
  uint32_t length;
  // Of the source, from a multiple of 16.
  uint32_t shift;
};

__device__ SpaceReport space_report;

// In units of 16, 4 and 1 bytes; shorter than the way to a boundary; at the very end; and empty.
__device__ Piece PieceOf(uint32_t round) {
  const Piece pieces[kWholeRound] = {{1, 77, 1},   {3, 4098, 7},           {17, 1001, 2},
                                     {4101, 3, 5}, {kSlotBytes - 1, 1, 3}, {kSlotBytes, 0, 0},
                                     {3839, 2, 0}, {0, kSlotBytes, 0}};
  return pieces[(round < kWholeRound ? round : kWholeRound) - 1];
}

__device__ uint8_t ExpectedAfter(uint32_t round, uint32_t from, uint32_t to, uint32_t i) {
  for (; round != 0; --round) {
    const Piece piece = PieceOf(round);
    if (i >= piece.offset && i < piece.offset + piece.length) return SpaceByte(round, from, to, i);
  }
  return 0;
}

// The whole slot and some of its padding, with plain loads, so that a stray store shows, and so
// does a line that L1 kept from the round before.
__device__ void CheckSlot(const Space& space, uint32_t round, uint32_t from) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(SpaceBlock(space).From(from));
  for (uint32_t i = threadIdx.x; i < kSlotBytes + 32; i += blockDim.x) {
    const uint8_t seen = bytes[i];
    const uint8_t expected = ExpectedAfter(round, from, space.rank, i);
    if (seen == expected || atomicAdd(&space_report.wrong, 1U) != 0) continue;
    space_report.wrong_round = round;
    space_report.from = from;
    space_report.index = i;
    space_report.seen = seen;
    space_report.expected = expected;
  }
}

__device__ SpaceStatus Round(const Space& space, uint32_t round, bool signalled,
                             uint64_t timeout_ns) {
  __shared__ int4 staging[kSlotBytes / sizeof(int4) + 2];
  const SpaceBlock block(space);
  const Piece piece = PieceOf(round);
  uint8_t* source = reinterpret_cast<uint8_t*>(staging) + piece.shift;
  if (threadIdx.x == 0) space_report.round = round;
  SpaceStatus status = SpaceStatus::kOk;
  for (uint32_t to = 0; to < space.ranks && status == SpaceStatus::kOk; ++to) {
    for (uint32_t i = threadIdx.x; i < piece.length; i += blockDim.x) {
      source[i] = SpaceByte(round, space.rank, to, piece.offset + i);
    }
    status = signalled ? block.PutWithSignal(to, piece.offset, source, piece.length, kSignal, round)
                       : block.Put(to, piece.offset, source, piece.length);
  }
  if (!signalled && status == SpaceStatus::kOk) status = block.Barrier(timeout_ns);
  for (uint32_t from = 0; from < space.ranks && status == SpaceStatus::kOk; ++from) {
    if (signalled) status = block.Wait(from, kSignal, round, timeout_ns);
    if (status == SpaceStatus::kOk) CheckSlot(space, round, from);
  }
  // No rank puts the next round before all have checked this one.
  return status == SpaceStatus::kOk ? block.Barrier(timeout_ns) : status;
}

// A call that is let through by mistake still stays within a leased slot.
__device__ SpaceStatus Misuse(const Space& space) {
  const SpaceBlock block(space);
  const void* source = block.From(0);
  const SpaceStatus answers[] = {block.Put(space.ranks, 0, source, 0),
                                 block.Put(1, kSlotBytes, source, 1),
                                 block.Put(1, UINT64_MAX, source, 2),
                                 block.Signal(1, kSpaceSignals, 1),
                                 block.PutWithSignal(1, 0, source, 1, kSpaceSignals, 1),
                                 block.PutWithSignal(1, kSlotBytes, source, 1, kSignal, 99),
                                 block.Wait(1, kSpaceSignals, 0, 0)};
  for (const SpaceStatus answer : answers) {
    if (answer != SpaceStatus::kOutOfRange) return answer;
  }
  return SpaceStatus::kOutOfRange;
}

__global__ void __launch_bounds__(256) Work(Space space, SpaceJob job) {
  const SpaceBlock block(space);
  const uint64_t timeout_ns = job.timeout_ms * uint64_t{1'000'000};
  if (threadIdx.x == 0) space_report = {.round = job.round};
  // The report is cleared before any thread adds to it.
  __syncthreads();
  SpaceStatus status = SpaceStatus::kOk;
  if (job.task == SpaceTask::kWait) {
    status = block.Wait(0, kSignal, job.round, timeout_ns);
  } else if (job.task == SpaceTask::kBarrier) {
    status = block.Barrier(timeout_ns);
  } else if (job.task == SpaceTask::kMisuse) {
    status = Misuse(space);
  } else {
    const bool signalled = job.task == SpaceTask::kSignalledRounds;
    for (uint32_t round = signalled ? 1 : job.round;
         round <= job.round && status == SpaceStatus::kOk; ++round) {
      status = Round(space, round, signalled, timeout_ns);
    }
  }
  // The last thread, as the first is the one that waits and counts.
  if (threadIdx.x != blockDim.x - 1) return;
  space_report.status = status;
  space_report.absent = block.AbsentRanks();
  space_report.barriers = block.BarriersPassed();
  space_report.in_barrier = block.InBarrier();
}

void Must(const std::string& action, cudaError_t error) {
  if (error == cudaSuccess) return;
  throw std::runtime_error("cannot " + action + ": " + cudaGetErrorString(error));
}

std::string Describe(const SpaceReport& report) {
  std::array<char, 160> text{};
  if (report.wrong != 0) {
    std::snprintf(text.data(), text.size(),
                  "%u wrong bytes: in round %u, byte %u from rank %u was %u and not %u; ",
                  report.wrong, report.wrong_round, report.index, report.from, report.seen,
                  report.expected);
  }
  const std::string wrong = text.data();
  if (report.status == SpaceStatus::kTimedOut) {
    std::snprintf(text.data(), text.size(), "timed out in round %u, absent 0x%x", report.round,
                  report.absent);
  } else {
    std::snprintf(text.data(), text.size(), "%s",
                  report.status == SpaceStatus::kOk ? "ok" : "out of range");
  }
  return wrong + text.data() + ", " + std::to_string(report.barriers) + " barriers passed" +
         (report.in_barrier ? ", in the next" : "");
}

}  // namespace

std::string RunSpaceJob(const SpaceMember& member, SpaceJob job, unsigned threads) {
  Must("choose the GPU", cudaSetDevice(member.ordinal()));
  Space space = member.space();
  void* arguments[] = {&space, &job};
  Must("launch the kernel", cudaLaunchKernel(Work, 1, threads, arguments));
  Must("finish the kernel", cudaDeviceSynchronize());
  SpaceReport report{};
  Must("fetch the report", cudaMemcpyFromSymbol(&report, space_report, sizeof report));
  return Describe(report);
}

}  // namespace barlease::testing
