#include "daemon/core/phase.h"

namespace barlease::core {
namespace {

Job NextJob(const Situation& now) {
  if (now.cut_running) return Job::kNone;
  const bool may_look = now.dma_may_run && now.names_peer;
  const bool quarantined = StateOf(now.phase) == LeaseState::kQuarantined;
  if (may_look && !quarantined && !now.has_looked) return Job::kCutAndFirstLook;
  const bool look = may_look && quarantined && now.poll_is_due;
  if (now.has_view_to_cut) return look ? Job::kCutAndLook : Job::kCut;
  return look && !now.look_running ? Job::kLook : Job::kNone;
}

Phase PhaseWhileCutting(const Situation& now) {
  if (IsCutting(now.phase)) return now.deadline_passed ? Phase::kCutOverdue : now.phase;
  return now.phase == Phase::kQuarantined ? Phase::kCuttingInQuarantine : Phase::kCutting;
}

}  // namespace

LeaseState StateOf(Phase phase) {
  switch (phase) {
    case Phase::kActive:
      return LeaseState::kActive;
    case Phase::kGrace:
    case Phase::kCutting:
      return LeaseState::kRevoking;
    case Phase::kQuarantined:
    case Phase::kCuttingInQuarantine:
    case Phase::kCutOverdue:
      return LeaseState::kQuarantined;
    case Phase::kEnded:
      break;
  }
  return LeaseState::kEnded;
}

Phase PhaseOf(LeaseState state) {
  if (state == LeaseState::kActive) return Phase::kActive;
  return state == LeaseState::kRevoking ? Phase::kGrace : Phase::kQuarantined;
}

Step NextStep(const Situation& situation) {
  Step step{.job = NextJob(situation)};
  const bool starts_cut = step.job != Job::kNone && step.job != Job::kLook;
  if (starts_cut || situation.cut_running || situation.attaching) {
    step.phase = PhaseWhileCutting(situation);
  } else if (situation.has_window || situation.has_gpu_view || situation.dma_may_run) {
    step.phase = Phase::kQuarantined;
  }
  step.polls = !AwaitsCut(step.phase) &&
               (situation.has_window || (situation.dma_may_run && situation.names_peer));
  return step;
}

}  // namespace barlease::core
