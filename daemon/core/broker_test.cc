// Names, rights, quotas, tickets and devices.

#include "daemon/core/fixture.h"

namespace barlease::core::fake {
namespace {

using enum Access;

TEST_CASE_METHOD(Fixture, "names are per tenant and absurd ones are refused") {
  CHECK(Create(guest, "adc", 1).value().name.Full() == "daq/adc");
  CHECK(Create(owner, "optics/" + std::string(63, 'x'), 1).ok());
  const Changes before = machine.stored;
  CHECK(Why(Create(owner, "adc", 1)) == Reason::kBufferExists);
  CHECK(Why(Create(owner, "daq/new", 1)) == Reason::kRightMissing);
  for (const std::string& name : std::vector<std::string>{"",
                                                          "/",
                                                          "a/b/c",
                                                          "optics/",
                                                          "../x",
                                                          "-x",
                                                          "a b",
                                                          "a\nb",
                                                          {'a', 0},
                                                          std::string(64, 'x')}) {
    const auto refused = Create(owner, name, 1);
    CHECK(Why(refused) == Reason::kBadName);
    CHECK(Text(refused).find('\n') == std::string::npos);
  }
  CHECK(Why(Create(owner, "x", 0)) == Reason::kBadSize);
  CHECK(Why(Create(owner, "x", kUnlimited)) == Reason::kBadSize);
  CHECK_THAT(Text(Create(owner, "x", 1, "cuda:7")), Says("it may use: cuda:0, host"));
  CHECK(machine.stored == before);
}

TEST_CASE_METHOD(Fixture, "a GPU is found by name or PCI address or UUID") {
  for (const char* selector :
       {"cuda:0", "0000:17:00.0", "17:00.0", "00000000:17:00.0", "gpu-FAKE"}) {
    CHECK(Create(owner, "x", 1, selector).value().device == "cuda:0");
    CHECK(DeleteBuffer(*broker, owner.caller, "x").ok());
  }
}

TEST_CASE_METHOD(Fixture, "memory is charged in whole granules up to the exact quota") {
  policy.tenants[0].memory_quota = 6 * kGranule;
  Reload();
  CHECK(Why(Create(owner, "a", 2 * kGranule + 1)) == Reason::kQuotaExceeded);
  CHECK(Create(owner, "a", kGranule + 1).value().footprint == 2 * kGranule);
  CHECK(Why(Create(owner, "b", 1)) == Reason::kQuotaExceeded);
  CHECK(Create(owner, "b", 6 * kGranule, "host").ok());
  CHECK(Why(Create(guest, "c", 10 * kGranule + 1)) == Reason::kDeviceFull);
  CHECK(Create(guest, "c", 10 * kGranule).ok());
}

TEST_CASE_METHOD(Fixture, "the aperture is charged in its pages up to the exact quota") {
  policy.tenants[1].aperture_quota = 3 * kGranule;
  Reload();
  const LeaseRef straddling = Acquire(guest, Spec(kRead, kGranule - 1, 2)).value();
  const HandleId window = Map(guest, straddling).value();
  CHECK(Gpu().aperture_leased == 2 * kGranule);
  CHECK(Why(Address(guest, straddling)) == Reason::kQuotaExceeded);
  const LeaseRef small = Acquire(guest, Spec(kRead, 0, 1)).value();
  CHECK(Address(guest, small).ok());
  CHECK(Why(Map(guest, small)) == Reason::kQuotaExceeded);
  machine.windows.erase(window);
  CHECK(UnmapLease(*broker, guest.caller, straddling, View::kCpu).ok());
  CHECK(Map(guest, small).ok());
}

TEST_CASE_METHOD(Fixture, "leases and connections are counted up to the exact quota") {
  policy.tenants[1].max_leases = 2;
  policy.tenants[1].max_connections = 1;
  Reload();
  const LeaseRef first = Acquire(guest, Spec(kRead)).value();
  CHECK(Why(Request(guest, {Spec(kRead), Spec(kRead)})->value()) == Reason::kQuotaExceeded);
  CHECK(Acquire(guest, Spec(kRead)).ok());
  CHECK(Why(Acquire(guest, Spec(kRead))) == Reason::kQuotaExceeded);
  Release(guest, first);
  CHECK(Acquire(guest, Spec(kRead)).ok());

  const auto connection = AdmitConnection(*broker, guest.caller.identity);
  CHECK(connection.ok());
  CHECK(Why(AdmitConnection(*broker, guest.caller.identity)) == Reason::kQuotaExceeded);
}

TEST_CASE_METHOD(Fixture, "a read grant allows no writing and no GPU view") {
  REQUIRE(SetGrant(*broker, owner.caller, "adc", "daq", kRead).ok());
  CHECK(Why(Acquire(guest, Spec(kWrite))) == Reason::kRightMissing);
  CHECK(Why(Acquire(guest, Spec(kExclusive))) == Reason::kRightMissing);
  CHECK_THAT(Text(Acquire(guest, {.buffer = "optics/adc", .views = {View::kGpu}})),
             Says("always writable"));
  const LeaseRef ref = Acquire(guest, Spec(kRead, 10, 5)).value();
  CHECK(Why(Map(guest, ref, View::kGpu)) == Reason::kRightMissing);
  const Redeemed window = RedeemTicket(*broker, guest.caller.identity,
                                       MapLease(*broker, guest.caller, ref, View::kCpu).value())
                              .value();
  CHECK((!window.handout.writable && window.handout.covers == Range{0, kPage} &&
         window.lease_offset == 10));
  CHECK(Why(Acquire(admin, Spec(kRead))) == Reason::kRightMissing);
}

TEST_CASE_METHOD(Fixture, "a lesser grant revokes just the leases that it no longer covers") {
  const LeaseRef writing = Acquire(guest, Spec(kWrite)).value();
  const LeaseRef reading = Acquire(guest, Spec(kRead)).value();
  const LeaseRef computing = Acquire(guest, Spec(kRead)).value();
  REQUIRE(Map(guest, computing, View::kGpu).ok());
  REQUIRE(SetGrant(*broker, owner.caller, "adc", "daq", kRead).ok());
  CHECK(Info(writing).end_cause == EndCause::kRightWithdrawn);
  CHECK(State(computing) == LeaseState::kRevoking);
  CHECK(State(reading) == LeaseState::kActive);
  REQUIRE(SetGrant(*broker, owner.caller, "adc", "daq", std::nullopt).ok());
  CHECK(State(reading) == LeaseState::kRevoking);
}

TEST_CASE_METHOD(Fixture, "a reload ends what the config no longer allows") {
  const LeaseRef ref = Acquire(guest, Spec(kWrite)).value();
  REQUIRE(Address(guest, ref).ok());
  SECTION("the right to addresses") { policy.tenants[1].physical_addresses = false; }
  SECTION("the device") { policy.tenants[1].devices = {{"host"}}; }
  SECTION("the user") { policy.tenants[1].uids = {99}; }
  SECTION("the tenant") { policy.tenants.erase(policy.tenants.begin() + 1); }
  Reload();
  CHECK(State(ref) == LeaseState::kRevoking);
  CHECK(Release(guest, ref) == LeaseState::kEnded);
}

TEST_CASE_METHOD(Fixture, "a caller in several tenants may choose one") {
  policy.tenants[1].gids = {77};
  Reload();
  Caller both = owner.caller;
  both.identity.gids = {5, 77};
  CHECK(OpenSession(*broker, both).value().tenant == "optics");
  both.tenant = "daq";
  CHECK(OpenSession(*broker, both).value().tenant == "daq");
  both.tenant = "admin";
  CHECK(Why(OpenSession(*broker, both)) == Reason::kNotATenant);
}

TEST_CASE_METHOD(Fixture, "declared buffers are created and a contradiction changes nothing") {
  policy.buffers = {{{"optics", "dac"}, kPage, "host", {{"daq", {kRead}}}}};
  Reload();
  CHECK(Acquire(guest, {.buffer = "optics/dac"}).ok());
  const Changes before = machine.stored;
  policy.buffers[0].size = 2 * kPage;
  policy.tenants[1].uids = {99};
  CHECK(Why(ApplyPolicy(*broker, policy)) == Reason::kBufferExists);
  CHECK(machine.stored == before);
  CHECK(Authenticate(*broker, guest.caller).ok());
}

TEST_CASE_METHOD(Fixture, "only what changes in the config overrides an owner's grants") {
  policy.buffers = {{{"optics", "dac"}, kPage, "host", {{"daq", {kRead}}}}};
  Reload();
  REQUIRE(SetGrant(*broker, owner.caller, "dac", "daq", std::nullopt).ok());
  REQUIRE(SetGrant(*broker, owner.caller, "dac", "admin", kRead).ok());
  Restart();
  CHECK(GetBuffer(*broker, owner.caller, "dac").value().grants == Grants{{"admin", {kRead}}});
  policy.buffers[0].grants = {{"daq", {kWrite}}};
  Reload();
  CHECK_THAT(Text(Acquire(guest, {.buffer = "dac"})), Says("name it \"optics/dac\""));
  policy.buffers[0].grants = {};
  Reload();
  CHECK(GetBuffer(*broker, owner.caller, "dac").value().grants == Grants{{"admin", {kRead}}});

  REQUIRE(DeleteBuffer(*broker, owner.caller, "dac").ok());
  CHECK(Why(Create(owner, "dac", 1, "host")) == Reason::kBufferExists);
  CHECK(Create(owner, "dac", kPage, "host").ok());
}

TEST_CASE_METHOD(Fixture, "a ticket serves its own process once") {
  const LeaseRef ref = Acquire(guest, Spec(kWrite)).value();
  const Ticket replaced = MapLease(*broker, guest.caller, ref, View::kCpu).value();
  const Ticket ticket = MapLease(*broker, guest.caller, ref, View::kCpu).value();
  Identity same_pid_later = guest.caller.identity;
  ++same_pid_later.process.start_time;
  CHECK(Why(RedeemTicket(*broker, same_pid_later, ticket)) == Reason::kTicketForeign);
  CHECK(Why(RedeemTicket(*broker, guest.caller.identity, replaced)) == Reason::kTicketNotFound);
  machine.fails = [](const std::string& call) { return call == "open"; };
  CHECK(Why(RedeemTicket(*broker, guest.caller.identity, ticket)) == Reason::kSystemError);
  machine.fails = [](const std::string&) { return false; };
  CHECK(RedeemTicket(*broker, guest.caller.identity, ticket).ok());
  CHECK(Why(RedeemTicket(*broker, guest.caller.identity, ticket)) == Reason::kTicketNotFound);
}

TEST_CASE_METHOD(Fixture, "addresses cover the lease's bytes and a refusal gives none out") {
  const LeaseRef ref = Acquire(guest, Spec(kWrite, kGranule - 5, 12)).value();
  CHECK(Why(Address(guest, ref, {.max_extents = 1})) == Reason::kDmaLimitsUnmet);
  CHECK((Info(ref).awaited_proofs.empty() && machine.anchors.empty()));
  const std::vector<Extent> extents = Address(guest, ref).value();
  const HandleId anchor = machine.anchors.begin()->first;
  CHECK(extents == std::vector<Extent>{{AddressOf(anchor, kGranule - 5), 5},
                                       {AddressOf(anchor, kGranule), 7}});

  REQUIRE(Create(owner, "ram", 1, "host").ok());
  CHECK_THAT(Text(Address(owner, Acquire(owner, {.buffer = "ram"}).value())), Says("peer view"));
}

TEST_CASE_METHOD(Fixture, "nothing is handed out for a lease that ended while the driver worked") {
  const LeaseRef ref = Acquire(guest, Spec(kWrite)).value();
  machine.meanwhile = [&] { RevokeLease(*broker, owner.caller, ref.lease, 0s).IgnoreError(); };
  SECTION("a window") { CHECK(Why(Map(guest, ref)) == Reason::kTicketNotFound); }
  SECTION("an address") { CHECK(Why(Address(guest, ref)) == Reason::kLeaseLost); }
  CHECK((machine.anchors.empty() && Gpu().aperture_leased == 0));
}

TEST_CASE_METHOD(Fixture, "a failed GPU ends its leases and is never swapped for host") {
  REQUIRE(Create(owner, "ram", 1, "host").ok());
  const LeaseRef on_host = Acquire(owner, {.buffer = "ram"}).value();
  const LeaseRef idle = Acquire(owner, Spec(kRead)).value();
  const LeaseRef driven = Acquire(guest, Spec(kWrite)).value();
  REQUIRE(Address(guest, driven).ok());
  machine.fault_gpu("Xid 79");
  CHECK(State(on_host) == LeaseState::kActive);
  CHECK(State(idle) == LeaseState::kEnded);
  CHECK(State(driven) == LeaseState::kQuarantined);
  CHECK(Text(Create(owner, "x", 1)) == "cuda:0 cannot be used: Xid 79");
  Release(guest, driven);
  CHECK(!machine.gpu_open);
  CHECK(ResumeDevice(*broker, admin.caller, "cuda:0").value().state == DeviceState::kReady);
}

TEST_CASE_METHOD(Fixture, "a drain waits for quarantines and outlasts a restart") {
  const LeaseRef ref = Acquire(guest, Spec(kWrite)).value();
  REQUIRE(Address(guest, ref).ok());
  CHECK(Why(DrainDevice(*broker, owner.caller, "cuda:0", {})) == Reason::kRightMissing);
  CHECK(DrainDevice(*broker, admin.caller, "cuda:0", {}).ok());
  Advance(1h);
  Restart();
  CHECK(Gpu().state == DeviceState::kDraining);
  Release(guest, ref);
  Restart();
  CHECK((Gpu().state == DeviceState::kDrained && !machine.gpu_open && machine.memory.empty()));
  CHECK(Why(Create(owner, "x", 1)) == Reason::kDeviceUnavailable);
  CHECK(ResumeDevice(*broker, admin.caller, "cuda:0").ok());
  CHECK(Create(owner, "x", 1).ok());
}

TEST_CASE("a GPU that no tenant may use is not opened until one may") {
  World world({.tenants = {{.name = "a", .uids = {1}, .devices = {{"host"}}}}});
  world.Restart();
  CHECK(!world.machine.gpu_open);
  const Caller caller{.identity = {.uid = 1}};
  CHECK(CreateBuffer(*world.broker, caller, {.name = "x", .size = 1}).value().device == "host");
  world.policy.tenants[0].devices->emplace_back("0000:17:00.0");
  CHECK(ApplyPolicy(*world.broker, world.policy).ok());
  CHECK(world.machine.gpu_open);
}

TEST_CASE_METHOD(Fixture, "lists come in pages") {
  for (int i = 0; i < 5; ++i) REQUIRE(Acquire(owner, Spec(kRead)).ok());
  const Page<LeaseInfo> first = ListLeases(*broker, owner.caller, "adc", {}, {.size = 3}).value();
  const Page<LeaseInfo> second =
      ListLeases(*broker, owner.caller, "adc", {}, {first.next, 3}).value();
  CHECK((first.items.size() == 3 && second.items.size() == 2 && second.next == 0));
  CHECK(second.items.front().id == LeaseId{4});
}

TEST_CASE_METHOD(Fixture,
                 "exist_ok gives a transient buffer the life that the newer request asks") {
  const Client newer = Connect(kOptics);
  BufferSpec spec{.name = "t", .size = kPage, .session = owner.session, .exist_ok = true};
  REQUIRE(CreateBuffer(*broker, owner.caller, spec).ok());
  spec.session = GENERATE(true, false) ? std::optional(newer.session) : std::nullopt;
  CHECK(CreateBuffer(*broker, newer.caller, spec)->session.has_value() == spec.session.has_value());
  Restart();
  Kill(owner);
  CHECK(GetBuffer(*broker, newer.caller, "t").ok());
  Kill(newer);
  CHECK(GetBuffer(*broker, newer.caller, "t").ok() == !spec.session);
}

TEST_CASE_METHOD(Fixture, "exist_ok keeps a lasting buffer lasting, and refuses one that differs") {
  BufferSpec spec{.name = "adc", .size = 4 * kGranule, .session = owner.session, .exist_ok = true};
  CHECK(!CreateBuffer(*broker, owner.caller, spec)->session.has_value());
  SECTION("size") { spec.size = 1; }
  SECTION("device") { spec.device = "host"; }
  CHECK_THAT(Text(CreateBuffer(*broker, owner.caller, spec)), Says("already, with "));
}

}  // namespace
}  // namespace barlease::core::fake
