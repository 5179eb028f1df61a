#include "daemon/core/device.h"

#include <absl/strings/match.h>

namespace barlease::core {

bool DeviceIdentity::Matches(const std::string& selector) const {
  if (selector.empty()) return false;
  // lspci leaves out a zero domain, and nvidia-smi prints it with eight digits.
  return selector == name || absl::EqualsIgnoreCase(selector, uuid) ||
         absl::EqualsIgnoreCase(selector, pci_address) ||
         absl::EqualsIgnoreCase("0000:" + selector, pci_address) ||
         (!pci_address.empty() && absl::EqualsIgnoreCase(selector, "0000" + pci_address));
}

}  // namespace barlease::core
