// Behind a translating IOMMU a peer reaches exactly its lease, and nothing after it.

#include "tests/vm/machine.h"

namespace barlease::testing {
namespace {

const std::string kNothing = Frame("");

void ShowItReachesOnlyItsLease(const GuestLab& lab, const Edu& edu, const Edu& second) {
  lab.Fill(edu, "sample");
  Lease lease = lab.session.Acquire(edu.Spec("adc", kPage + 64, 3 * kPage - 64));
  CHECK(lease.info().views.at(View::kPeer) == Enforcement::kRevocable);
  const uint64_t address = BusAddressOf(lease);
  edu.Store(address);
  edu.Store(address + lease.info().length - Edu::kBytes);
  REQUIRE(ReadText(lease.window(), Edu::kBytes) == Frame("sample"));
  REQUIRE(lab.Peek(4 * kPage - Edu::kBytes) == Frame("sample"));

  edu.Store(address - 64 - Edu::kBytes);
  edu.Store(address + lease.info().length);
  CHECK(lab.Peek(kPage - Edu::kBytes) == kNothing);
  CHECK(lab.Peek(4 * kPage) == kNothing);

  lab.Fill(second, "intruder");
  Lease own = lab.session.Acquire(second.Spec("adc", 5 * kPage, kPage));
  second.Store(BusAddressOf(own));
  REQUIRE(lab.Peek(5 * kPage) == Frame("intruder"));
  own.Release();
  second.Store(address);
  CHECK(lab.Peek(kPage + 64) == Frame("sample"));
}

void ShowAReaderOnlyReads(const GuestLab& lab, const Edu& edu) {
  const Lease controller = lab.session.Acquire(
      {.buffer = "adc", .offset = 6 * kPage, .length = kPage, .access = Access::kWrite});
  controller.window().Write(0, "current", 7);
  Lease actuator = lab.session.Acquire(edu.Spec("adc", 6 * kPage, kPage, Access::kRead));
  edu.Load(BusAddressOf(actuator));
  edu.Store(BusAddressOf(actuator) + 64);
  CHECK(lab.Peek(6 * kPage + 64) == kNothing);

  // No IOMMU here has write-only pages, so a writer's peer may read; Fill relies on that.
  Lease echo = lab.session.Acquire(edu.Spec("adc", 7 * kPage, kPage));
  edu.Store(BusAddressOf(echo));
  CHECK(lab.Peek(7 * kPage) == Frame("current"));
}

// `end` ends the lease of page 8 at `address`. The transfer just before leaves the translation in
// the IOMMU's cache.
void ShowItEnds(const GuestLab& lab, const Edu& edu, uint64_t address,
                const std::function<void()>& end) {
  edu.Store(address);
  REQUIRE(lab.Peek(8 * kPage) == Frame("stale"));
  end();
  edu.Store(address + 64);
  CHECK(lab.Peek(8 * kPage + 64) == kNothing);

  // The same peer, the same page and the same size: all that would get it the same address.
  LeaseSpec spec = edu.Spec("adc", 8 * kPage, kPage);
  Lease next = lab.session.Acquire(spec, 10s);
  next.window().Write(0, kNothing.data(), Edu::kBytes);
  CHECK(BusAddressOf(next) != address);
  edu.Store(address);
  CHECK(ReadText(next.window(), Edu::kBytes) == kNothing);
  CHECK(next.Release() == LeaseState::kEnded);
}

void ShowEveryEndBlocksIt(const GuestLab& lab, const Edu& edu) {
  lab.Fill(edu, "stale");
  LeaseSpec spec = edu.Spec("adc", 8 * kPage, kPage);
  // On `host` a CPU view is not revocable.
  spec.views = {};
  spec.require_revocable = true;

  Lease released = lab.session.Acquire(spec);
  ShowItEnds(lab, edu, BusAddressOf(released),
             [&] { CHECK(released.Release() == LeaseState::kEnded); });

  Lease revoked = lab.session.Acquire(spec);
  ShowItEnds(lab, edu, BusAddressOf(revoked),
             [&] { CHECK(lab.session.Revoke(revoked.info().id, 0s).state == LeaseState::kEnded); });

  const GuestLab::Driver driver = lab.StartDriver(edu, 8 * kPage);
  ShowItEnds(lab, edu, driver.address, [&] {
    driver.process->Signal(SIGKILL);
    REQUIRE(lab.Ends(driver.lease_id));
    REQUIRE(Mastering(edu.address()));
  });
}

TEST_CASE("a peer reaches the bytes that it leased, as it leased them, until the lease ends",
          "[iommu]") {
  const std::string device = GENERATE(as<std::string>{}, kBar.c_str(), "host");
  const GuestLab lab(device);
  CHECK(ReadFile(SysfsOf(kEdu) + "/iommu_group/type") ==
        (IommuMode() == "lazy" ? "DMA-FQ\n" : "DMA\n"));
  for (const std::string& driver : {kUio, kVfio}) {
    INFO(device << " through " << driver);
    lab.session.DeleteBuffer("adc");
    lab.session.CreateBuffer("adc", 16 * kPage, {.device = device});
    const Edu edu(kEdu, driver);
    ShowItReachesOnlyItsLease(lab, edu, Edu(kOtherEdu, driver));
    ShowAReaderOnlyReads(lab, edu);
    ShowEveryEndBlocksIt(lab, edu);
    REQUIRE(Eventually([&] { return lab.session.Leases().empty(); }));
  }
}

TEST_CASE("leases with peers survive the broker's death, and the next broker revokes them",
          "[restart]") {
  const std::string device = GENERATE(as<std::string>{}, kBar.c_str(), "host");
  GuestLab lab(device, {.config = GuestConfig()});
  const Edu kernel(kEdu, kUio);
  const Edu vfio(kOtherEdu, kVfio);
  std::vector<std::pair<const Edu*, Lease>> held;
  // Two in one container, which the store keeps once only.
  for (const Edu* edu : {&kernel, &vfio, &vfio}) {
    lab.Fill(*edu, "sample");
    LeaseSpec spec = edu->Spec("adc", held.size() * kPage, kPage);
    spec.views = {};
    held.emplace_back(edu, lab.session.Acquire(spec));
  }
  std::vector<uint64_t> addresses;
  addresses.reserve(held.size());
  for (auto& [edu, lease] : held) addresses.push_back(BusAddressOf(lease));

  lab.broker.Stop(SIGKILL);
  for (size_t i = 0; i < held.size(); ++i) held[i].first->Store(addresses[i]);
  lab.broker.Start();
  for (size_t i = 0; i < held.size(); ++i) {
    INFO(device << ", lease " << i);
    auto& [edu, lease] = held[i];
    CHECK(lab.Peek(i * kPage) == Frame("sample"));
    CHECK(BusAddressOf(lease) == addresses[i]);
    CHECK(lab.session.Revoke(lease.info().id, 0s).state == LeaseState::kEnded);
    edu->Store(addresses[i] + 64);
    CHECK(lab.Peek(i * kPage + 64) == kNothing);
  }
}

TEST_CASE("with the keeper dead too, a lost container is said not to be revocable", "[restart]") {
  GuestLab lab;
  const Edu kernel(kEdu, kUio);
  const Edu vfio(kOtherEdu, kVfio);
  lab.session.CreateBuffer("ram", kPage, {.device = "host"});
  const Lease through_shim = lab.session.Acquire(kernel.Spec("adc", 0, kPage));
  const Lease through_vfio = lab.session.Acquire(vfio.Spec("adc", kPage, kPage));
  Bind(kNic, "e1000");
  lab.session.CreateBuffer("packets", kPage, {.device = "host"});
  const Lease of_nic = lab.session.Acquire({.buffer = "packets", .peer = kNic});
  Lease lost = lab.session.Acquire(kernel.Spec("ram", 0, kPage));
  const uint64_t address = BusAddressOf(lost);
  lab.Fill(kernel, "sample");
  lab.broker.Stop(SIGKILL);
  lab.broker.KillKeeper();
  lab.broker.Start();

  CHECK(lab.session.Revoke(through_shim.info().id, 0s).state == LeaseState::kEnded);
  const LeaseInfo kept = lab.session.Revoke(through_vfio.info().id, 0s);
  CHECK(kept.state == LeaseState::kQuarantined);
  CHECK_THAT(kept.why_quarantine, Says("lost with the broker's keeper"));

  // The broker has lost the host buffer, but its loop goes on until the device stops.
  kernel.Store(address);
  CHECK(ReadText(lost.window(), Edu::kBytes) == Frame("sample"));
  const auto freed = [&](const std::string& peer) {
    return lab.broker.Log().find(peer + " has stopped") != std::string::npos;
  };
  // The broker looks at the NIC first, whose kernel driver could turn the bit on again.
  SetMastering(kNic, false);
  SetMastering(kEdu, false);
  REQUIRE(Eventually([&] { return freed(kEdu); }));
  CHECK(!freed(kNic));
  Bind(kNic, "");
  CHECK(Eventually([&] { return freed(kNic); }));
  SetMastering(kEdu, true);
  kernel.Store(address + 64);
  CHECK(ReadText(lost.window().Subwindow(64, Edu::kBytes), Edu::kBytes) == kNothing);
}

TEST_CASE("nothing is discarded while a peer reaches a lease that was lost", "[restart]") {
  GuestLab lab;
  const Edu kernel(kEdu, kUio);
  lab.session.CreateBuffer("ram", kPage, {.device = "host"});
  const Lease lost = lab.session.Acquire(kernel.Spec("ram", 0, kPage));
  lab.broker.Stop(SIGKILL);
  lab.broker.KillKeeper();
  lab.broker.Start();
  lab.broker.Stop(SIGTERM);
  const std::string broker = SiblingProgram("barleased");
  CHECK_THAT(Run({broker, "--discard", "--socket", lab.broker.socket()}).text,
             Says(std::string(kEdu) + " still reaches memory"));
  CHECK(Run({broker, "--discard", "--force", "--socket", lab.broker.socket()}).status == 0);
  lab.broker.Start();
}

}  // namespace
}  // namespace barlease::testing
