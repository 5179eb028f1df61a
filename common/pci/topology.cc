#include "common/pci/topology.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <linux/pci_regs.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "common/pci/config_space.h"
#include "common/posix/unique_fd.h"

namespace barlease::pci {
namespace {

namespace fs = std::filesystem;
using Cause = Bypass::Cause;

// The flags of a line of `resource`, from the kernel's include/linux/ioport.h.
constexpr uint64_t kResourceMemory = 0x200;
constexpr uint64_t kResourcePrefetchable = 0x2000;
constexpr uint64_t kResourceDisabledOrUnset = 0x30000000;
// The lines before it are BARs. Those after it are a bridge's windows, or SR-IOV's BARs.
constexpr int kRomIndex = 6;

// A sysfs attribute holds a page at most, and comes in one read.
std::string ReadPage(const std::string& path) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string text(4096, '\0');
  text.resize(file ? std::max<ssize_t>(read(file.get(), text.data(), text.size()), 0) : 0);
  return text;
}

uint32_t ReadHex(const std::string& path) {
  uint32_t value = 0;
  return absl::SimpleHexAtoi(ReadAttribute(path), &value) ? value : 0;
}

std::string LinkedName(const std::string& path) {
  std::error_code error;
  return fs::read_symlink(path, error).filename();
}

// The domain has five digits behind Intel's VMD.
bool IsAddress(std::string name) {
  std::ranges::replace_if(name, absl::ascii_isxdigit, '0');
  return name.ends_with("0000:00:00.0") && name.find_first_not_of('0') == name.size() - 8;
}

std::vector<PciRange> ReadRanges(const std::string& path, bool bridge) {
  const std::vector<std::string> lines = absl::StrSplit(ReadPage(path), '\n');
  std::vector<PciRange> ranges;
  for (int index = 0; index < std::ssize(lines); ++index) {
    const std::vector<std::string> words = absl::StrSplit(lines[index], ' ');
    uint64_t first = 0;
    uint64_t last = 0;
    uint64_t flags = 0;
    if (words.size() != 3 || !absl::SimpleHexAtoi(words[0], &first) ||
        !absl::SimpleHexAtoi(words[1], &last) || !absl::SimpleHexAtoi(words[2], &flags)) {
      continue;
    }
    const bool assigned = first != 0 && last > first && (flags & kResourceDisabledOrUnset) == 0;
    const bool wanted = index < kRomIndex || (bridge && index > kRomIndex);
    if (!assigned || !wanted || (flags & kResourceMemory) == 0) continue;
    ranges.push_back({index, first, last - first + 1, (flags & kResourcePrefetchable) != 0});
  }
  return ranges;
}

IommuMode ModeOfType(const std::string& type) {
  if (type == "DMA") return IommuMode::kStrict;
  if (type == "DMA-FQ") return IommuMode::kLazy;
  return type == "identity" ? IommuMode::kPassThrough : IommuMode::kUnknown;
}

std::string WhyUntranslated(const PciFunction& peer) {
  if (peer.iommu == IommuMode::kNone) return "there is no IOMMU in front of it";
  return absl::StrCat("its IOMMU group ", peer.iommu_group,
                      peer.iommu == IommuMode::kPassThrough ? " is in pass-through mode"
                                                            : " is in an unknown mode");
}

// The address less its function's number.
std::string SlotOf(const std::string& address) { return address.substr(0, address.rfind('.')); }

Bypass InOneDevice(const std::string& target) {
  return {Cause::kNoPortBetween, "", "it is in one multi-function device with " + target};
}

// For two whose paths part on the bus below `bridge`, with no port on the peer's side.
Bypass OnOneBus(const PciFunction& bridge, const std::string& target) {
  // A link has one device at its end, whatever numbers ARI and SR-IOV give to its functions.
  const char* how = "it is in one multi-function device with ";
  if (bridge.port == Port::kConventional) how = "it is on one conventional PCI bus with ";
  if (bridge.port == Port::kSwitchUpstream) how = "it shares a switch's inner bus with ";
  return {Cause::kNoPortBetween, bridge.address,
          absl::StrCat(how, target, ", below bridge ", bridge.address)};
}

Bypass Unreadable(const std::string& bridge) {
  return {Cause::kUnreadable, bridge,
          absl::StrCat("the ACS setting of bridge ", bridge, " cannot be read (that takes root)")};
}

std::optional<Bypass> CheckPort(const PciFunction& bridge, const std::string& target) {
  if (bridge.port == Port::kSwitchUpstream || bridge.port == Port::kConventional ||
      bridge.redirect == Redirect::kOn) {
    return std::nullopt;
  }
  if (bridge.redirect == Redirect::kUnknown) return Unreadable(bridge.address);
  const bool off = bridge.redirect == Redirect::kOff;
  return Bypass{
      off ? Cause::kRedirectOff : Cause::kRedirectUnsupported, bridge.address,
      absl::StrCat(bridge.port == Port::kRoot ? "root port " : "switch port ", bridge.address,
                   off ? " has ACS redirection off" : " has no ACS redirection",
                   ", so its requests may reach ", target, " without passing the IOMMU")};
}

}  // namespace

