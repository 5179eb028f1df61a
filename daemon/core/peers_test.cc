// Peer views and revocable windows: what is cut, what is quarantined, and what counts as proof.

#include "daemon/core/fixture.h"

namespace barlease::core::fake {
namespace {

struct PeerLab : Fixture {
  static LeaseSpec For(const char* peer, bool take_over = false) {
    LeaseSpec spec = Spec(Access::kWrite);
    spec.terms.peer = peer;
    spec.take_over = take_over;
    return spec;
  }
  // The guest's lease, with its view in `view`.
  LeaseRef Hold(const char* peer) {
    const LeaseRef ref = Acquire(guest, For(peer)).value();
    view = Attach(guest, ref).value();
    return ref;
  }
  void Revoke(LeaseRef ref) { REQUIRE(RevokeLease(*broker, admin.caller, ref.lease, 0s).ok()); }
  Reason Contend() { return Why(Acquire(owner, Spec(Access::kWrite))); }
  bool Mapped() { return machine.peer_views.contains(view); }
  Tenant& Daq() { return policy.tenants[1]; }

  HandleId view{};
};

TEST_CASE_METHOD(PeerLab, "a forced end cuts revocable views, and the range is then free") {
  machine.shim = true;
  const LeaseRef ref = Hold(kIsolated);
  const HandleId window = Map(guest, ref).value();
  CHECK(Info(ref).views == std::vector<ViewInfo>{{View::kCpu, true}, {View::kPeer, true}});
  CHECK(Info(ref).awaited_proofs.empty());

  REQUIRE(RevokeLease(*broker, admin.caller, ref.lease, 100ms).ok());
  Advance(99ms);
  CHECK((Mapped() && machine.windows.contains(window)));
  Advance(1ms);
  CHECK((!Mapped() && !machine.windows.contains(window)));
  CHECK(machine.reserved_addresses.contains(view));
  CHECK(Contend() == Reason{});
}

TEST_CASE_METHOD(PeerLab, "only a release on purpose lets a bus address be used again") {
  const bool on_purpose = GENERATE(true, false);
  const LeaseRef ref = Hold(kIsolated);
  Release(guest, ref, on_purpose);
  CHECK(State(ref) == LeaseState::kEnded);
  CHECK(!Mapped());
  CHECK(machine.reserved_addresses.contains(view) == !on_purpose);
}

TEST_CASE_METHOD(PeerLab, "a range is not free before its cut is done, however long that takes") {
  const LeaseRef ref = Hold(kIsolated);
  machine.stalling = true;
  const LeaseInfo released = ReleaseLease(*broker, guest.caller, ref, true).value();
  REQUIRE(released.cutting);
  std::optional<LeaseState> answer;
  AfterCut(*broker, released, [&](const LeaseInfo& lease) { answer = lease.state; });
  Advance(999ms);
  CHECK(!answer);
  CHECK(Contend() == Reason::kRangeConflict);

  const bool overdue = GENERATE(true, false);
  if (overdue) {
    Advance(1h);
    CHECK(Contend() == Reason::kRangeQuarantined);
    CHECK(Why(Acquire(guest, For(kIsolated, true))) == Reason::kRangeQuarantined);
  }
  Unstall();
  CHECK(answer == (overdue ? LeaseState::kQuarantined : LeaseState::kEnded));
  CHECK(Contend() == Reason{});
}

TEST_CASE_METHOD(PeerLab, "views that withstand their cut need proof like any other") {
  machine.shim = true;
  const LeaseRef ref = Hold(kIsolated);
  const HandleId window = Map(guest, ref).value();
  machine.fails = [](const std::string& call) { return call == "cut"; };
  Revoke(ref);
  CHECK(Info(ref).awaited_proofs == std::vector{Proof::kWindowClosed, Proof::kDeviceStopped});
  CHECK(!Info(ref).views.back().revocable);
  machine.windows.erase(window);
  Release(guest, ref);
  CHECK(State(ref) == LeaseState::kEnded);
}

TEST_CASE_METHOD(PeerLab, "a peer that is not isolated keeps its addresses through a quarantine") {
  const char* peer = GENERATE(kShared, kBare);
  const LeaseRef ref = Hold(peer);
  CHECK(Info(ref).views.front().why_quarantine == machine.plans[peer].why_quarantine);
  Kill(guest);
  Restart();
  Advance(1h);
  CHECK(Contend() == Reason::kRangeQuarantined);
  CHECK(Mapped());

  const Client heir = Connect(kDaq);
  CHECK_THAT(Text(Acquire(heir, For(kIsolated, true))), Says(std::string("with peer ") + peer));
  const LeaseRef inherited = Acquire(heir, For(peer, true)).value();
  CHECK(Attach(heir, inherited).value() == view);
  Release(heir, inherited);
  CHECK(!Mapped());
}

TEST_CASE_METHOD(PeerLab, "bus mastering that is off proves nothing while a driver can set it") {
  const LeaseRef ref = Hold(kBare);
  Kill(guest);
  machine.mastering[kBare] = Mastering::kOffForNow;
  Advance(1min);
  REQUIRE(State(ref) == LeaseState::kQuarantined);
  machine.mastering[kBare] = GENERATE(Mastering::kOffAndClosed, Mastering::kOffAndUnbound);
  Advance(250ms);
  CHECK(State(ref) == LeaseState::kEnded);
}

TEST_CASE_METHOD(PeerLab, "a holder that has not let go may start its device again") {
  // It may open its UIO or VFIO file, or it has needed no driver from the start.
  const Mastering off = GENERATE(Mastering::kOffAndClosed, Mastering::kOffAndUnbound);
  machine.plans[kBare].has_driver = off == Mastering::kOffAndClosed;
  const LeaseRef ref = Hold(kBare);
  Revoke(ref);
  machine.mastering[kBare] = off;
  Advance(1min);
  CHECK(State(ref) == LeaseState::kQuarantined);
  Kill(guest);
  CHECK(State(ref) == LeaseState::kEnded);
}

TEST_CASE_METHOD(PeerLab, "unbinding the peer's driver is proof even while the holder lives") {
  machine.plans[kBare].has_driver = true;
  const LeaseRef ref = Hold(kBare);
  Revoke(ref);
  Restart();
  REQUIRE(State(ref) == LeaseState::kQuarantined);
  machine.mastering[kBare] = Mastering::kOffAndUnbound;
  Advance(250ms);
  CHECK(State(ref) == LeaseState::kEnded);
}

TEST_CASE_METHOD(PeerLab, "clearing bus mastering under a driver frees no range") {
  Daq().clear_bus_master = true;
  Reload();
  machine.mastering_once_cleared = Mastering::kOffForNow;
  const LeaseRef ref = Hold(kBare);
  Kill(guest);
  Advance(1min);
  CHECK(machine.mastering[kBare] == Mastering::kOffForNow);
  CHECK(State(ref) == LeaseState::kQuarantined);
}

TEST_CASE_METHOD(PeerLab, "bus mastering is cleared only where the config allows it") {
  const bool allowed = GENERATE(true, false);
  Daq().clear_bus_master = allowed;
  Reload();
  Release(guest, Hold(kBare));
  Revoke(Hold(kIsolated));
  CHECK(machine.mastering[kBare] == Mastering::kOn);
  CHECK(machine.mastering[kIsolated] == Mastering::kOn);

  const LeaseRef ref = Hold(kBare);
  Kill(guest);
  CHECK(machine.mastering[kBare] == (allowed ? Mastering::kOffAndClosed : Mastering::kOn));
  CHECK(State(ref) == (allowed ? LeaseState::kEnded : LeaseState::kQuarantined));
}

TEST_CASE_METHOD(PeerLab, "a peer that has gone to another tenant is not stopped for this one") {
  Daq().clear_bus_master = true;
  const LeaseRef ref = Hold(kBare);
  Daq().peers.clear();
  policy.tenants[0].peers = {kBare};
  Reload();
  CHECK(Info(ref).end_cause == EndCause::kRightWithdrawn);
  Advance(2s);
  CHECK(State(ref) == LeaseState::kQuarantined);
  CHECK(machine.mastering[kBare] == Mastering::kOn);
}

TEST_CASE_METHOD(PeerLab, "a peer needs its owner, and a raw address its own right") {
  CHECK(Why(Acquire(owner, For(kIsolated))) == Reason::kRightMissing);
  const LeaseRef none = Acquire(guest, Spec(Access::kRead)).value();
  CHECK(Why(Attach(guest, none)) == Reason::kBadRequest);

  const LeaseRef raw = Hold(kBare);
  Daq().physical_addresses = false;
  Reload();
  CHECK(State(raw) == LeaseState::kRevoking);
  Release(guest, raw);
  const LeaseRef again = Acquire(guest, For(kBare)).value();
  CHECK_THAT(Text(Attach(guest, again)), Says("physical_addresses = true"));
  Release(guest, again);
  Hold(kShared);
}

TEST_CASE_METHOD(PeerLab, "require_revocable refuses every way that cannot be cut, at any time") {
  LeaseSpec spec = For(kShared);
  spec.terms.require_revocable = true;
  spec.views = {View::kCpu};
  CHECK_THAT(Text(Acquire(guest, spec)), Says("without the kernel shim"));
  machine.shim = true;
  const LeaseRef ref = Acquire(guest, spec).value();
  CHECK(Map(guest, ref).ok());
  CHECK_THAT(Text(Attach(guest, ref)), Says("as it shares a group"));
  CHECK(Why(Address(guest, ref)) == Reason::kViewUnsupported);
  CHECK(Why(Map(guest, ref, View::kGpu)) == Reason::kViewUnsupported);
  CHECK(Why(Map(guest, ref, View::kDmaBuf)) == Reason::kViewUnsupported);
  Revoke(ref);
  CHECK(State(ref) == LeaseState::kEnded);
}

TEST_CASE_METHOD(PeerLab, "a peer view that is not handed out leaves nothing behind") {
  const LeaseRef ref = Acquire(guest, For(kShared)).value();
  CHECK(Why(Attach(guest, ref, {.address_mask = 0xff})) == Reason::kDmaLimitsUnmet);
  machine.meanwhile = [&] { Revoke(ref); };
  CHECK(Why(Attach(guest, ref)) == Reason::kLeaseLost);
  CHECK((machine.peer_views.empty() && machine.anchors.empty()));
  CHECK(State(ref) == LeaseState::kEnded);
}

TEST_CASE_METHOD(PeerLab, "a range is not free while a view of it is being made") {
  const LeaseRef ref = Acquire(guest, For(kIsolated)).value();
  machine.meanwhile = [&] {
    CHECK(Why(Attach(guest, ref)) == Reason::kWrongState);
    Release(guest, ref);
    CHECK(Contend() == Reason::kRangeConflict);
    Advance(1h);
    CHECK(Contend() == Reason::kRangeQuarantined);
  };
  CHECK(Why(Attach(guest, ref)) == Reason::kLeaseLost);
  CHECK((machine.peer_views.empty() && Contend() == Reason{}));
}

TEST_CASE_METHOD(PeerLab, "a view that a broker died over is cut by the next") {
  const LeaseRef ref = Acquire(guest, For(kIsolated)).value();
  Changes at_death;
  machine.meanwhile = [&] { at_death = machine.stored; };
  view = Attach(guest, ref).value();
  machine.stored = at_death;
  Restart();
  CHECK((!Mapped() && State(ref) == LeaseState::kActive));
  machine.anchors.erase(view);
  CHECK(Attach(guest, ref).value() != view);
}

TEST_CASE_METHOD(PeerLab, "closing a session is done only when its views are cut") {
  Hold(kIsolated);
  machine.stalling = true;
  REQUIRE(CloseSession(*broker, guest.caller, guest.session).ok());
  bool done = false;
  AfterCuts(*broker, guest.session, [&] { done = true; });
  CHECK(!done);
  Unstall();
  CHECK((done && !Mapped()));
}

TEST_CASE_METHOD(PeerLab, "a take-over gives no raw address to a tenant that has lost the right") {
  Hold(kBare);
  Daq().physical_addresses = false;
  Reload();
  Advance(2s);
  CHECK(Why(Attach(guest, Acquire(guest, For(kBare, true)).value())) == Reason::kRightMissing);
}

TEST_CASE_METHOD(PeerLab, "a view that has gone by itself is never told again") {
  const LeaseRef ref = Hold(kIsolated);
  machine.peer_views.clear();
  const HandleId fresh = Attach(guest, ref).value();
  CHECK((fresh != view && machine.peer_views.contains(fresh)));

  Restart();
  CHECK(Attach(guest, ref).value() == fresh);
  machine.peer_views.clear();
  Restart();
  CHECK(State(ref) == LeaseState::kEnded);
}

TEST_CASE_METHOD(PeerLab, "a holder hears when its peer's driver has taken its view along") {
  const LeaseRef ref = Hold(kIsolated);
  InspectPeerViews(*broker);
  CHECK(State(ref) == LeaseState::kActive);
  machine.peer_views.clear();
  InspectPeerViews(*broker);
  CHECK((Info(ref).end_cause == EndCause::kDeviceFailed && Info(ref).views.empty()));
}

TEST_CASE_METHOD(PeerLab, "an admin's clear takes the mapping away too") {
  const LeaseRef ref = Hold(kShared);
  Kill(guest);
  REQUIRE(ClearQuarantine(*broker, admin.caller, ref.lease).ok());
  CHECK((!Mapped() && machine.reserved_addresses.contains(view)));
}

TEST_CASE_METHOD(PeerLab, "a dma-buf needs a write grant and a GPU, and is its own proof") {
  const LeaseRef ref = Acquire(guest, Spec(Access::kRead)).value();
  const HandleId dma_buf = Map(guest, ref, View::kDmaBuf).value();
  REQUIRE(SetGrant(*broker, owner.caller, "adc", "daq", Access::kRead).ok());
  Advance(2s);
  CHECK(Info(ref).awaited_proofs == std::vector{Proof::kWindowClosed});
  machine.windows.erase(dma_buf);
  Advance(1s);
  CHECK(State(ref) == LeaseState::kEnded);
  CHECK(Why(Map(guest, Acquire(guest, Spec(Access::kRead)).value(), View::kDmaBuf)) ==
        Reason::kRightMissing);

  REQUIRE(Create(owner, "ram", kPage, "host").ok());
  CHECK(Why(Acquire(owner, {.buffer = "ram", .views = {View::kDmaBuf}})) ==
        Reason::kViewUnsupported);
}

}  // namespace
}  // namespace barlease::core::fake
