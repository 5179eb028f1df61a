// Decides requests for leases: now, later, or never.
//
// A request is granted whole or not at all. It must conflict with no lease and with no request
// that has waited longer, so a stream of readers cannot starve a writer. A take-over skips the
// queue: its range is reserved already, and those who wait for it wait for its taker.

#pragma once

#include <map>
#include <optional>
#include <vector>

#include "daemon/core/lifecycle.h"

namespace barlease::core {

class Admission {
 public:
  Admission(Ledger& ledger, Schedule& schedule, Lifecycle& lifecycle, Effects& effects)
      : ledger_(ledger), schedule_(schedule), lifecycle_(lifecycle), effects_(effects) {}

  // Returns the answer, or the request's place in the queue. In that case `done` gets the answer
  // later.
  std::variant<AcquireResult, WaiterId> Acquire(Session& session, const AcquireRequest& request,
                                                const AcquireCallback& done);
  // Does nothing if the request has been answered.
  void Cancel(WaiterId id, const absl::Status& status);
  // Answers the waiters whose buffers or sessions have changed, or whose time is up.
  void Serve();

  Time NextDeadline() const { return deadlines_.empty() ? kNever : *deadlines_.begin(); }
  size_t waiting() const { return waiters_.size(); }

 private:
  // One range of a request, checked and with its buffer found.
  struct Claim {
    BufferId buffer{};
    Range range;
    Range pages;
    Access access = Access::kRead;
    // The quarantine that the claim takes over.
    std::optional<LeaseId> predecessor;

    bool ConflictsWith(const Claim& other) const {
      return buffer == other.buffer && Conflicts(access, other.access) &&
             pages.Overlaps(other.pages);
    }
  };

  struct Waiter {
    AcquireRequest request;
    std::vector<Claim> claims;
    Time deadline;
    AcquireCallback done;
    Charge count_charge;
  };
  using Queue = std::map<WaiterId, Waiter>;

  // What stands in the way of a claim: a lease, or else an earlier request.
  struct Obstacle {
    const Claim* claim = nullptr;
    const Lease* lease = nullptr;
  };

  absl::StatusOr<std::vector<Claim>> Resolve(const Session& session, const AcquireRequest& request);
  absl::StatusOr<Claim> Resolve(const Tenant& tenant, const LeaseSpec& spec);
  void FindPredecessor(const Session& session, const std::string& peer, Claim& claim,
                       const std::vector<Claim>& earlier);
  std::optional<Obstacle> FindObstacle(const std::vector<Claim>& claims, Queue::iterator place);
  absl::Status Explain(const Session& session, const Obstacle& obstacle, Duration waited) const;
  AcquireResult Grant(Session& session, const AcquireRequest& request,
                      const std::vector<Claim>& claims);
  std::optional<AcquireResult> Replay(const Session& session, const AcquireRequest& request);
  Acquired WithTickets(Lease& lease, const LeaseSpec& spec);
  // The answer for a waiter, if it has one yet.
  std::optional<AcquireResult> Retry(Queue::iterator place);
  void Answer(Queue::iterator place, AcquireResult result);

  Ledger& ledger_;
  Schedule& schedule_;
  Lifecycle& lifecycle_;
  Effects& effects_;
  Queue waiters_;
  std::multiset<Time> deadlines_;
  uint64_t last_waiter_ = 0;
};

}  // namespace barlease::core
