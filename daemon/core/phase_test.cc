#include "daemon/core/phase.h"

#include <array>
#include <string_view>

#include "tests/support/testing.h"

namespace barlease::core {
namespace {

constexpr std::array<std::pair<std::string_view, bool Situation::*>, 11> kFacts = {{
    {"late", &Situation::deadline_passed},
    {"due", &Situation::poll_is_due},
    {"window", &Situation::has_window},
    {"gpu", &Situation::has_gpu_view},
    {"dma", &Situation::dma_may_run},
    {"peer", &Situation::names_peer},
    {"revocable", &Situation::has_view_to_cut},
    {"attaching", &Situation::attaching},
    {"cutting", &Situation::cut_running},
    {"looking", &Situation::look_running},
    {"looked", &Situation::has_looked},
}};

TEST_CASE("each situation of an ending lease has the next step that this table gives") {
  using enum Phase;
  using enum Job;
  constexpr bool kPolls = true;
  struct Row {
    Phase phase;
    std::string_view facts;
    Step next;
  };
  const std::vector<Row> table = {
      // Nothing reaches the range.
      {kActive, "", {kEnded}},
      {kActive, "peer", {kEnded}},
      {kGrace, "late", {kEnded}},
      {kCutting, "", {kEnded}},
      {kQuarantined, "peer looking", {kEnded}},
      {kCutOverdue, "", {kEnded}},
      // Access that cannot be cut needs a proof. Some proofs are found by polling.
      {kActive, "window", {kQuarantined, kNone, kPolls}},
      {kActive, "gpu", {kQuarantined}},
      {kActive, "dma", {kQuarantined}},
      {kGrace, "window gpu dma", {kQuarantined, kNone, kPolls}},
      {kCutting, "window", {kQuarantined, kNone, kPolls}},
      {kCuttingInQuarantine, "gpu", {kQuarantined}},
      {kCutOverdue, "gpu", {kQuarantined}},
      // Revocable views are cut first, by one job at a time.
      {kActive, "window revocable", {kCutting, kCut}},
      {kGrace, "late peer revocable", {kCutting, kCut}},
      {kCutting, "window revocable cutting", {kCutting}},
      {kCutting, "peer revocable", {kCutting, kCut}},
      {kQuarantined, "peer revocable", {kCuttingInQuarantine, kCut}},
      {kCuttingInQuarantine, "peer revocable cutting", {kCuttingInQuarantine}},
      // A view that is being made holds the lease up as a cut does.
      {kActive, "peer attaching", {kCutting}},
      {kCutting, "late peer attaching", {kCutOverdue}},
      // A cut that stalls becomes a quarantine.
      {kCutting, "late window revocable cutting", {kCutOverdue, kNone, kPolls}},
      {kCuttingInQuarantine, "late peer revocable cutting", {kCutOverdue}},
      {kCutOverdue, "peer revocable cutting", {kCutOverdue}},
      {kCutOverdue, "peer revocable", {kCutOverdue, kCut}},
      // A peer that may run is looked at once before the quarantine, and then at each poll.
      {kActive, "dma peer", {kCutting, kCutAndFirstLook}},
      {kCutting, "dma peer", {kCutting, kCutAndFirstLook}},
      {kCutting, "dma peer looked due", {kQuarantined, kNone, kPolls}},
      {kQuarantined, "dma peer", {kQuarantined, kNone, kPolls}},
      {kQuarantined, "dma peer due", {kQuarantined, kLook, kPolls}},
      {kQuarantined, "dma peer due looking", {kQuarantined, kNone, kPolls}},
      {kQuarantined, "dma peer due window revocable", {kCuttingInQuarantine, kCutAndLook}},
      {kQuarantined, "dma due", {kQuarantined}},
  };
  for (const Row& row : table) {
    Situation situation{.phase = row.phase};
    for (const auto& [word, fact] : kFacts)
      situation.*fact = row.facts.find(word) != std::string_view::npos;
    INFO("row " << &row - table.data() << ": " << row.facts);
    CHECK(NextStep(situation) == row.next);
  }
}

TEST_CASE("in no situation does a lease end while it can be reached, or leave a quarantine alive") {
  using enum Phase;
  size_t wrong = 0;
  for (const Phase phase :
       {kActive, kGrace, kCutting, kQuarantined, kCuttingInQuarantine, kCutOverdue}) {
    for (unsigned bits = 0; bits < 1U << kFacts.size(); ++bits) {
      Situation now{.phase = phase};
      for (size_t i = 0; i < kFacts.size(); ++i) now.*kFacts[i].second = (bits >> i & 1U) != 0;
      const Step step = NextStep(now);
      const bool reached = now.has_window || now.has_gpu_view || now.dma_may_run ||
                           now.has_view_to_cut || now.attaching || now.cut_running;
      const bool leaves_quarantine = StateOf(phase) == LeaseState::kQuarantined &&
                                     StateOf(step.phase) != LeaseState::kQuarantined;
      if ((step.phase == kEnded) == reached || (leaves_quarantine && reached) ||
          (now.cut_running && step.job != Job::kNone)) {
        ++wrong;
      }
    }
  }
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace barlease::core
