// The slow work of a lease's end, which runs in the background without the broker's lock.

#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "daemon/core/peers.h"
#include "daemon/core/phase.h"

namespace barlease::core {

// One job, with everything that must stay alive until it is done.
struct JobOrder {
  struct Result {
    bool view_is_cut = false;
    Mastering mastering = Mastering::kOn;
  };

  // Slow.
  Result Run(Peers& peers) const {
    for (const HandleId window : windows) memory->CutWindow(window);
    Result result{.view_is_cut = view && view->Cut(peer_stopped)};
    if (job == Job::kCut) return result;
    if (stop_mastering) peers.StopMastering(peer);
    result.mastering = peers.MasteringOf(peer);
    return result;
  }

  Job job = Job::kCut;
  LeaseId lease{};
  std::string tenant;

  // What to cut.
  std::shared_ptr<Memory> memory;
  std::vector<HandleId> windows;
  std::shared_ptr<Anchor> view_anchor;
  std::shared_ptr<PeerView> view;
  bool peer_stopped = false;

  // What to look at.
  std::string peer;
  bool stop_mastering = false;
  // Whether the holder had let go before the look began.
  bool holder_gone = false;
};

// Which jobs one lease has running, and when its next poll is due.
class Jobs {
 public:
  // Returns `situation` with the facts about the jobs filled in.
  Situation Complete(Situation situation, Time now) const {
    situation.poll_is_due = next_poll_ <= now;
    situation.cut_running = cut_running_;
    situation.look_running = look_running_;
    situation.has_looked = has_looked_;
    return situation;
  }

  void Started(Job job) {
    (job == Job::kLook ? look_running_ : cut_running_) = true;
    has_looked_ |= job != Job::kCut;
  }
  void Finished(Job job) { (job == Job::kLook ? look_running_ : cut_running_) = false; }
  // The holder may have stopped its peer as it left, so a look is due at once.
  void HolderLeft() { next_poll_ = {}; }

  // Returns the time of the next poll. Most quarantines end at once, so polls come soon at first,
  // and then at intervals that grow with the quarantine's age.
  Time PlanPoll(Time now, Duration age) {
    if (next_poll_ <= now) next_poll_ = now + std::clamp(age / 16, kFastestPoll, kSlowestPoll);
    return next_poll_;
  }

 private:
  static constexpr Duration kFastestPoll = std::chrono::milliseconds(2);
  static constexpr Duration kSlowestPoll = std::chrono::milliseconds(250);

  bool cut_running_ = false;
  bool look_running_ = false;
  bool has_looked_ = false;
  Time next_poll_;
};

}  // namespace barlease::core
