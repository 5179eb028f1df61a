#include "common/pci/topology.h"

#include <random>

#include "tests/support/fake_host.h"
#include "tests/support/testing.h"

namespace barlease::pci {
namespace {

using testing::BridgeConfigSpace;
using testing::Says;
using Names = std::vector<std::string>;

struct Tree : testing::FakeHost {
  PciFunction Get(const std::string& address) const { return topology().Find(address).value(); }
  std::string Why(const std::string& peer = kPeer, const std::string& target = kGpu) const {
    return topology().WhyNotIsolated(Get(peer), target);
  }
};

struct SwitchTree : Tree {
  SwitchTree() {
    AddSwitch();
    Add({kPeer, kPeerPort});
  }
};

TEST_CASE_METHOD(SwitchTree, "a function is read with its BARs and the bridges above it") {
  Set(kGpu, "dma_mask_bits", "47\n");
  const PciFunction gpu = Get(kGpu);
  CHECK(gpu.vendor == 0x10de);
  CHECK(gpu.device == 0x11e8);
  CHECK(gpu.driver == "nvidia");
  CHECK(gpu.dma_mask_bits == 47);
  CHECK(gpu.bridges == Names{kRootPort, kSwitch, kGpuPort});
  REQUIRE(gpu.ranges.size() == 3);
  CHECK(gpu.ranges[1].index == 2);
  CHECK(gpu.ranges[1].address == 0x4000000000);
  CHECK(gpu.ranges[1].size == uint64_t{128} << 30);
  CHECK(gpu.ranges[1].prefetchable);
  CHECK(topology().Addresses() == Names{kRootPort, kSwitch, kGpuPort, kPeerPort, kGpu, kPeer});
}

TEST_CASE_METHOD(SwitchTree, "an address belongs to the function whose BAR has it") {
  const uint64_t end = 0x4000000000 + (uint64_t{128} << 30);
  // A bridge's window is no BAR.
  Set(kRootPort, "resource", std::string(14, '\n') + "0x4000000000 0x5fffffffff 0x2200\n");
  CHECK(topology().OwnerOf(0x4000000000) == kGpu);
  CHECK(topology().OwnerOf(end - 1) == kGpu);
  CHECK(topology().OwnerOf(0x4000000000 - 1).empty());
}

TEST_CASE_METHOD(SwitchTree, "only memory BARs with an address and a bridge's windows are ranges") {
  const std::string resource =
      "0xe000 0xe03f 0x40101\n0x0 0xfff 0x40200\n0x1000 0x1fff 0x20040200\nnonsense\n"
      "0x9000 0x1000 0x200\n0xa000 0xafff 0x200\n0xb000 0xbfff 0x46200\n0xc000 0xcfff 0x200\n";
  Set(kPeer, "resource", resource);
  Set(kPeerPort, "resource", resource);
  REQUIRE(Get(kPeer).ranges.size() == 1);
  CHECK(Get(kPeer).ranges[0].index == 5);
  REQUIRE(Get(kPeerPort).ranges.size() == 2);
  CHECK(Get(kPeerPort).ranges[1].index == 7);
}

TEST_CASE_METHOD(SwitchTree, "what is no function of the host is not found") {
  Write("sys/bus/pci/devices/0000:08:00.0/vendor", "a copy that followed the link");
  for (const char* address : {"0000:09:00.0", "0000:08:00.0", "", "..", "04:00.0",
                              "../devices/0000:04:00.0", "0000:04:00.0/"}) {
    CHECK_FALSE(topology().Find(address));
  }
  CHECK(Topology(root() + "/nowhere").Addresses().empty());
}

TEST_CASE_METHOD(SwitchTree, "garbage in a function's files leaves the defaults") {
  for (const char* name : {"vendor", "class", "resource", "dma_mask_bits", "iommu_group/type"}) {
    Set(kPeer, name, std::string("\xff\0-9 z", 6));
  }
  const PciFunction peer = Get(kPeer);
  CHECK(peer.vendor == 0);
  CHECK(peer.ranges.empty());
  CHECK(peer.dma_mask_bits == 32);
  CHECK(peer.iommu == IommuMode::kUnknown);
}

TEST_CASE_METHOD(Tree, "a driver is told to be VFIO's or user space's by its name or UIO device") {
  const auto [driver, vfio, user] = GENERATE(table<const char*, bool, bool>({
      {"vfio-pci", true, true},
      {"mlx5_vfio_pci", true, true},
      {"uio_pci_generic", false, true},
      {"igb_uio", false, true},
      {"pci-stub", false, true},
      {"", false, true},
      {"nvme", false, false},
  }));
  Add({.address = kPeer, .driver = driver});
  CHECK(Get(kPeer).DrivenThroughVfio() == vfio);
  CHECK(Get(kPeer).DrivenFromUserSpace() == user);
  Set(kPeer, "uio/uio0/name", "");
  CHECK(Get(kPeer).DrivenFromUserSpace());
}

TEST_CASE_METHOD(Tree, "only a peer whose DMA is translated is isolated") {
  using enum IommuMode;
  const auto [type, driver, mode, why] =
      GENERATE(table<const char*, const char*, IommuMode, std::string>({
          {"DMA", "acme", kStrict, ""},
          {"DMA-FQ", "acme", kLazy, ""},
          {"identity", "vfio-pci", kPassThrough, ""},
          {"identity", "acme", kPassThrough, "its IOMMU group 7 is in pass-through mode"},
          {"blocked", "acme", kUnknown, "its IOMMU group 7 is in an unknown mode"},
          {"", "acme", kNone, "there is no IOMMU in front of it"},
          {"", "vfio-pci", kNone, "there is no IOMMU in front of it"},
      }));
  Add({.address = kPeer, .driver = driver, .iommu = type, .group = "7"});
  CHECK(Get(kPeer).iommu == mode);
  CHECK(topology().Translated(Get(kPeer)) == why.empty());
  CHECK(Why(kPeer, "") == why);
}

TEST_CASE_METHOD(Tree, "VFIO's no-IOMMU group is no IOMMU") {
  Add({.address = kPeer, .driver = "vfio-pci", .iommu = "unknown"});
  Set(kPeer, "iommu_group/name", "vfio-noiommu\n");
  CHECK(Get(kPeer).iommu == IommuMode::kNone);
  CHECK_THAT(Why(kPeer, ""), Says("no IOMMU"));
}

TEST_CASE_METHOD(Tree, "a peer may share its group with bridges and nothing else") {
  Add({.address = kRootPort, .group = "7", .class_code = 0x060400});
  Add({.address = kPeer, .parent = kRootPort, .group = "7"});
  CHECK(Why(kPeer, "").empty());
  Add({.address = "0000:04:00.1", .parent = kRootPort, .group = "7"});
  CHECK(Why(kPeer, "") == "it shares IOMMU group 7 with 0000:04:00.1");
  Remove("sys/kernel/iommu_groups/7/devices");
  CHECK(Why(kPeer, "") == "the members of IOMMU group 7 cannot be read");
}

TEST_CASE_METHOD(SwitchTree, "a peer is isolated if its own port and those above it redirect") {
  CHECK(Get(kGpuPort).redirect == Redirect::kUnsupported);
  CHECK(Why().empty());
  CHECK_THAT(Why(kGpu, kPeer), Says("switch port 0000:02:00.0 has no ACS redirection"));
  CHECK(Why(kPeer, "0000:09:00.0") == "sysfs does not show 0000:09:00.0");
}

TEST_CASE_METHOD(SwitchTree, "a port that does not redirect is named though the groups differ") {
  Set(kRootPort, "config", BridgeConfigSpace(Port::kRoot, Redirect::kOff));
  CHECK_THAT(Why(), Says("root port 0000:00:01.0 has ACS redirection off"));
  Set(kPeerPort, "config", BridgeConfigSpace(Port::kSwitchDownstream, Redirect::kOff));
  CHECK(Why() ==
        "switch port 0000:02:01.0 has ACS redirection off, so its requests may reach 0000:03:00.0 "
        "without passing the IOMMU");
  CHECK(Why(kPeer, "").empty());
}

TEST_CASE_METHOD(SwitchTree, "ports below the one where the paths part do not matter") {
  AddBridge("0000:00:02.0", "", Port::kRoot);
  Add({"0000:10:00.0", "0000:00:02.0"});
  CHECK(Why(kGpu, "0000:10:00.0").empty());
  CHECK_THAT(Why("0000:10:00.0", kGpu), Says("root port 0000:00:02.0 has no ACS redirection"));
}

TEST_CASE_METHOD(SwitchTree, "a peer on the root bus is isolated from all but its own device") {
  Add({"0000:00:04.0"});
  Add({"0000:00:04.1"});
  Add({"0000:00:05.0"});
  CHECK(Why("0000:00:04.0", kGpu).empty());
  CHECK(Why("0000:00:04.0", "0000:00:05.0").empty());
  CHECK(Why("0000:00:04.0", "0000:00:04.1") ==
        "it is in one multi-function device with 0000:00:04.1");
}

TEST_CASE_METHOD(SwitchTree, "functions at the end of one link are one device by any numbers") {
  Add({"0000:04:02.1", kPeerPort});
  CHECK(Why(kPeer, "0000:04:02.1") ==
        "it is in one multi-function device with 0000:04:02.1, below bridge 0000:02:01.0");
}

TEST_CASE_METHOD(SwitchTree, "a peer inside the target's switch has no port to redirect it") {
  Add({"0000:02:08.0", kSwitch});
  CHECK_THAT(Why("0000:02:08.0"), Says("inner bus with 0000:03:00.0, below bridge 0000:01:00.0"));
}

TEST_CASE_METHOD(SwitchTree, "a peer on a conventional bus is isolated only from what is off it") {
  AddBridge("0000:00:1e.0", "", Port::kConventional);
  AddBridge("0000:20:03.0", "0000:00:1e.0", Port::kConventional);
  Add({"0000:20:01.0", "0000:00:1e.0"});
  Add({"0000:20:02.0", "0000:00:1e.0"});
  Add({"0000:21:01.0", "0000:20:03.0"});
  for (const char* peer : {"0000:20:01.0", "0000:21:01.0"}) {
    CHECK(Why(peer, "0000:20:02.0") ==
          "it is on one conventional PCI bus with 0000:20:02.0, below bridge 0000:00:1e.0");
    CHECK(Why(peer, kGpu).empty());
  }
}

TEST_CASE_METHOD(SwitchTree, "a bridge that cannot be read counts against") {
  std::string config = BridgeConfigSpace(Port::kSwitchDownstream, Redirect::kOn);
  SECTION("as a user") { config.resize(64); }
  SECTION("with no extended space") { config.resize(256); }
  SECTION("with an empty file") { config.clear(); }
  SECTION("unplugged") { config.assign(4096, '\xff'); }
  SECTION("with a loop of capabilities") { config[0x41] = 0x40; }
  SECTION("with a capability in the header") { config[0x41] = 0x08; }
  SECTION("with a loop of extended capabilities") { config[0x103] = 0x10; }
  SECTION("with an extended capability too low") { config[0x103] = 0x05; }
  Set(kPeerPort, "config", config);
  CHECK_THAT(Why(), Says("the ACS setting of bridge 0000:02:01.0 cannot be read"));
}

TEST_CASE_METHOD(SwitchTree, "a port with egress control on is not trusted to redirect") {
  std::string config = BridgeConfigSpace(Port::kSwitchDownstream, Redirect::kOn);
  config[0x146] |= 0x20;
  Set(kPeerPort, "config", config);
  CHECK(Get(kPeerPort).redirect == Redirect::kOff);
}

TEST_CASE_METHOD(SwitchTree, "random config space never isolates a peer") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::string config(4096, '\0');
  for (int round = 0; round < 200; ++round) {
    for (char& byte : config) byte = static_cast<char>(random());
    Set(kPeerPort, "config", config);
    CHECK_FALSE(Why().empty());
  }
}

TEST_CASE_METHOD(SwitchTree, "the config space of what is no bridge is not read") {
  Set(kPeer, "config", BridgeConfigSpace(Port::kRoot, Redirect::kOn));
  CHECK(Get(kPeer).port == Port::kUnknown);
}

}  // namespace
}  // namespace barlease::pci
