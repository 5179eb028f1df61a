// How leases end.

#include "daemon/core/fixture.h"

namespace barlease::core::fake {
namespace {

using enum Access;
using enum LeaseState;

LeaseSpec TakeOver(Access access = kWrite, uint64_t length = kPage) {
  LeaseSpec spec = Spec(access, 0, length);
  spec.take_over = true;
  return spec;
}

TEST_CASE_METHOD(Fixture, "a released range is quarantined until its window has closed") {
  const LeaseRef ref = Acquire(guest, Spec(kWrite)).value();
  const HandleId window = Map(guest, ref).value();
  CHECK(Why(UnmapLease(*broker, guest.caller, ref, View::kCpu)) == Reason::kViewInUse);
  CHECK(Release(guest, ref) == kQuarantined);
  Advance(1h);
  CHECK(Why(Acquire(guest, TakeOver())) == Reason::kRangeQuarantined);
  const Pending waiting = Request(owner, {Spec(kWrite)}, 1s);
  machine.windows.erase(window);
  Advance(250ms);
  CHECK(waiting->value().ok());
}

TEST_CASE_METHOD(Fixture, "a request does not wait for the next poll of a quarantine") {
  const LeaseRef ref = Acquire(guest, Spec(kWrite)).value();
  const HandleId window = Map(guest, ref).value();
  Release(guest, ref);
  machine.windows.erase(window);
  CHECK(Acquire(owner, Spec(kWrite)).ok());
}

TEST_CASE_METHOD(Fixture, "only a release on purpose proves that a device has stopped") {
  const LeaseRef ref = Acquire(guest, Spec(kWrite)).value();
  REQUIRE(Address(guest, ref).ok());
  SECTION("a destructor") { Release(guest, ref, /*on_purpose=*/false); }
  SECTION("closing the session") {
    REQUIRE(CloseSession(*broker, guest.caller, guest.session).ok());
  }
  SECTION("a revocation") { REQUIRE(RevokeLease(*broker, owner.caller, ref.lease, 1s).ok()); }
  Advance(1h);
  CHECK(Info(ref).state == kQuarantined);
  CHECK(Info(ref).awaited_proofs == std::vector{Proof::kDeviceStopped});
  CHECK(machine.anchors.size() == 1);
  CHECK(Release(guest, ref) == kEnded);
  CHECK(machine.anchors.empty());
}

TEST_CASE_METHOD(Fixture, "a GPU view is proved gone by its release or by its process's exit") {
  const LeaseRef ref = Acquire(guest, Spec(kWrite)).value();
  REQUIRE(Map(guest, ref, View::kGpu).ok());
  REQUIRE(CloseSession(*broker, guest.caller, guest.session).ok());
  CHECK(Info(ref).awaited_proofs == std::vector{Proof::kGpuViewReleased});
  CHECK(Why(Acquire(Connect(kDaq), TakeOver())) == Reason::kRangeQuarantined);
  SECTION("unmapped") { CHECK(UnmapLease(*broker, guest.caller, ref, View::kGpu).ok()); }
  SECTION("exited") {
    CHECK(ReleaseLease(*broker, guest.caller, ref, true, {.gpu_view = true}).value().state ==
          kQuarantined);
    Kill(guest);
  }
  CHECK(State(ref) == kEnded);
}

TEST_CASE_METHOD(Fixture, "a private window that VFIO may have mapped outlasts its closing") {
  const LeaseRef ref = Acquire(guest, Spec(kWrite)).value();
  const Ticket ticket = MapLease(*broker, guest.caller, ref, View::kCpu).value();
  // It closes at once, as a dying process's windows do before its VFIO files.
  REQUIRE(RedeemTicket(*broker, guest.caller.identity, ticket, /*private_window=*/true).ok());
  machine.windows.clear();
  CHECK(RevokeLease(*broker, owner.caller, ref.lease, 0s).value().state == kQuarantined);
  Restart();
  Advance(10s);
  CHECK(Info(ref).awaited_proofs == std::vector{Proof::kWindowClosed});
  SECTION("unmapped") { CHECK(UnmapLease(*broker, guest.caller, ref, View::kCpu).ok()); }
  SECTION("released") { Release(guest, ref, /*on_purpose=*/false); }
  SECTION("kept until the exit") {
    CHECK(ReleaseLease(*broker, guest.caller, ref, false, {.window = true}).value().state ==
          kQuarantined);
    Kill(guest);
  }
  CHECK(State(ref) == kEnded);
}

TEST_CASE_METHOD(Fixture, "a crashed driver's successor takes over at the same addresses") {
  const LeaseRef ref = Acquire(guest, Spec(kWrite, 0, 2 * kPage)).value();
  const std::vector<Extent> addresses = Address(guest, ref).value();
  Kill(guest);
  const Pending rival = Request(owner, {Spec(kWrite)}, 1h);
  const Client heir = Connect(kDaq);
  CHECK_THAT(Text(Acquire(heir, Spec(kWrite))),
             Says("ask with take_over for write on bytes 0-8191"));
  CHECK(Why(Acquire(owner, TakeOver(kWrite, 2 * kPage))) == Reason::kRangeQuarantined);
  CHECK(Why(Acquire(heir, TakeOver(kWrite, kPage))) == Reason::kRangeQuarantined);

  const LeaseRef taken = Acquire(heir, TakeOver(kWrite, 2 * kPage)).value();
  CHECK(State(ref) == kEnded);
  // Whether or not the heir asks for the addresses, the device may still run.
  CHECK(Info(taken).awaited_proofs == std::vector{Proof::kDeviceStopped});
  CHECK(Address(heir, taken).value() == addresses);
  CHECK(!rival->has_value());
  Release(heir, taken);
  CHECK(rival->value().ok());
}

TEST_CASE_METHOD(Fixture,
                 "a lease that expires is stored with a deadline, as in the first release") {
  const LeaseRef ref = Acquire(owner, {.buffer = "adc", .terms = {.time_to_live = 10s}}).value();
  CHECK(machine.stored.leases.at(ref.lease)->deadline != kNever);
  Restart();
  CHECK(machine.stored.leases.at(ref.lease)->deadline != kNever);
}

TEST_CASE_METHOD(Fixture, "only an admin clears a quarantine without proof") {
  const LeaseRef ref = Acquire(guest, Spec(kWrite)).value();
  REQUIRE(Address(guest, ref).ok());
  CHECK(Why(ClearQuarantine(*broker, admin.caller, ref.lease)) == Reason::kWrongState);
  Kill(guest);
  CHECK(Why(ClearQuarantine(*broker, owner.caller, ref.lease)) == Reason::kRightMissing);
  CHECK(ClearQuarantine(*broker, admin.caller, ref.lease).ok());
  CHECK(Acquire(owner, Spec(kWrite)).ok());
}

TEST_CASE_METHOD(Fixture, "a revoked holder has its grace period and nothing new") {
  const LeaseRef ref = Acquire(guest, Spec(kWrite)).value();
  const Ticket ticket = MapLease(*broker, guest.caller, ref, View::kCpu).value();
  CHECK(Why(RevokeLease(*broker, guest.caller, ref.lease, 0s)) == Reason::kRightMissing);
  CHECK(RevokeLease(*broker, owner.caller, ref.lease, 2s).value().state == kRevoking);
  CHECK(RevokeLease(*broker, owner.caller, ref.lease, 1h).value().time_left == 2s);
  CHECK(Why(RedeemTicket(*broker, guest.caller.identity, ticket)) == Reason::kTicketNotFound);
  CHECK(Why(Map(guest, ref)) == Reason::kLeaseLost);
  CHECK(Why(Address(guest, ref)) == Reason::kLeaseLost);
  Advance(2s - 1ns);
  CHECK(Why(Acquire(owner, Spec(kWrite))) == Reason::kRangeConflict);
  Advance(1ns);
  CHECK(State(ref) == kEnded);
}

TEST_CASE_METHOD(Fixture, "a lease expires unless it is renewed") {
  const LeaseRef ref = Acquire(owner, {.buffer = "adc", .terms = {.time_to_live = 10s}}).value();
  Advance(9s);
  REQUIRE(RenewLeases(*broker, owner.caller, owner.session).ok());
  Restart();
  Advance(10s - 1ns);
  CHECK(State(ref) == kActive);
  Advance(1ns);
  CHECK(Info(ref).end_cause == EndCause::kExpired);
  REQUIRE(RenewLeases(*broker, owner.caller, owner.session).ok());
  Advance(policy.grace_period);
  CHECK(State(ref) == kEnded);
}

TEST_CASE_METHOD(Fixture, "a deleted buffer's quarantine keeps its memory alive and charged") {
  const LeaseRef ref = Acquire(guest, Spec(kWrite)).value();
  REQUIRE(Address(guest, ref).ok());
  CHECK(Why(DeleteBuffer(*broker, owner.caller, "adc")) == Reason::kBufferInUse);
  Release(guest, ref, /*on_purpose=*/false);
  CHECK(DeleteBuffer(*broker, owner.caller, "adc").ok());
  CHECK(Create(owner, "adc", kGranule).ok());
  CHECK(machine.memory.size() == 2);
  CHECK(ListTenants(*broker, owner.caller).value().front().quotas.front().used == 5 * kGranule);
  Release(guest, ref);
  CHECK(machine.memory.size() == 1);
}

TEST_CASE_METHOD(Fixture, "a transient buffer ends with its session and revokes its leases") {
  const Client creator = Connect(kOptics);
  REQUIRE(
      CreateBuffer(*broker, creator.caller, {.name = "tmp", .size = 1, .session = creator.session})
          .ok());
  const LeaseRef ref = Acquire(owner, {.buffer = "tmp"}).value();
  Kill(creator);
  CHECK(Why(GetBuffer(*broker, owner.caller, "tmp")) == Reason::kBufferNotFound);
  CHECK(Info(ref).end_cause == EndCause::kBufferDeleted);
  CHECK(machine.memory.size() == 2);
  Advance(policy.grace_period);
  CHECK(machine.memory.size() == 1);
}

TEST_CASE_METHOD(Fixture,
                 "the time is stored while a quarantine ages, for the next broker's clock") {
  const LeaseRef ref = Acquire(guest, Spec(kWrite)).value();
  REQUIRE(Map(guest, ref).ok());
  Release(guest, ref);
  const Time quarantined = machine.stored.now;
  Advance(1min);
  CHECK(State(ref) == kQuarantined);
  CHECK(machine.stored.now - quarantined >= 50s);
}

TEST_CASE_METHOD(Fixture, "a restart keeps leases and quarantines at their addresses") {
  const LeaseRef live = Acquire(owner, Spec(kWrite)).value();
  const std::vector<Extent> addresses = Address(owner, live).value();
  const LeaseRef dead = Acquire(guest, Spec(kWrite, kPage)).value();
  const HandleId window = Map(guest, dead).value();
  Release(guest, dead);
  const uint64_t leased = Gpu().aperture_leased;

  CHECK(Restart().processes.size() == 3);
  CHECK(Address(owner, live).value() == addresses);
  CHECK(Gpu().aperture_leased == leased);
  CHECK(Why(Acquire(guest, Spec(kWrite))) == Reason::kRangeConflict);
  Advance(1s);
  CHECK(State(dead) == kQuarantined);
  machine.windows.erase(window);
  Advance(1s);
  CHECK(State(dead) == kEnded);
}

TEST_CASE_METHOD(Fixture, "a restart that lost descriptors loses what stood on them") {
  const LeaseRef ref = Acquire(owner, Spec(kWrite)).value();
  REQUIRE(Address(owner, ref).ok());
  machine.anchors.clear();
  Restart();
  CHECK(State(ref) == kQuarantined);
  machine.memory.clear();
  const Restored restored = Restart();
  CHECK((restored.lost_buffers == 1 && restored.lost_leases == 1));
  CHECK(Why(Address(owner, ref)) == Reason::kLeaseLost);
  CHECK(Create(owner, "adc", 1).ok());
}

}  // namespace
}  // namespace barlease::core::fake
