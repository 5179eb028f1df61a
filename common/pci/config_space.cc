#include "common/pci/config_space.h"

#include <endian.h>
#include <fcntl.h>
#include <linux/pci_regs.h>
#include <unistd.h>

#include "common/posix/unique_fd.h"

namespace barlease::pci {
namespace {

// Each word costs a bus cycle, or an exit from a virtual machine, so only those needed are read.
// Absent beyond what this user may read, and where the bridge does not answer.
std::optional<uint32_t> ReadWord(int config, uint32_t offset) {
  uint32_t word = 0;
  if (pread(config, &word, sizeof word, offset) != sizeof word || word == UINT32_MAX) {
    return std::nullopt;
  }
  return le32toh(word);
}

Port PortOfType(uint32_t type) {
  switch (type) {
    case PCI_EXP_TYPE_ROOT_PORT:
      return Port::kRoot;
    case PCI_EXP_TYPE_UPSTREAM:
      return Port::kSwitchUpstream;
    case PCI_EXP_TYPE_DOWNSTREAM:
      return Port::kSwitchDownstream;
    case PCI_EXP_TYPE_PCI_BRIDGE:
    case PCI_EXP_TYPE_PCIE_BRIDGE:
      return Port::kConventional;
    default:
      return Port::kUnknown;
  }
}

Port ReadPort(int config) {
  const std::optional<uint32_t> command_and_status = ReadWord(config, PCI_COMMAND);
  const std::optional<uint32_t> first = ReadWord(config, PCI_CAPABILITY_LIST);
  if (!command_and_status || !first) return Port::kUnknown;
  if ((*command_and_status >> 16 & PCI_STATUS_CAP_LIST) == 0) return Port::kConventional;
  uint32_t offset = *first & 0xfc;
  // A list with more entries than the space has words is a loop.
  for (int left = PCI_CFG_SPACE_SIZE / 4; left > 0; --left) {
    if (offset == 0) return Port::kConventional;
    const std::optional<uint32_t> header = ReadWord(config, offset);
    if (offset < PCI_STD_HEADER_SIZEOF || !header) break;
    if ((*header & 0xff) == PCI_CAP_ID_EXP) {
      return PortOfType((*header >> 16 & PCI_EXP_FLAGS_TYPE) >> 4);
    }
    offset = *header >> 8 & 0xfc;
  }
  return Port::kUnknown;
}

Redirect RedirectOf(std::optional<uint32_t> capability_and_control) {
  if (!capability_and_control) return Redirect::kUnknown;
  if ((*capability_and_control & PCI_ACS_RR) == 0) return Redirect::kUnsupported;
  // Under egress control, only the requests that its vector picks are redirected.
  const uint32_t control = *capability_and_control >> 16 & (PCI_ACS_RR | PCI_ACS_EC);
  return control == PCI_ACS_RR ? Redirect::kOn : Redirect::kOff;
}

Redirect ReadRedirect(int config) {
  uint32_t offset = PCI_CFG_SPACE_SIZE;
  for (int left = PCI_CFG_SPACE_EXP_SIZE / 4; left > 0; --left) {
    if (offset == 0) return Redirect::kUnsupported;
    const std::optional<uint32_t> header = ReadWord(config, offset);
    if (offset < PCI_CFG_SPACE_SIZE || !header) break;
    if (PCI_EXT_CAP_ID(*header) == PCI_EXT_CAP_ID_ACS) {
      return RedirectOf(ReadWord(config, offset + PCI_ACS_CAP));
    }
    offset = PCI_EXT_CAP_NEXT(*header);
  }
  return Redirect::kUnknown;
}

}  // namespace

BridgeConfig ReadBridgeConfig(const std::string& path) {
  const UniqueFd config(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const Port port = config ? ReadPort(config.get()) : Port::kUnknown;
  if (port == Port::kUnknown) return {};
  if (port == Port::kConventional) return {port, Redirect::kUnsupported};
  return {port, ReadRedirect(config.get())};
}

}  // namespace barlease::pci
