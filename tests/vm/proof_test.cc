// Bus mastering that is off ends a quarantine only once nothing can turn it on again.
//
// The broker looks at the peer before it quarantines a lease. So a test turns the bit off first,
// and a quarantine then shows that the broker has seen the bit off and not taken it for proof.

#include <sys/wait.h>

#include "daemon/peer/mastering.h"
#include "tests/vm/machine.h"

namespace barlease::testing {
namespace {

// What a broker with no privilege, as in a pod, makes of the peer.
core::Mastering MasteringAsAnyUser(const std::string& address) {
  const pid_t child = fork();
  if (child == 0) {
    if (setuid(1000) != 0) abort();
    _exit(static_cast<int>(peer::ReadMastering(pci::Topology(), address)));
  }
  int status = 0;
  REQUIRE((waitpid(child, &status, 0) == child && WIFEXITED(status)));
  return static_cast<core::Mastering>(WEXITSTATUS(status));
}

TEST_CASE("a kernel driver's reset ends no quarantine, and its unbinding does", "[pt]") {
  const bool cleared_by_broker = GENERATE(false, true);
  const Lab lab(
      {.config = OwnTenant("drivers", "physical_addresses = true\npeers = ['" + kNvme + "']\n" +
                                          (cleared_by_broker ? "clear_bus_master = true\n" : ""))});
  lab.session.CreateBuffer("blocks", kPage);
  const std::string controller = BindNvme();
  Puppet holder(lab.broker);
  const uint64_t id = holder.AskNumber("acquire blocks 0 4096 write peer " + kNvme);
  // As it is for a moment in each reset.
  if (!cleared_by_broker) SetMastering(kNvme, false);
  holder.Signal(SIGKILL);
  REQUIRE(lab.BecomesQuarantined(id));
  CHECK(!Mastering(kNvme));

  // With the bit off, the driver would first wait a minute for its last commands.
  SetMastering(kNvme, true);
  REQUIRE(WriteFile(controller + "/reset_controller", "1") == 0);
  CHECK(Mastering(kNvme));
  CHECK(lab.Find(id));
  Bind(kNvme, "");
  CHECK(lab.Ends(id));
}

TEST_CASE("a crashed driver's quarantine lasts until the last copy of its file is closed",
          "[routes]") {
  const std::string driver = GENERATE(as<std::string>{}, kUio.c_str(), kVfio.c_str());
  const GuestLab lab;
  // This process stands for the child that has inherited the file.
  Edu edu(kGroupedEdu, driver);
  edu.OpenFile();
  const GuestLab::Driver crashed = lab.StartDriver(edu, 0);
  SetMastering(kGroupedEdu, false);
  crashed.process->Signal(SIGKILL);
  REQUIRE(lab.BecomesQuarantined(crashed.lease_id));
  CHECK(MasteringAsAnyUser(kGroupedEdu) == core::Mastering::kOffForNow);

  SetMastering(kGroupedEdu, true);
  edu.CloseFile();
  CHECK(MasteringAsAnyUser(kGroupedEdu) == core::Mastering::kOffAndClosed);
  CHECK(lab.Ends(crashed.lease_id));
}

TEST_CASE("a live holder that turns bus mastering off and on writes into no other's range",
          "[direct]") {
  const std::string driver = GENERATE(as<std::string>{}, kUio.c_str(), "");
  const GuestLab lab(kBar, {.config = GuestConfig("physical_addresses = true")});
  const Edu edu(kEdu, driver);
  lab.Fill(edu, "restarted");
  const GuestLab::Driver holder = lab.StartDriver(edu, 0);
  SetMastering(kEdu, false);
  REQUIRE(lab.session.Revoke(holder.lease_id, 0s).state == LeaseState::kQuarantined);
  SetMastering(kEdu, true);
  edu.Store(holder.address);
  CHECK(lab.Peek(0) == Frame("restarted"));
  CHECK(lab.Find(holder.lease_id));

  // The holder has a driver to lose, or else it must go itself.
  SetMastering(kEdu, false);
  driver.empty() ? holder.process->Signal(SIGKILL) : Bind(kEdu, "");
  CHECK(lab.Ends(holder.lease_id));
}

}  // namespace
}  // namespace barlease::testing
