// Very many leases at once: no step of the broker may take time that grows with their number.

#include "daemon/core/fixture.h"

namespace barlease::core::fake {
namespace {

constexpr size_t kMany = 5 * limits::kLeasesPerSlice;

struct Crowd : Fixture {
  Crowd() {
    for (size_t i = 0; i < kMany; ++i) last = Acquire(guest, Spec(Access::kRead)).value();
    on_event = [this](const Event& /*event*/) { ++events; };
  }
  ~Crowd() {
    on_event = [](const Event& /*event*/) {};
  }

  // Ticks until the leases are gone, and returns the most events that one step made.
  size_t LongestStep() {
    size_t longest = events;
    while (TakeCensus(*broker).leases != 0) {
      REQUIRE(machine.wake_at != kNever);
      machine.now = std::max(machine.now, machine.wake_at);
      events = 0;
      broker->Tick();
      longest = std::max(longest, events);
    }
    return longest;
  }

  LeaseRef last;
  size_t events = 0;
};

TEST_CASE_METHOD(Crowd, "many leases end in slices, however they end") {
  SECTION("exit") { Kill(guest); }
  SECTION("close") { CHECK(CloseSession(*broker, guest.caller, guest.session).ok()); }
  SECTION("grant") { CHECK(SetGrant(*broker, owner.caller, "adc", "daq", std::nullopt).ok()); }
  SECTION("drain") { CHECK(DrainDevice(*broker, admin.caller, "cuda:0", 1s).ok()); }
  CHECK(LongestStep() <= 2 * limits::kLeasesPerSlice);
}

TEST_CASE_METHOD(Crowd, "changing a grant over and over leaves one round of checks, not many") {
  for (int i = 0; i < 100; ++i)
    REQUIRE(SetGrant(*broker, owner.caller, "adc", "daq", Access::kRead).ok());
  size_t ticks = 0;
  for (; machine.wake_at != kNever; ++ticks) {
    machine.now = std::max(machine.now, std::exchange(machine.wake_at, kNever));
    broker->Tick();
  }
  CHECK(ticks <= kMany / limits::kLeasesPerSlice);
}

TEST_CASE_METHOD(Crowd, "a grant that is withdrawn over and over still reaches the last lease") {
  for (size_t i = 0; i < kMany / limits::kLeasesPerSlice; ++i)
    REQUIRE(SetGrant(*broker, owner.caller, "adc", "daq", std::nullopt).ok());
  CHECK(State(last) == LeaseState::kRevoking);
}

TEST_CASE_METHOD(Fixture, "the extents of scattered memory are charged as records") {
  REQUIRE(Create(owner, "scattered", 8 * kGranule).ok());
  const LeaseRef ref = Acquire(owner, {.buffer = "scattered"}).value();
  const auto records = [&] {
    const std::vector<ShareInfo> shares = broker->shares().List();
    return std::ranges::find_if(shares,
                                [](const ShareInfo& share) {
                                  return share.tenant == "optics" && share.pool == Pool::kRecords;
                                })
        ->used;
  };
  const uint64_t before = records();
  broker->shares().SetCapacity(Pool::kRecords, {1, "a small disk"});
  CHECK_THAT(Text(Address(owner, ref)), Says("a small disk"));
  broker->shares().SetCapacity(Pool::kRecords, {});
  CHECK(Address(owner, ref).value().size() == limits::kExtentsPerRecord);
  CHECK(records() == before + 1);
}

TEST_CASE_METHOD(Crowd, "a lease whose slice has not come gives nothing out, also after a crash") {
  const Ticket ticket = MapLease(*broker, guest.caller, last, View::kCpu).value();
  REQUIRE(CloseSession(*broker, guest.caller, guest.session).ok());
  REQUIRE(State(last) == LeaseState::kActive);
  CHECK(Why(Address(guest, last)) == Reason::kLeaseLost);
  CHECK(Why(RedeemTicket(*broker, guest.caller.identity, ticket)) == Reason::kTicketNotFound);
  SECTION("the close is answered at the end") {
    size_t left_at_answer = kMany;
    AfterCuts(*broker, guest.session, [&] { left_at_answer = TakeCensus(*broker).leases; });
    Advance(1s);
    CHECK(left_at_answer == 0);
  }
  SECTION("the next broker ends the rest") {
    Restart();
    Advance(2s);
    CHECK(TakeCensus(*broker).leases == 0);
  }
}

TEST_CASE_METHOD(Fixture, "past many windows of a host buffer, a private one goes unwatched") {
  REQUIRE(Create(owner, "ram", kPage, "host").ok());
  const auto map = [&](bool private_window) {
    const LeaseRef ref = Acquire(owner, {.buffer = "ram"}).value();
    const Ticket ticket = MapLease(*broker, owner.caller, ref, View::kCpu).value();
    REQUIRE(RedeemTicket(*broker, owner.caller.identity, ticket, private_window).ok());
    machine.windows.insert(machine.last_window);
    return ref;
  };
  std::vector<LeaseRef> watched;
  while (watched.size() < limits::kWatchedWindowsPerHostBuffer) watched.push_back(map(true));
  const LeaseRef unwatched = map(true);
  CHECK(machine.last_window == HandleId{});
  CHECK(Release(owner, map(false)) == LeaseState::kQuarantined);
  CHECK(Release(owner, watched.back()) == LeaseState::kQuarantined);

  machine.windows.erase(HandleId{});
  CHECK(RevokeLease(*broker, admin.caller, unwatched.lease, 0s)->state == LeaseState::kQuarantined);
  Restart();
  Advance(2s);
  CHECK(State(unwatched) == LeaseState::kQuarantined);
  SECTION("its holder releases") { Release(owner, unwatched); }
  SECTION("its holder unmaps") {
    CHECK(UnmapLease(*broker, owner.caller, unwatched, View::kCpu).ok());
  }
  SECTION("its holder exits") {
    Kill(owner);
    Advance(1s);
  }
  CHECK(State(unwatched) == LeaseState::kEnded);
}

}  // namespace
}  // namespace barlease::core::fake