std::string ReadAttribute(const std::string& path) {
  std::string line = ReadPage(path);
  line.resize(std::min(line.size(), line.find('\n')));
  absl::StripAsciiWhitespace(&line);
  return line;
}

std::vector<std::string> ListFolder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) return {};
  std::ranges::sort(names);
  return names;
}

size_t SharedBridges(const PciFunction& one, const PciFunction& other) {
  return std::ranges::mismatch(one.bridges, other.bridges).in1 - one.bridges.begin();
}

bool PciFunction::DrivenThroughVfio() const { return absl::StrContains(driver, "vfio"); }

bool PciFunction::DrivenFromUserSpace() const {
  return DrivenThroughVfio() || uio || HasGenericUioDriver() || LacksDriver();
}

std::string Topology::PathOf(const std::string& address) const {
  return absl::StrCat(sysfs_, "/bus/pci/devices/", address);
}

// The `driver` link goes before the driver has been told to stop, and this line only afterwards.
std::optional<std::string> Topology::ActiveDriver(const std::string& address) const {
  const std::vector<std::string> lines =
      absl::StrSplit(ReadPage(PathOf(address) + "/uevent"), '\n', absl::SkipEmpty());
  if (lines.empty()) return std::nullopt;
  for (const std::string& line : lines) {
    if (line.starts_with("DRIVER=")) return line.substr(line.find('=') + 1);
  }
  return "";
}

std::optional<PciFunction> Topology::Find(const std::string& address) const {
  if (!IsAddress(address)) return std::nullopt;
  std::error_code error;
  const fs::path folder = fs::canonical(PathOf(address), error);
  // A copy of sysfs that followed its links has lost the tree, and would seem to have no bridges.
  if (error || !fs::is_directory(folder, error) || folder.parent_path().filename() == "devices") {
    return std::nullopt;
  }

  PciFunction function{.address = address};
  function.vendor = static_cast<uint16_t>(ReadHex(folder / "vendor"));
  function.device = static_cast<uint16_t>(ReadHex(folder / "device"));
  function.class_code = ReadHex(folder / "class");
  function.driver = LinkedName(folder / "driver");
  function.uio = fs::is_directory(folder / "uio", error);
  function.ranges = ReadRanges(folder / "resource", function.IsBridge());
  int& bits = function.dma_mask_bits;
  if (!absl::SimpleAtoi(ReadAttribute(folder / "dma_mask_bits"), &bits) || bits < 1 || bits > 64) {
    bits = 32;
  }
  if (std::string group = LinkedName(folder / "iommu_group");
      !group.empty() && ReadAttribute(folder / "iommu_group/name") != "vfio-noiommu") {
    function.iommu_group = std::move(group);
    function.iommu = ModeOfType(ReadAttribute(folder / "iommu_group/type"));
  }
  for (fs::path up = folder.parent_path(); IsAddress(up.filename()); up = up.parent_path()) {
    function.bridges.insert(function.bridges.begin(), up.filename());
  }
  if (function.IsBridge()) {
    const BridgeConfig config = ReadBridgeConfig(folder / "config");
    function.port = config.port;
    function.redirect = config.redirect;
  }
  return function;
}

