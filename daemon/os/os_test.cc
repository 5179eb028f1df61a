#include <poll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <future>
#include <latch>

#include "daemon/os/processes.h"
#include "daemon/os/running_clock.h"
#include "daemon/os/workers.h"
#include "tests/support/testing.h"

namespace barlease::os {
namespace {

using namespace std::chrono_literals;

TEST_CASE("the running clock stands still while its tick is not served") {
  const core::Time start(1h);
  RunningClock clock(UniqueFd(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)), start);
  CHECK(clock.Now() >= start);
  clock.WakeAt(start + 24h);
  pollfd tick{.fd = clock.fd(), .events = POLLIN};
  REQUIRE(poll(&tick, 1, 30'000) == 1);

  core::Time last;
  const auto stands_still = [&] {
    const core::Time before = std::exchange(last, clock.Now());
    return before == last;
  };
  CHECK(testing::Eventually(stands_still));
  const core::Time served = last;
  clock.Serve([&] { CHECK(testing::Eventually([&] { return stands_still() && last > served; })); });
  CHECK(poll(&tick, 1, 0) == 0);
  CHECK(testing::Eventually([&] { return clock.Now() > last; }));
}

TEST_CASE("a blocked job does not hold up the next") {
  std::latch both(2);
  std::atomic<int> done = 0;
  {
    Workers workers(2);
    for (int i = 0; i < 2; ++i) {
      workers.Post([&] {
        both.arrive_and_wait();
        ++done;
      });
    }
  }
  CHECK(done == 2);
}

TEST_CASE("one owner's blocked jobs hold up no other owner's, and keep to the limit") {
  std::latch unblock(1);
  std::atomic<int> started = 0;
  std::atomic<int> served = 0;
  {
    Workers workers(2);
    const auto block = [&] {
      ++started;
      unblock.wait();
    };
    for (int i = 0; i < 5; ++i) workers.Post(block, "greedy");
    CHECK(testing::Eventually([&] { return started == 2; }));
    for (int i = 0; i < 3; ++i) workers.Post([&] { ++served; }, "other");
    CHECK(testing::Eventually([&] { return served == 3; }));
    CHECK(started == 2);
    unblock.count_down();
  }
  CHECK(started == 5);
}

TEST_CASE("one worker runs jobs in order and Flush waits for them") {
  std::vector<int> order;
  Workers worker(1);
  for (int i = 0; i < 3; ++i) worker.Post([&, i] { order.push_back(i); });
  worker.Flush();
  CHECK(order == std::vector{0, 1, 2});
}

TEST_CASE("a process is told from an earlier one with the same pid") {
  std::array<int, 2> pair{};
  REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair.data()) == 0);
  const std::array ends = {UniqueFd(pair[0]), UniqueFd(pair[1])};
  const core::Identity self = IdentifyPeer(pair[0]).value();
  CHECK((self.process.pid == getpid() && self.uid == geteuid() && self.gids.back() == getegid()));

  const auto loop = EventLoop::Create().value();
  std::vector<core::Process> exited;
  core::Account descriptors;
  ExitWatch watch(*loop, [&](core::Process process) { exited.push_back(process); });
  const core::Process earlier{self.process.pid, self.process.start_time - 1};
  const auto pay = [&] { return descriptors.Take(1); };
  CHECK((watch.Watch(self.process, pay).ok() && watch.Watch(earlier, pay).ok()));
  CHECK((watch.Watch(self.process, pay).ok() && descriptors.used() == 1));
  CHECK(exited == std::vector{earlier});
}

}  // namespace
}  // namespace barlease::os
