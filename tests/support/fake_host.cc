#include "tests/support/fake_host.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace barlease::testing {
namespace {

namespace fs = std::filesystem;
using pci::Port;
using pci::Redirect;

constexpr const char* kDevices = "sys/bus/pci/devices/";

std::string ResourceFile(const std::vector<pci::PciRange>& bars) {
  std::string text;
  for (int index = 0; index < 13; ++index) {
    const auto bar = std::ranges::find(bars, index, &pci::PciRange::index);
    text += bar == bars.end() ? "0x0000000000000000 0x0000000000000000 0x0000000000000000\n"
                              : absl::StrFormat("0x%016x 0x%016x 0x%016x\n", bar->address,
                                                bar->address + bar->size - 1,
                                                bar->prefetchable ? 0x14220c : 0x40200);
  }
  return text;
}

}  // namespace

std::string BridgeConfigSpace(Port port, Redirect redirect) {
  std::string config(port == Port::kConventional ? 256 : 4096, '\0');
  const auto put = [&](size_t offset, uint32_t word) {
    for (size_t i = 0; i < 4; ++i) config[offset + i] = static_cast<char>(word >> 8 * i);
  };
  put(0x04, 0x00100007);
  put(0x34, 0x40);
  put(0x40, port == Port::kConventional ? 0x0001 : 0x5001);
  if (port == Port::kConventional) return config;
  uint32_t type = port == Port::kRoot ? 4 : 6;
  if (port == Port::kSwitchUpstream) type = 5;
  put(0x50, type << 20 | 0x00020010);
  put(0x100, redirect == Redirect::kUnsupported ? 0x00020001 : 0x14020001);
  put(0x140, 0x0001000d);
  put(0x144, redirect == Redirect::kOn ? 0x001d007f : 0x0011007f);
  return config;
}

void FakeHost::Add(const FakeFunction& function) {
  const std::string& address = function.address;
  std::string folder = "sys/devices/pci0000:00";
  if (!function.parent.empty()) folder = fs::relative(topology().PathOf(function.parent), root());
  folder += "/" + address;
  Write(folder + "/vendor", absl::StrFormat("0x%04x\n", function.vendor));
  Link(kDevices + address, folder);
  Set(address, "device", "0x11e8\n");
  Set(address, "class", absl::StrFormat("0x%06x\n", function.class_code));
  Set(address, "resource", ResourceFile(function.bars));
  Set(address, "numa_node", "-1\n");
  Set(address, "uevent",
      absl::StrCat(function.driver.empty() ? "" : "DRIVER=" + function.driver + "\n",
                   "PCI_SLOT_NAME=", address, "\n"));
  if (!function.driver.empty()) {
    const std::string driver = "sys/bus/pci/drivers/" + function.driver;
    Write(driver + "/bind", "");
    Link(folder + "/driver", driver);
  }
  if (function.iommu.empty()) return;
  const std::string group =
      absl::StrCat("sys/kernel/iommu_groups/",
                   function.group.empty() ? absl::StrCat(groups_++) : function.group);
  Write("sys/class/iommu/dmar0/uevent", "");
  Write(group + "/type", function.iommu + "\n");
  Link(folder + "/iommu_group", group);
  Link(group + "/devices/" + address, folder);
}

void FakeHost::AddBridge(const std::string& address, const std::string& parent, Port port,
                         Redirect redirect) {
  Add({.address = address, .parent = parent, .driver = "pcieport", .class_code = 0x060400});
  Set(address, "config", BridgeConfigSpace(port, redirect));
}

void FakeHost::AddGpu(const std::string& address, const std::string& parent, uint64_t bar1_bytes) {
  Add({.address = address,
       .parent = parent,
       .driver = "nvidia",
       .class_code = 0x030200,
       .vendor = 0x10de,
       .bars = {{0, 0x6002000000, 16 << 20, true},
                {2, 0x4000000000, bar1_bytes, true},
                {4, 0x6000000000, 32 << 20, true}}});
  Write("sys/module/nvidia/version", "580.178.04\n");
}

void FakeHost::AddSwitch(Redirect peer_port) {
  AddBridge(kRootPort, "", Port::kRoot, Redirect::kOn);
  AddBridge(kSwitch, kRootPort, Port::kSwitchUpstream);
  AddBridge(kGpuPort, kSwitch, Port::kSwitchDownstream);
  AddBridge(kPeerPort, kSwitch, Port::kSwitchDownstream, peer_port);
  AddGpu(kGpu, kGpuPort);
}

void FakeHost::Write(const std::string& path, const std::string& contents) const {
  const fs::path file = fs::path(root()) / path;
  fs::create_directories(file.parent_path());
  std::ofstream(file) << contents;
}

void FakeHost::Remove(const std::string& path) const { fs::remove_all(fs::path(root()) / path); }

void FakeHost::Set(const std::string& address, const std::string& name,
                   const std::string& contents) const {
  Write(absl::StrCat(kDevices, address, "/", name), contents);
}

void FakeHost::SetLink(const std::string& address, double speed, int lanes, double max_speed,
                       int max_lanes) const {
  Set(address, "current_link_speed", absl::StrFormat("%.1f GT/s PCIe\n", speed));
  Set(address, "current_link_width", absl::StrCat(lanes, "\n"));
  Set(address, "max_link_speed", absl::StrFormat("%.1f GT/s PCIe\n", max_speed));
  Set(address, "max_link_width", absl::StrCat(max_lanes, "\n"));
}

void FakeHost::HideConfigSpace() const {
  for (const std::string& address : topology().Addresses()) {
    const std::string config = topology().PathOf(address) + "/config";
    if (fs::exists(config)) fs::resize_file(config, 64);
  }
}

void FakeHost::Link(const std::string& path, const std::string& target) const {
  const fs::path link = fs::path(root()) / path;
  fs::create_directories(link.parent_path());
  fs::create_symlink(fs::path(target).lexically_relative(fs::path(path).parent_path()), link);
}

}  // namespace barlease::testing