std::vector<std::string> Topology::Addresses() const {
  std::vector<std::string> names = ListFolder(PathOf(""));
  std::erase_if(names, [](const std::string& name) { return !IsAddress(name); });
  return names;
}

std::vector<std::string> Topology::GroupMates(const PciFunction& function) const {
  if (function.iommu_group.empty()) return {};
  std::vector<std::string> mates = ListFolder(PathOf(function.address) + "/iommu_group/devices");
  std::erase_if(mates, [&](const std::string& mate) {
    return mate == function.address ||
           PciFunction{.class_code = ReadHex(PathOf(mate) + "/class")}.IsBridge();
  });
  return mates;
}

bool Topology::Translated(const PciFunction& function) const {
  return function.iommu == IommuMode::kStrict || function.iommu == IommuMode::kLazy ||
         (function.DrivenThroughVfio() && function.iommu != IommuMode::kNone);
}

std::string Topology::OwnerOf(uint64_t address) const {
  for (const std::string& name : Addresses()) {
    const PciFunction function = Find(name).value_or(PciFunction());
    for (const PciRange& range : function.ranges) {
      if (range.index < PCI_STD_NUM_BARS && address - range.address < range.size) return name;
    }
  }
  return "";
}

std::string Topology::WhyNotIsolated(const PciFunction& peer, const std::string& target) const {
  return FindBypass(peer, target).value_or(Bypass()).clause;
}

std::optional<Bypass> Topology::FindBypass(const PciFunction& peer,
                                           const std::string& target) const {
  if (!Translated(peer)) return Bypass{Cause::kUntranslated, "", WhyUntranslated(peer)};
  if (const std::vector<std::string> mates = GroupMates(peer); !mates.empty()) {
    return Bypass{Cause::kSharedGroup, "",
                  absl::StrCat("it shares IOMMU group ", peer.iommu_group, " with ",
                               absl::StrJoin(mates, ", "))};
  }
  // A group lists the peer itself at least.
  if (ListFolder(PathOf(peer.address) + "/iommu_group/devices").empty()) {
    return Bypass{Cause::kUnreadable, "",
                  absl::StrCat("the members of IOMMU group ", peer.iommu_group, " cannot be read")};
  }
  if (target.empty()) return std::nullopt;
  const std::optional<PciFunction> memory = Find(target);
  if (!memory) return Bypass{Cause::kUnreadable, "", "sysfs does not show " + target};
  return FindShortcut(peer, *memory);
}

// Groups do not settle this: the kernel gives each device below a switch with no ACS its own.
std::optional<Bypass> Topology::FindShortcut(const PciFunction& peer,
                                             const PciFunction& target) const {
  if (SlotOf(peer.address) == SlotOf(target.address)) return InOneDevice(target.address);

  // From where the peer's path leaves the target's, up to the root. Lower ports do not matter, as
  // a request for the target can only go up from them.
  const size_t shared = SharedBridges(peer, target);
  bool passed_port = false;
  for (size_t depth = std::min(shared + 1, peer.bridges.size()); depth-- > 0;) {
    const std::optional<PciFunction> bridge = Find(peer.bridges[depth]);
    if (!bridge || bridge->port == Port::kUnknown) return Unreadable(peer.bridges[depth]);
    if (depth < shared && (!passed_port || bridge->port == Port::kConventional)) {
      return OnOneBus(*bridge, target.address);
    }
    if (std::optional<Bypass> bypass = CheckPort(*bridge, target.address)) return bypass;
    passed_port |= bridge->port == Port::kRoot || bridge->port == Port::kSwitchDownstream;
  }
  return std::nullopt;
}

}  // namespace barlease::pci
