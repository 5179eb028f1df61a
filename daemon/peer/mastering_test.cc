#include "daemon/peer/mastering.h"

#include <linux/pci_regs.h>

#include "tests/support/fake_host.h"
#include "tests/support/testing.h"

namespace barlease::peer {
namespace {

using core::Mastering;

struct PeerHost : testing::FakeHost {
  // Its bus mastering is off.
  explicit PeerHost(const std::string& driver) {
    Add({.address = kPeer, .driver = driver});
    SetCommand(PCI_COMMAND_MEMORY);
  }
  void SetCommand(char command) const {
    std::string config(PCI_STD_HEADER_SIZEOF, '\0');
    config[PCI_COMMAND] = command;
    Set(kPeer, "config", config);
  }
  void RemoveFile(const std::string& name) const {
    Remove(std::string("sys/bus/pci/devices/") + kPeer + "/" + name);
  }
  Mastering Read() const { return ReadMastering(topology(), kPeer); }
};

TEST_CASE("a kernel driver may turn bus mastering on again, until it has finished unbinding") {
  const PeerHost host("bnx2");
  host.Set(host.kPeer, "enable", "0\n");
  host.Write("sys/module/bnx2/refcnt", "0\n");
  host.Set(host.kPeer, "uio/uio0/name", "bnx2_cnic\n");
  CHECK(host.Read() == Mastering::kOffForNow);
  // The kernel takes the link away before it asks the driver to stop.
  host.RemoveFile("driver");
  CHECK(host.Read() == Mastering::kOffForNow);
}

TEST_CASE("a UIO or VFIO peer stays off only while the kernel counts no user of its file") {
  const auto [driver, count] = GENERATE(
      table<std::string, std::string>({{"vfio-pci", "sys/bus/pci/devices/0000:04:00.0/enable"},
                                       {"uio_pci_generic", "sys/module/uio_pci_generic/refcnt"},
                                       {"igb_uio", "sys/module/igb_uio/refcnt"}}));
  const PeerHost host(driver);
  CHECK(host.Read() == Mastering::kOffForNow);
  host.Write(count, "1\n");
  CHECK(host.Read() == Mastering::kOffForNow);
  host.Write(count, "0\n");
  CHECK(host.Read() == Mastering::kOffAndClosed);
  host.SetCommand(PCI_COMMAND_MASTER);
  CHECK(host.Read() == Mastering::kOn);
}

TEST_CASE("a peer with no driver is not taken for stopped if sysfs cannot be read") {
  const PeerHost host(GENERATE("", "pci-stub"));
  CHECK(host.Read() == Mastering::kOffAndUnbound);
  host.RemoveFile("uevent");
  CHECK(host.Read() == Mastering::kOffForNow);
  host.RemoveFile("config");
  CHECK(host.Read() == Mastering::kOn);
}

}  // namespace
}  // namespace barlease::peer
