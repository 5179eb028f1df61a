#pragma once

#include <cstdint>
#include <string>

#include "barlease/channel_layout.h"
#include "barlease/space.h"

namespace barlease::testing {

// No whole number of 16-byte units, and a slot of two pages.
inline constexpr uint32_t kSlotBytes = 5003;
// Each round puts another piece of the slot. This one, and all after it, put the whole.
inline constexpr uint32_t kWholeRound = 8;

// Never zero, and another for each round and pair of three ranks.
BARLEASE_ANYWHERE inline uint8_t SpaceByte(uint32_t round, uint32_t from, uint32_t to, uint32_t i) {
  return static_cast<uint8_t>(1 + (round * 9 + from * 3 + to + i * 7) % 251);
}

enum class SpaceTask {
  // Rounds 1 to `round`: put to all with a signal, wait for all, check the inbox, pass a barrier.
  kSignalledRounds,
  // That one round, with a barrier in place of the signals.
  kBarrierRound,
  // For rank 0's signal of that round.
  kWait,
  kBarrier,
  // Calls that must all be refused.
  kMisuse,
};

struct SpaceJob {
  SpaceTask task = SpaceTask::kBarrier;
  uint32_t round = 0;
  uint32_t timeout_ms = 3000;
};

// Runs one block to its end. Returns like "ok, 8 barriers passed", or what went wrong and where.
std::string RunSpaceJob(const SpaceMember& member, SpaceJob job, unsigned threads);

}  // namespace barlease::testing
