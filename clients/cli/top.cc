// `barlease top`.

#include <absl/strings/str_format.h>

#include <algorithm>
#include <future>
#include <thread>

#include "clients/cli/briefly.h"
#include "clients/cli/commands.h"
#include "clients/cli/json.h"
#include "clients/cli/top/screen.h"
#include "clients/cli/top/terminal.h"

namespace barlease::cli {
namespace top {

static void to_json(Json& json, const Percentile& bucket) {
  json = {{"above", bucket.above}, {"up_to", bucket.up_to}};
}

static void to_json(Json& nlohmann_json_j, const Recent& nlohmann_json_t) {
  NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, written_per_second, read_per_second, frames_dropped,
                      missed_deadlines, p50, p99);
}

static void to_json(Json& json, const Loop& loop) {
  json = loop.totals;
  json["recent"] = loop.recent;
}

static void to_json(Json& json, const Feed& feed) {
  json = feed.info;
  json["written_per_second"] = feed.written_per_second;
}

static void to_json(Json& json, const Snapshot& snapshot) {
  json = {{"tenant", snapshot.tenant},
          {"devices", snapshot.devices},
          {"tenants", snapshot.tenants},
          {"buffers", snapshot.buffers},
          {"leases", snapshot.leases},
          {"meters", snapshot.loops},
          {"streams", snapshot.feeds},
          {"shares", snapshot.status.shares},
          {"config_problem", OrNull(snapshot.status.config_problem)},
          {"keeper_problem", OrNull(snapshot.status.keeper_problem)}};
}

namespace {

// How long a call waits for a broker that has gone, and when one that is stopped counts as silent.
constexpr std::chrono::milliseconds kAwayAfter{300};
constexpr std::chrono::seconds kSilentAfter{2};
// How long it waits when it has no earlier reading to show meanwhile.
constexpr std::chrono::seconds kGiveUpAfter{3};

template <class Ask>
auto AskOrGiveUp(Ask ask) {
  if (auto answer = AskBriefly(std::move(ask), kGiveUpAfter)) return *std::move(answer);
  throw BrokerIsSilent();
}

// With very many leases a snapshot takes long, so it is an empty call that must come back soon.
Snapshot TakeSnapshotOrGiveUp(const Session& session) {
  AskOrGiveUp([session] { return (session.Ping(), true); });
  return TakeSnapshot(session);
}

void PrintOnce(const Session& session, const Arguments& arguments) {
  Snapshot snapshot = TakeSnapshotOrGiveUp(session);
  const auto open = [](const Loop& loop) { return loop.totals.open_count != 0; };
  const auto live = [](const Feed& feed) { return feed.info.writer == WriterState::kLive; };
  if (std::ranges::any_of(snapshot.loops, open) || std::ranges::any_of(snapshot.feeds, live)) {
    std::this_thread::sleep_for(arguments.interval);
    const Snapshot earlier = std::exchange(snapshot, TakeSnapshotOrGiveUp(session));
    AddRates(earlier, snapshot);
  }
  if (arguments.json) return Print(snapshot);
  const Size size{.columns = HasScreen() ? ScreenSize().columns : kUnbounded};
  for (const Text& line : Compose(snapshot, "", size)) {
    absl::PrintF("%s\n", line.Render(WantsColour()));
  }
}

// A call cannot be cancelled, so it runs aside, and the keys work whatever the broker does.
std::future<Snapshot> StartSnapshot(const Session& session) {
  std::packaged_task<Snapshot()> task([session] { return TakeSnapshot(session); });
  std::future<Snapshot> answer = task.get_future();
  std::thread([task = std::move(task)]() mutable {
    task();
    Terminal::Wake();
  }).detach();
  return answer;
}

void Follow(const Session& session, Duration interval) {
  using std::chrono::milliseconds;
  Snapshot snapshot = TakeSnapshotOrGiveUp(session);
  Clock::time_point asked = snapshot.time;
  std::future<Snapshot> answer;
  std::string problem;
  const Terminal terminal;
  for (Duration pause{}; Terminal::Wait(static_cast<int>(ceil<milliseconds>(pause).count()));) {
    const Clock::time_point now = Clock::now();
    if (answer.valid() && answer.wait_for(Duration::zero()) == std::future_status::ready) {
      try {
        const Snapshot earlier = std::exchange(snapshot, answer.get());
        // Rates that span an outage would be too low.
        if (std::exchange(problem, "").empty()) AddRates(earlier, snapshot);
      } catch (const Error& error) {
        problem = error.what();
      }
    }
    if (!answer.valid() && now - asked >= interval) {
      answer = StartSnapshot(session);
      asked = now;
    }
    if (answer.valid() && now - asked >= kSilentAfter) {
      problem = BrokerIsSilent().what();
    }
    const int64_t age = (now - snapshot.time) / std::chrono::seconds(1);
    const std::string trouble =
        problem.empty() ? "" : absl::StrFormat("this is %d s old: %s", age, problem);
    const Size size = ScreenSize();
    Terminal::Draw(Compose(snapshot, trouble, size), size);
    pause = answer.valid() ? std::chrono::seconds(1) : asked + interval - now;
    if (!problem.empty()) pause = std::min<Duration>(pause, std::chrono::seconds(1));
  }
}

}  // namespace
}  // namespace top

int Top(const Arguments& arguments) {
  SessionOptions options = arguments.session;
  const bool once = arguments.once || arguments.json || !top::HasScreen();
  options.reconnect_timeout = top::kAwayAfter;
  const Session session = top::AskOrGiveUp([options] { return Session(options); });
  if (once) {
    top::PrintOnce(session, arguments);
    return 0;
  }
  top::Follow(session, arguments.interval);
  // A thread may still be in a call, so no destructor may run. The session ends with the process.
  std::_Exit(0);
}

}  // namespace barlease::cli
