#pragma once

#include <functional>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "daemon/core/jobs.h"
#include "daemon/core/messages.h"

namespace barlease::core {

// What a transaction leaves to be done as it ends, in this order. The changes go to the journal
// after the first group, so nobody hears of a change that a crash could undo.
struct Effects {
  // A request that waits on one of these may now have an answer.
  std::set<BufferId> buffers_to_recheck;
  std::set<SessionId> closed_sessions;

  // These are reported under the lock.
  std::set<BufferId> boards_to_post;
  std::vector<Event> events;
  std::vector<std::pair<Span, Duration>> spans;

  // These are handled without the lock. Garbage is memory and anchors that may now be freed.
  std::vector<std::shared_ptr<void>> garbage;
  std::vector<std::function<void()>> outbox;
  std::vector<JobOrder> jobs;
};

}  // namespace barlease::core
