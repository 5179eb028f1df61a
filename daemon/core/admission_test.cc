#include "daemon/core/fixture.h"
#include "daemon/core/limits.h"

namespace barlease::core::fake {
namespace {

using enum Access;

bool Granted(const Pending& pending) { return pending->has_value() && pending->value().ok(); }

TEST_CASE_METHOD(Fixture, "requests follow the conflict table") {
  const std::vector<std::tuple<Access, Access, bool>> table = {
      {kRead, kRead, true},       {kRead, kWrite, true},       {kRead, kExclusive, false},
      {kWrite, kRead, true},      {kWrite, kWrite, false},     {kWrite, kExclusive, false},
      {kExclusive, kRead, false}, {kExclusive, kWrite, false}, {kExclusive, kExclusive, false}};
  for (const auto& [held, wanted, granted] : table) {
    const LeaseRef first = Acquire(owner, Spec(held)).value();
    const auto second = Acquire(guest, Spec(wanted));
    CHECK(Why(second) == (granted ? Reason{} : Reason::kRangeConflict));
    if (second.ok()) Release(guest, *second);
    Release(owner, first);
  }
}

TEST_CASE_METHOD(Fixture, "conflicts are judged on whole pages and name the holder") {
  REQUIRE(Acquire(owner, Spec(kWrite, kPage + 10, 10)).ok());
  CHECK(Text(Acquire(owner, Spec(kWrite, kPage + 15, 1))) ==
        "bytes 4106-4115 of \"adc\" are leased for write by pid 1 (tenant optics, lease 1); wait "
        "for it, or ask for another range, or, as this process holds it, release it");
  CHECK_THAT(Text(Acquire(guest, Spec(kWrite, 2 * kPage - 1, 1))),
             Says("share a 4096-byte page with bytes 8191-8191"));
  CHECK(Acquire(guest, Spec(kWrite, 0, kPage)).ok());
  CHECK(Acquire(guest, Spec(kWrite, 2 * kPage, 1)).ok());
}

TEST_CASE_METHOD(Fixture, "bad ranges are refused and change nothing") {
  constexpr uint64_t kSize = 4 * kGranule;
  const Changes before = machine.stored;
  CHECK(Why(Acquire(owner, Spec(kRead, 0, 0))) == Reason::kBadSize);
  CHECK(Why(Acquire(owner, Spec(kRead, 2, kUnlimited - 1))) == Reason::kBadSize);
  CHECK(Why(Acquire(owner, Spec(kRead, 0, kUnlimited))) == Reason::kRangePastEnd);
  CHECK(Why(Acquire(owner, Spec(kRead, kSize, 1))) == Reason::kRangePastEnd);
  CHECK(Why(Acquire(owner, Spec(kRead, 1, kSize))) == Reason::kRangePastEnd);
  CHECK(Why(Acquire(owner, {.buffer = "adc", .offset = kSize})) == Reason::kRangePastEnd);
  CHECK(Why(Acquire(owner, {.buffer = "adc", .terms = {.require_revocable = true}})) ==
        Reason::kViewUnsupported);
  CHECK(Why(Acquire(owner, {.buffer = "adc", .terms = {.time_to_live = 49ms}})) ==
        Reason::kBadRequest);
  CHECK(Why(Request(owner, {})->value()) == Reason::kBadRequest);
  CHECK(Why(Request(owner, std::vector(limits::kBatchRanges + 1, Spec(kRead)))->value()) ==
        Reason::kBadRequest);
  CHECK(machine.stored == before);
  CHECK(Info(Acquire(owner, {.buffer = "adc", .offset = kSize - 1}).value()).range ==
        Range{kSize - 1, 1});
}

TEST_CASE_METHOD(Fixture, "waiters are served in order of arrival with rising fencing numbers") {
  LeaseRef held = Acquire(owner, Spec(kWrite)).value();
  uint64_t fence = Info(held).fencing_number;
  const std::vector<Pending> queue = {Request(owner, {Spec(kWrite)}, 1s),
                                      Request(owner, {Spec(kWrite)}, 1s),
                                      Request(owner, {Spec(kWrite)}, 1s)};
  for (const Pending& next : queue) {
    CHECK(!next->has_value());
    Release(owner, held);
    REQUIRE(Granted(next));
    const LeaseInfo& lease = next->value()->front().lease;
    CHECK(lease.fencing_number > std::exchange(fence, lease.fencing_number));
    held.lease = lease.id;
  }
}

TEST_CASE_METHOD(Fixture, "readers cannot starve a request for exclusive access") {
  const LeaseRef reader = Acquire(guest, Spec(kRead)).value();
  const Pending exclusive = Request(owner, {Spec(kExclusive)}, 1s);
  CHECK_THAT(Text(Acquire(guest, Spec(kRead))), Says("has waited longer"));
  CHECK(Acquire(guest, Spec(kRead, kPage)).ok());
  const Pending later = Request(guest, {Spec(kRead)}, 1s);
  Release(guest, reader);
  CHECK(Granted(exclusive));
  CHECK(!later->has_value());
}

TEST_CASE_METHOD(Fixture, "a wait ends at its deadline and lets those behind it through") {
  REQUIRE(Acquire(guest, Spec(kRead)).ok());
  const Pending exclusive = Request(owner, {Spec(kExclusive)}, 1s);
  const Pending behind = Request(guest, {Spec(kRead)}, 5s);
  Advance(1s - 1ns);
  CHECK(!exclusive->has_value());
  Advance(1ns);
  CHECK_THAT(Text(exclusive->value()), Says("after 1s of waiting"));
  CHECK(Granted(behind));
}

TEST_CASE_METHOD(Fixture, "a wait ends when it is cancelled or loses its session or its right") {
  REQUIRE(Acquire(owner, Spec(kWrite)).ok());
  const Pending cancelled = Request(guest, {Spec(kWrite)}, 1h);
  CancelWait(*broker, last_waiter.value(), absl::CancelledError());
  CHECK(absl::IsCancelled(cancelled->value().status()));

  const Client mortal = Connect(kDaq);
  const Pending orphaned = Request(mortal, {Spec(kWrite)}, 1h);
  Kill(mortal);
  CHECK(Why(orphaned->value()) == Reason::kSessionLost);

  const Pending demoted = Request(guest, {Spec(kWrite)}, 1h);
  REQUIRE(SetGrant(*broker, owner.caller, "adc", "daq", kRead).ok());
  CHECK(Why(demoted->value()) == Reason::kRightMissing);
}

TEST_CASE_METHOD(Fixture, "several ranges are granted all or not at all") {
  const LeaseRef blocker = Acquire(owner, Spec(kWrite, kPage)).value();
  const std::vector both = {Spec(kWrite, 0), Spec(kWrite, kPage)};
  CHECK(Why(Request(guest, both)->value()) == Reason::kRangeConflict);
  const Pending waiting = Request(guest, both, 1s);
  CHECK(Leases().size() == 1);
  Release(owner, blocker);
  CHECK(waiting->value().value().size() == 2);
  CHECK_THAT(
      Text(Request(guest, {Spec(kWrite, 5 * kPage, 8), Spec(kWrite, 5 * kPage + 8, 8)})->value()),
      Says("ranges 1 and 2 of the request conflict"));
}

TEST_CASE_METHOD(Fixture, "a request that is sent again after a restart gets the same lease") {
  const LeaseId first = Request(guest, {Spec(kWrite)}, {}, "r1")->value().value().front().lease.id;
  Restart();
  CHECK(Request(guest, {Spec(kWrite)}, {}, "r1")->value().value().front().lease.id == first);
  CHECK(Why(Request(guest, {Spec(kWrite, kPage)}, {}, "r1")->value()) == Reason::kLeaseLost);
  CHECK(Why(Request(guest, {Spec(kWrite)}, {}, "r2")->value()) == Reason::kRangeConflict);
}

TEST_CASE_METHOD(Fixture, "one uid's waiters are limited") {
  REQUIRE(Acquire(owner, Spec(kWrite)).ok());
  for (uint64_t i = 0; i < limits::kWaitersPerUid; ++i) Request(guest, {Spec(kWrite)}, 1s);
  CHECK(TakeCensus(*broker).waiters == limits::kWaitersPerUid);
  CHECK(Why(Request(guest, {Spec(kWrite)}, 1s)->value()) == Reason::kLimitExceeded);
  CHECK(!Request(owner, {Spec(kWrite)}, 1s)->has_value());
}

TEST_CASE_METHOD(Fixture, "a resident loop hears how many other processes have one on its GPU") {
  REQUIRE(Create(owner, "ram", kPage, "host").ok());
  const auto others = [&](const Client& client, const char* buffer = "optics/adc") {
    return Request(client, {{.buffer = buffer, .terms = {.resident_loop = true}}})
        ->value()
        .value()
        .front()
        .other_resident_loops;
  };
  REQUIRE(Acquire(guest, Spec(Access::kRead)).ok());
  CHECK(others(owner) == 0);
  CHECK(others(owner) == 0);
  Restart();
  CHECK(others(guest) == 1);
  CHECK(others(owner, "ram") == 0);
  Kill(guest);
  CHECK(others(owner) == 0);
}

TEST_CASE_METHOD(Fixture, "memory is registered only by its session, with its descriptor") {
  const BufferSpec spec{.name = "own", .size = kGranule, .device = "host"};
  const auto attempt = [&](const Client& client, UniqueFd fd) {
    return Why(RegisterBuffer(*broker, client.caller.identity, owner.session, spec, std::move(fd)));
  };
  CHECK(attempt(guest, UniqueFd::Duplicate(2)) == Reason::kSessionLost);
  CHECK(attempt(owner, {}) == Reason::kBadRequest);
  CHECK(attempt(owner, UniqueFd::Duplicate(2)) == Reason::kViewUnsupported);
  CHECK(Why(GetBuffer(*broker, owner.caller, "own")) == Reason::kBufferNotFound);
}

}  // namespace
}  // namespace barlease::core::fake
