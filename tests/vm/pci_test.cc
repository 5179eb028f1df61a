// The `pci` device, and its CPU views through the shim.

#include <algorithm>
#include <cstring>
#include <fstream>

#include "tests/vm/machine.h"

namespace barlease::testing {
namespace {

PrivateBrokerOptions Trusted() { return {.config = GuestConfig("physical_addresses = true")}; }

PhysicalAddress PlaceOf(const Lab& lab, const std::string& buffer) {
  Lease lease = lab.session.Acquire({.buffer = buffer, .views = {}});
  const PhysicalAddress address = lease.PhysicalExtents().at(0).address;
  lease.Release();
  return address;
}

DeviceInfo Describe(const Lab& lab, const std::string& name) {
  for (const DeviceInfo& device : lab.session.Devices()) {
    if (device.name == name) return device;
  }
  return {.problem = "it is not listed"};
}

TEST_CASE("a BAR is cut into wiped buffers, whose addresses are where their bytes are", "[pci]") {
  const WholeBar bar;
  std::memset(bar.mapping.data(), 0xee, kMiB);
  const GuestLab lab(kBar, Trusted());
  const auto zeros = [&](const std::string& buffer) {
    const Lease lease = lab.session.Acquire({.buffer = buffer});
    return ReadText(lease.window(), lease.window().size()).find_first_not_of('\0') ==
           std::string::npos;
  };
  CHECK(zeros("adc"));
  lab.session.CreateBuffer("first", 100, {.device = "pci:00:04.0/2"});
  const PhysicalAddress place = PlaceOf(lab, "first");
  {
    const Lease lease =
        lab.session.Acquire({.buffer = "first", .offset = 10, .access = Access::kWrite});
    lease.window().Write(0, "secret", 6);
  }
  CHECK(std::memcmp(bar.At(place) + 10, "secret", 6) == 0);

  lab.session.CreateBuffer("rest", kBarBytes - 18 * kPage, {.device = kBar});
  lab.session.DeleteBuffer("first");
  CHECK_THAT(Outcome([&] { lab.session.CreateBuffer("x", 2 * kPage, {.device = kBar}); }),
             Says("the longest that is free has 4 KiB"));
  lab.session.CreateBuffer("second", kPage, {.device = kBar});
  CHECK(PlaceOf(lab, "second") == place);
  CHECK(zeros("second"));
  CHECK(Describe(lab, kBar).memory_used_bytes == kBarBytes - kPage);

  CHECK(lab.session.CreateBuffer("default", 1).device == "host");
  CHECK_THAT(Outcome([&] { lab.session.Acquire({.buffer = "adc", .views = {View::kGpu}}); }),
             Says("VIEW_UNSUPPORTED: " + kBar + " has no GPU view"));
}

TEST_CASE("a revoked holder faults, and its range is free at once", "[pci]") {
  const GuestLab lab;
  Puppet holder(lab.broker);
  const uint64_t id = holder.AskNumber("acquire adc 0 4096 write");
  REQUIRE(holder.Ask("write mine") == "ok");
  CHECK(lab.Find(id).value().views.at(View::kCpu) == Enforcement::kRevocable);
  CHECK(lab.session.Revoke(id, 0s).state == LeaseState::kEnded);

  Lease next =
      lab.session.Acquire({.buffer = "adc", .access = Access::kWrite, .require_revocable = true});
  holder.Ask("write late");
  CHECK(holder.Wait() == 128 + SIGBUS);
  CHECK(ReadText(next.window(), 4) == "mine");
  // The library's own last touch of the window must not fault.
  lab.session.Revoke(next.info().id, 0s);
  CHECK(next.Release() == LeaseState::kEnded);
}

TEST_CASE("ranges in use stay reserved over a restart, with or without the keeper", "[pci]") {
  const bool keeper_dies = GENERATE(true, false);
  GuestLab lab(kBar, Trusted());
  const PhysicalAddress place = PlaceOf(lab, "adc");
  const Lease lease = lab.session.Acquire({.buffer = "adc", .access = Access::kWrite});
  for (const int signal : {SIGKILL, SIGTERM}) {
    const std::string name = "after" + std::to_string(signal);
    lab.broker.Stop(signal);
    if (keeper_dies) lab.broker.KillKeeper();
    lease.window().Write(0, name.data(), name.size());
    lab.broker.Start();
    lab.session.CreateBuffer(name, kPage, {.device = kBar});
    CHECK(static_cast<uint64_t>(PlaceOf(lab, name)) >= static_cast<uint64_t>(place) + 16 * kPage);
    CHECK(lab.Peek(0) == Frame(name));
  }
  CHECK(lab.session.Revoke(lease.info().id, 0s).state == LeaseState::kEnded);
  CHECK(!TryLoad(lease.window().data()));
}

TEST_CASE("with its state lost, a BAR waits for an admin, and old windows are revoked first",
          "[pci]") {
  GuestLab lab;
  const Lease old = lab.session.Acquire({.buffer = "adc"});
  lab.broker.Stop(SIGKILL);
  std::ofstream(lab.broker.socket() + ".state") << "damage";
  lab.broker.Start();
  lab.broker.Stop();
  lab.broker.Start();
  const Session session = lab.Connect();
  CHECK_THAT(Outcome([&] { session.CreateBuffer("new", 1, {.device = kBar}); }),
             Says("is drained"));
  CHECK(TryLoad(old.window().data()));
  session.ResumeDevice(kBar);
  CHECK(!TryLoad(old.window().data()));
  session.CreateBuffer("new", 1, {.device = kBar});
}

TEST_CASE("a BAR is served only if the config names it, and if it can be", "[pci]") {
  const GuestLab first;
  Bind(kNic, "e1000");
  Bind(kEdu, "");
  Lab lab({.config = "[tenants.all]\nusers = [0]\n"});
  CHECK(lab.session.Devices().size() == 1);
  const std::string claimed = "pci:" + kNic + "/0";
  const std::string registers = "pci:" + kEdu + "/0";
  const std::string unused = "pci:" + kEdu + "/3";
  const std::string absent = "pci:0000:77:00.0/0";
  lab.broker.WriteConfig(OwnTenant("all", "devices = ['" + kBar + "', '" + claimed + "', '" +
                                              registers + "', '" + unused + "', '" + absent +
                                              "']"));
  lab.broker.process().Signal(SIGHUP);
  REQUIRE(Eventually([&] { return lab.broker.Log().find("reloaded") != std::string::npos; }));

  CHECK_THAT(Describe(lab, kBar).problem, Says("another broker leases this BAR"));
  CHECK_THAT(Describe(lab, claimed).problem, Says("its driver, e1000, may use the BAR itself"));
  CHECK_THAT(Describe(lab, unused).problem, Says("is no memory BAR"));
  CHECK_THAT(Describe(lab, absent).problem, Says("no PCI device"));
  CHECK_THAT(Outcome([&] { lab.session.CreateBuffer("x", 1, {.device = registers}); }),
             Says("does not keep what is written"));
}

TEST_CASE("a device that is removed takes its windows along, and can be resumed", "[pci]") {
  const GuestLab lab;
  const Lease lease = lab.session.Acquire({.buffer = "adc"});
  REQUIRE(WriteFile(SysfsOf(kGpu) + "/remove", "1") == 0);
  CHECK(!TryLoad(lease.window().data()));
  CHECK(lab.Ends(lease.info().id));
  CHECK_THAT(Describe(lab, kBar).problem, Says("has been removed"));

  REQUIRE(WriteFile("/sys/bus/pci/rescan", "1") == 0);
  CHECK(Eventually([&] { return Outcome([&] { lab.session.ResumeDevice(kBar); }) == "OK"; }));
  lab.session.CreateBuffer("adc", 16 * kPage, {.device = kBar});
  CHECK(lab.Peek(0) == Frame(""));
}

}  // namespace
}  // namespace barlease::testing
