// Another host's sys/, proc/ and dev/ in a temporary folder, linked up as the kernel links them.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/launch/private_broker.h"
#include "common/pci/topology.h"

namespace barlease::testing {

struct FakeFunction {
  std::string address;
  // The bridge above it, which must be there already. Empty for the root bus.
  std::string parent;
  std::string driver = "acme";
  // Its IOMMU group's type; empty for no group.
  std::string iommu = "DMA";
  // Empty for one of its own.
  std::string group;
  uint32_t class_code = 0x020000;
  uint16_t vendor = 0x1234;
  std::vector<pci::PciRange> bars;
};

// The `config` file of a bridge. Its PCIe capability is at 0x50 and its ACS at 0x140, each the
// second of its list.
std::string BridgeConfigSpace(pci::Port port, pci::Redirect redirect);

class FakeHost {
 public:
  // What AddSwitch makes, and the places below its two ports.
  static constexpr const char* kRootPort = "0000:00:01.0";
  static constexpr const char* kSwitch = "0000:01:00.0";
  static constexpr const char* kGpuPort = "0000:02:00.0";
  static constexpr const char* kPeerPort = "0000:02:01.0";
  static constexpr const char* kGpu = "0000:03:00.0";
  static constexpr const char* kPeer = "0000:04:00.0";

  std::string root() const { return folder_ / "host"; }
  pci::Topology topology() const { return pci::Topology(root() + "/sys"); }

  void Add(const FakeFunction& function);
  void AddBridge(const std::string& address, const std::string& parent, pci::Port port,
                 pci::Redirect redirect = pci::Redirect::kUnsupported);
  // Bound to `nvidia`, with BARs 0, 2 and 4.
  void AddGpu(const std::string& address, const std::string& parent,
              uint64_t bar1_bytes = uint64_t{128} << 30);
  // A root port that redirects, and a switch with a GPU below one port and nothing below the other.
  void AddSwitch(pci::Redirect peer_port = pci::Redirect::kOn);

  // `path` is relative to the root. Folders are made as needed.
  void Write(const std::string& path, const std::string& contents) const;
  void Remove(const std::string& path) const;
  // Writes one of a function's files.
  void Set(const std::string& address, const std::string& name, const std::string& contents) const;
  // Speeds are in GT/s.
  void SetLink(const std::string& address, double speed, int lanes, double max_speed,
               int max_lanes) const;
  // Cuts each config space to what users other than root can read.
  void HideConfigSpace() const;

 private:
  void Link(const std::string& path, const std::string& target) const;

  TemporaryFolder folder_;
  int groups_ = 100;
};

}  // namespace barlease::testing
