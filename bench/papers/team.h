// The processes of one side of `barlease-bench comm`.

#pragma once

#include <deque>

#include "bench/bench.h"
#include "bench/papers/exchange.h"

namespace barlease::bench {

class Team {
 public:
  // Starts ranks that meet in spaces on the testbed's device.
  static Team InSpaces(const Testbed& testbed, uint32_t ranks);
  // Builds the MPI program in `folder`, and starts its ranks. If that fails, `why_not` says why.
  static std::optional<Team> OfMpi(const Testbed& testbed, uint32_t ranks,
                                   const TemporaryFolder& folder, std::string& why_not);

  Team(Team&&) noexcept = default;
  // Lets each rank end by itself, because killing a client of MPS can harm the others.
  ~Team();

  // Returns the time that rank 0 took.
  Duration Run(CommOrder order);
  uint64_t wrong() const { return wrong_; }

 private:
  Team() = default;

  // There is a process for each rank, or else one that speaks for all ranks.
  std::deque<ChildProcess> processes_;
  uint64_t base_ = 0;
  uint64_t wrong_ = 0;
};

}  // namespace barlease::bench
