// The processes of one side of `barlease-bench comm`.

#pragma once

#include "bench/bench.h"
#include "bench/papers/exchange.h"

namespace barlease::bench {

class Team {
 public:
  // Ranks that meet in spaces on the bed's device.
  static Team InSpaces(const Bed& bed, uint32_t ranks);
  // Ranks of the host's MPI, built in `folder`. Absent, with the reason, if they do not run.
  static std::optional<Team> OfMpi(const Bed& bed, uint32_t ranks, const TemporaryFolder& folder,
                                   std::string& why_not);

  Team(Team&&) = default;
  // Lets each end by itself: killing one under MPS can harm the others.
  ~Team();

  // Rank 0's time.
  Duration Run(CommOrder order);
  uint64_t wrong() const { return wrong_; }

 private:
  Team() = default;

  // One for each rank, or the one that speaks for all.
  std::vector<std::unique_ptr<ChildProcess>> processes_;
  uint64_t base_ = 0;
  uint64_t wrong_ = 0;
};

}  // namespace barlease::bench
