// The core, the host device and the state file under many threads at once. It is ThreadSanitizer's
// share of the daemon: gRPC's libraries are not built for it, so it cannot judge the whole program.

#include <sys/timerfd.h>

#include <future>

#include "common/launch/private_broker.h"
#include "common/posix/mapping.h"
#include "daemon/config/config.h"
#include "daemon/core/calls.h"
#include "daemon/memory/host/host_device.h"
#include "daemon/os/running_clock.h"
#include "daemon/peer/host_peers.h"
#include "daemon/state/file_journal.h"
#include "tests/support/testing.h"

namespace barlease::core {
namespace {

using namespace std::chrono_literals;

constexpr int kThreads = 6;
constexpr int kRounds = 300;

// Not atomic: the core promises its watchers one call at a time.
struct CountingWatcher final : Watcher {
  void OnStart(const WatchStart& /*start*/) override {}
  void OnEvent(const Event& event) override {
    grants += std::get<LeaseInfo>(event).state == LeaseState::kActive ? 1 : 0;
  }
  void OnEnd(const absl::Status& /*status*/) override {}
  int grants = 0;
};

// Adds one, with no atomicity of its own, to the counter in the buffer "shared".
void Increment(Broker& broker, const Caller& caller) {
  const SessionId session = OpenSession(broker, caller).value().id;
  const auto granted = std::make_shared<std::promise<AcquireResult>>();
  std::future<AcquireResult> answer = granted->get_future();
  AcquireLeases(
      broker, caller,
      {session, {{.buffer = "shared", .access = Access::kWrite, .views = {View::kCpu}}}, 1h},
      [granted](AcquireResult result) { granted->set_value(std::move(result)); });
  const Acquired acquired = answer.get().value().front();
  {
    const Handout window =
        RedeemTicket(broker, caller.identity, acquired.tickets[0]).value().handout;
    const Mapping mapping(window.fd.get(), 0, window.covers.length, /*writable=*/true);
    auto* counter = reinterpret_cast<volatile int*>(mapping.data());
    const int before = *counter;
    // The others get their chance, and a slow call crosses theirs.
    CreateBuffer(broker, caller,
                 {.name = "own" + std::to_string(Raw(session)), .size = 1, .session = session})
        .IgnoreError();
    *counter = before + 1;
  }
  ProcessExited(broker, caller.identity.process);
}

TEST_CASE("threads that take turns on a range lose no update and no event") {
  const TemporaryFolder folder;
  state::KeeperLink none;
  state::NamedFds inherited;
  const auto journal = state::FileJournal::Open(folder / "state", none, inherited).value();
  state::DescriptorStore store(none, 1);
  os::RunningClock clock(UniqueFd(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)), {});
  shim::Shim shim("", 0);
  peer::HostPeers peers(shim, store);
  Broker broker({.clock = clock,
                 .journal = *journal,
                 .peers = peers,
                 .devices = {std::make_shared<memory::HostDevice>(store)}});
  const Caller root{.identity = {.process = {100, 0}}};
  const auto watcher = std::make_shared<CountingWatcher>();
  REQUIRE(ApplyPolicy(broker, config::DefaultPolicy(0)).ok());
  REQUIRE(CreateBuffer(broker, root, {.name = "shared", .size = sizeof(int)}).ok());
  REQUIRE(Watch(broker, root, {}, watcher).ok());

  std::vector<std::future<void>> clients;
  clients.reserve(kThreads);
  for (int pid = 1; pid <= kThreads; ++pid) {
    clients.push_back(std::async(std::launch::async, [&, pid] {
      for (int i = 0; i < kRounds; ++i) Increment(broker, {.identity = {.process = {pid, 0}}});
    }));
  }
  for (std::future<void>& client : clients) {
    while (client.wait_for(100us) == std::future_status::timeout) {
      clock.Serve([&] { broker.Tick(); });
      ApplyPolicy(broker, config::DefaultPolicy(0)).IgnoreError();
      ListLeases(broker, root, "", {}, {}).IgnoreError();
    }
    client.get();
  }

  CHECK(watcher->grants == kThreads * kRounds);
  CHECK(TakeCensus(broker) == Census{.buffers = 1});
  int total = 0;
  AcquireLeases(
      broker, root,
      {OpenSession(broker, root).value().id, {{.buffer = "shared", .views = {View::kCpu}}}},
      [&](const AcquireResult& result) {
        const Handout window =
            RedeemTicket(broker, root.identity, result.value().front().tickets[0]).value().handout;
        total = *reinterpret_cast<int*>(Mapping(window.fd.get(), 0, sizeof total, false).data());
      });
  CHECK(total == kThreads * kRounds);
}

}  // namespace
}  // namespace barlease::core
