// `barlease topology` and `barlease doctor`, as a user runs them.

#include <nlohmann/json.hpp>

#include "tests/support/fake_host.h"
#include "tests/support/harness.h"

namespace barlease::testing {
namespace {

using Json = nlohmann::json;

struct Clinic : FakeHost {
  Clinic() {
    AddSwitch();
    Add({kPeer, kPeerPort, "vfio-pci", "DMA-FQ", "7"});
    SetLink(kGpu, 2.5, 16, 32, 16);
    SetLink(kPeer, 8, 4, 8, 4);
    Set(kGpu, "numa_node", "0\n");
  }

  std::string Print(std::vector<std::string> words, int status = 0) const {
    words.insert(words.begin(), "barlease");
    words.insert(words.end(), {"--root", root()});
    const Output output = Run(words);
    INFO(output.text);
    CHECK(output.status == status);
    return output.text;
  }
  Json Ask(std::vector<std::string> words, int status = 0) const {
    words.emplace_back("--json");
    return Json::parse(Print(words, status));
  }
};

TEST_CASE_METHOD(Clinic, "topology draws the tree and each peer's routes") {
  CHECK(
      Print({"topology"}) ==
      R"(broker: not asked; IOMMU: on; shim: not loaded; NVIDIA driver: "580.178.04"; MPS: not seen

0000:00:01.0  root port, ACS redirection on
  0000:01:00.0  switch
    0000:02:00.0  switch port, ACS redirection unsupported
      0000:03:00.0  GPU, BAR1 of 128 GiB, use unknown, 10de:11e8, driver nvidia, NUMA node 0, 2.5 GT/s x16 of 32 GT/s x16
    0000:02:01.0  switch port, ACS redirection on
      0000:04:00.0  peer, 1234:11e8, driver vfio-pci, 8 GT/s x4

peer 0000:04:00.0: service vfio, IOMMU lazy, group 7
  to host: revocable
  to 0000:03:00.0: revocable
    through the root complex, redirected by ACS at 0000:02:01.0
    0000:04:00.0 > 0000:02:01.0 > 0000:01:00.0 > 0000:00:01.0 > 0000:00:01.0 > 0000:01:00.0 > 0000:02:00.0 > 0000:03:00.0
    narrowest link: 8 GT/s x4, at 0000:04:00.0
)");
}

TEST_CASE_METHOD(Clinic, "doctor's JSON is topology's with the findings") {
  Json json = Ask({"doctor", "--peer", "04:00.0"});
  CHECK(json["functions"][kPeerPort]["acs_redirect"] == "on");
  CHECK(json["functions"][kGpu]["link"]["max_speed_gts"] == 32);
  CHECK(json["devices"][0]["bar"]["physical_address"] == "0x4000000000");
  CHECK(json["devices"][0]["bar"]["used_bytes"].is_null());
  CHECK(json["peers"][0]["service"] == "vfio");
  Json& route = json["peers"][0]["routes"][0];
  CHECK(route["redirected_by"] == kPeerPort);
  CHECK(route["enforcement"] == "revocable");
  CHECK(route["narrowest_link"]["pci_address"] == kPeer);
  Json& last = json["findings"].back();
  CHECK(last["level"] == "note");
  CHECK(last["check"] == "acs");
  CHECK(last["subject"] == kPeer);
  CHECK(last["target"] == kGpu);
  json.erase("findings");
  CHECK(json == Ask({"topology"}));
}

TEST_CASE_METHOD(Clinic, "doctor fails for an error and for nothing less") {
  Set(kPeer, "numa_node", "1\n");
  CHECK_THAT(Print({"doctor"}), Says("errors: 0, warnings: 1,"));
  Add({"0000:00:04.0"});
  CHECK_THAT(Print({"doctor", "--peer", kPeer, "--peer", "00:04.0"}, 1),
             Says("error    0000:00:04.0: is driven by acme") && Says("remedy: install kmod-shim"));
  CHECK(Ask({"topology", "--peer", "00:04.0"})["peers"][0]["service"] == "shim");
}

TEST_CASE_METHOD(Clinic, "an address that is malformed or not on the host is refused") {
  CHECK_THAT(Print({"doctor", "--peer", "eth0"}, 2), Says("\"eth0\" is no PCI address"));
  CHECK(Ask({"topology", "--device", "3B:00.0"}, 1)["error"]["reason"] == "DEVICE_NOT_FOUND");
  CHECK(Ask({"doctor", "--device", "3B:00.0"}, 1)["missing"][0] == "0000:3b:00.0");
  CHECK(Run({"barlease", "doctor", "--root", root() + "/nowhere"}).status == 2);
}

TEST_CASE_METHOD(Clinic, "doctor takes peers from a broker and outlasts one that is stopped") {
  Add({"0000:00:04.0", "", "vfio-pci"});
  PrivateBroker broker({.config = OwnTenant("daq", "peers = ['0000:00:04.0']")});
  const std::vector<std::string> words = {"doctor", "--socket", broker.socket(), "--peer", kPeer};
  CHECK(Ask(words)["broker"] == "answers");
  CHECK(Ask(words)["peers"][0]["tenant"] == "daq");
  CHECK(Ask({"doctor", "--socket", broker.socket(), "--tenant", "other"})["broker"] == "refuses");

  broker.process().Signal(SIGSTOP);
  CHECK(Ask(words, 1)["broker"] == "silent");
  broker.process().Signal(SIGCONT);
  CHECK(broker.Stop() == 0);
  CHECK(Ask(words)["broker"] == "absent");
}

}  // namespace
}  // namespace barlease::testing
