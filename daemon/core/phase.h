// The state machine of a lease's end.
//
//   kActive --> kGrace --> kCutting --> kQuarantined --> kEnded
//                             |           ^   |  ^
//                             v           |   v  |
//                           kCutOverdue --+  kCuttingInQuarantine
//                             ^                  |
//                             +------------------+
//
// A lease may skip any phase. Revocable views are cut in the background, because a holder can stall
// a cut. The lease waits for that cut, and for a peer view that is still being made. If the wait
// lasts too long, the lease is quarantined, so that whoever ended it gets an answer.

#pragma once

#include "barlease/enums.h"

namespace barlease::core {

enum class Phase {
  kActive,
  // The holder has been told to release the lease, and has until the deadline.
  kGrace,
  // The holder's right has ended. The lease waits for its cut, until the deadline.
  kCutting,
  // The range stays reserved until each kind of access has its proof.
  kQuarantined,
  // A proof has come, and so a view that had to stay is now being cut.
  kCuttingInQuarantine,
  // A cut has passed its deadline, and still runs.
  kCutOverdue,
  kEnded,
};

// What the API and the state file show of a phase.
LeaseState StateOf(Phase phase);
// The phase in which a stored lease goes on. A broker that restarts has no cut running.
Phase PhaseOf(LeaseState state);

// Whether the call that ended the lease still waits for its answer.
constexpr bool AwaitsCut(Phase phase) {
  return phase == Phase::kCutting || phase == Phase::kCuttingInQuarantine;
}
constexpr bool IsCutting(Phase phase) { return AwaitsCut(phase) || phase == Phase::kCutOverdue; }

// Work for the background. A look reads whether the peer's bus mastering is off for good.
enum class Job {
  kNone,
  kCut,
  // Only the first look may also turn bus mastering off. At a later one, the peer may already be
  // working for a restarted driver.
  kCutAndFirstLook,
  kCutAndLook,
  // The lease does not wait for this job, which stalls while the peer is being reset.
  kLook,
};

// All that decides what becomes of a lease whose holder's right is over.
struct Situation {
  Phase phase = Phase::kActive;
  bool deadline_passed = false;
  bool poll_is_due = false;

  bool has_window = false;
  bool has_gpu_view = false;
  bool dma_may_run = false;
  // The lease says which peer has its addresses, so the broker can look at that peer.
  bool names_peer = false;
  // A window is revocable, or the peer view may be cut.
  bool has_view_to_cut = false;
  bool attaching = false;

  bool cut_running = false;
  bool look_running = false;
  bool has_looked = false;
};

struct Step {
  Phase phase = Phase::kEnded;
  Job job = Job::kNone;
  // Nothing announces that a window has closed or that a peer has stopped, so the broker polls.
  bool polls = false;
  bool operator==(const Step&) const = default;
};

// phase_test.cc has this function as a table.
Step NextStep(const Situation& situation);

}  // namespace barlease::core
