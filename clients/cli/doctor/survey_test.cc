#include "clients/cli/doctor/survey.h"

#include "clients/cli/doctor/report.h"
#include "tests/support/fake_host.h"
#include "tests/support/testing.h"

namespace barlease::cli {
namespace {

using pci::Port;
using pci::Redirect;
using testing::Says;
using Names = std::vector<std::string>;

struct Surveyed : testing::FakeHost {
  Survey Take() {
    options.root = root();
    return TakeSurvey(options, broker);
  }
  Names Peers() {
    Names names;
    for (const Peer& peer : Take().peers) names.push_back(peer.address);
    return names;
  }
  Route FirstRoute() { return Take().peers.at(0).routes.at(0); }

  SurveyOptions options;
  BrokerReport broker;
};

TEST_CASE_METHOD(Surveyed, "peers are those named or else those bound for user space") {
  Add({.address = "0000:00:02.0", .driver = "vfio-pci"});
  Add({.address = "0000:00:03.0", .driver = "uio_pci_generic"});
  Add({.address = "0000:00:04.0", .driver = "pci-stub"});
  Add({.address = "0000:00:05.0", .driver = ""});
  Add({.address = "0000:00:06.0", .driver = "nvme"});
  CHECK(Peers() == Names{"0000:00:02.0", "0000:00:03.0"});
  options.devices = {"0000:00:03.0"};
  CHECK(Peers() == Names{"0000:00:02.0"});
  options.peers = {"0000:00:06.0", "0000:00:06.0"};
  CHECK(Peers() == Names{"0000:00:06.0"});
  broker.tenants = {{.name = "daq", .peers = {"0000:00:05.0", "0000:00:09.0"}}};
  CHECK(Peers() == Names{"0000:00:05.0", "0000:00:06.0"});
  CHECK(Take().peers[0].tenant.value().name == "daq");
  CHECK(Take().missing == Names{"0000:00:09.0"});
}

TEST_CASE_METHOD(Surveyed, "a GPU's BAR1 is its second memory BAR and its audio is no GPU") {
  const auto [second, third] = GENERATE(table<int, int>({{1, 3}, {2, 4}}));
  Add({.address = kGpu,
       .class_code = 0x030000,
       .vendor = 0x10de,
       .bars = {{0, 0x1000, 0x1000}, {second, 0x2000, 0x1000}, {third, 0x8000, 0x8000}}});
  Add({.address = "0000:03:00.1", .class_code = 0x040300, .vendor = 0x10de});
  const Survey survey = Take();
  REQUIRE(survey.devices.size() == 1);
  CHECK(survey.devices[0].bar.value().index == second);
  CHECK_FALSE(survey.devices[0].used_bytes);
}

TEST_CASE_METHOD(Surveyed, "another device's BAR is the broker's choice or else the largest") {
  Add({.address = "0000:00:04.0", .bars = {{0, 0x1000, 0x1000}, {2, 0x8000, 0x8000}}});
  options.devices = {"0000:00:04.0"};
  CHECK(Take().devices.at(0).bar.value().index == 2);
  broker.devices = {{.name = "host"},
                    {.name = "pci:0000:00:04.0/0",
                     .pci_address = "0000:00:04.0",
                     .aperture = Aperture{.used_bytes = 512}}};
  REQUIRE(Take().devices.size() == 1);
  CHECK_THAT(AsText(Take()), Says("device pci:0000:00:04.0/0, BAR 0 of 4 KiB, 512 B used"));
}

TEST_CASE_METHOD(Surveyed,
                 "a translated peer goes through the root complex whatever its port does") {
  AddSwitch(Redirect::kOff);
  Add({.address = kPeer, .parent = kPeerPort, .driver = "vfio-pci", .group = "7"});
  CHECK(FirstRoute().traffic == Traffic::kRootComplex);
  CHECK(FirstRoute().path.size() == 8);
}

TEST_CASE_METHOD(Surveyed, "the switch's own link is on the path only if the port redirects") {
  AddSwitch(Redirect::kOff);
  Add({.address = kPeer, .parent = kPeerPort, .driver = "uio_pci_generic", .iommu = ""});
  for (const char* end : {kRootPort, kSwitch}) SetLink(end, 5, 8, 16, 16);
  for (const char* end : {kPeerPort, kPeer}) SetLink(end, 16, 4, 16, 4);
  for (const char* end : {kGpuPort, kGpu}) SetLink(end, 16, 16, 16, 16);
  CHECK(FirstRoute().traffic == Traffic::kDirect);
  CHECK(FirstRoute().path == Names{kPeer, kPeerPort, kGpuPort, kGpu});
  CHECK(FirstRoute().narrowest == kPeer);

  Set(kPeerPort, "config", testing::BridgeConfigSpace(Port::kSwitchDownstream, Redirect::kOn));
  CHECK(FirstRoute().redirected_by == kPeerPort);
  CHECK(FirstRoute().path ==
        Names{kPeer, kPeerPort, kSwitch, kRootPort, kRootPort, kSwitch, kGpuPort, kGpu});
  CHECK(FirstRoute().narrowest == kSwitch);

  HideConfigSpace();
  CHECK(FirstRoute().traffic == Traffic::kUnknown);
  CHECK_THAT(AsText(Take()), Says("0000:02:01.0  bridge (its kind and ACS need root), 16 GT/s x4"));
}

TEST_CASE_METHOD(Surveyed, "two with no bridge in common meet in the root complex") {
  AddSwitch();
  Add({"0000:00:04.0", "", "vfio-pci"});
  CHECK(FirstRoute().traffic == Traffic::kRootComplex);
  CHECK(FirstRoute().path == Names{"0000:00:04.0", kRootPort, kSwitch, kGpuPort, kGpu});
  CHECK(FirstRoute().narrowest.empty());
}

TEST_CASE_METHOD(Surveyed, "garbage and missing files leave things unknown") {
  AddSwitch();
  Add({kPeer, kPeerPort, "vfio-pci"});
  SetLink(kPeer, 8, 4, 8, 4);
  const std::string garbage = GENERATE("", "Unknown", "nan GT/s", "-1", "\xff\xfe\n1");
  Set(kPeer, "current_link_speed", garbage);
  Set(kPeer, "numa_node", garbage);
  Set(kGpu, "resource", garbage);
  Remove("sys/bus/pci/devices/0000:02:01.0");
  const Survey survey = Take();
  CHECK_FALSE(survey.nodes.at(kPeer).link);
  CHECK_FALSE(survey.nodes.at(kPeer).numa_node);
  CHECK_FALSE(survey.devices.at(0).bar);
  CHECK_THAT(AsText(survey), Says("to 0000:03:00.0: unknown (the ACS setting of bridge"));
  CHECK_THAT(AsText(Examine(survey)), Says("errors: 1,"));
}

}  // namespace
}  // namespace barlease::cli
