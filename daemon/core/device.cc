#include "daemon/core/device.h"

#include <absl/strings/match.h>

#include "common/text/text.h"

namespace barlease::core {

bool DeviceIdentity::Matches(const std::string& selector) const {
  if (selector.empty()) return false;
  if (kind == DeviceKind::kPci) {
    const std::optional<BarName> bar = BarName::Parse(selector);
    return bar && bar->Full() == name;
  }
  return selector == name || absl::EqualsIgnoreCase(selector, uuid) ||
         text::ParsePciAddress(selector) == pci_address;
}

std::optional<BarName> BarName::Parse(const std::string& name) {
  constexpr std::string_view kPrefix = "pci:";
  const size_t slash = name.find('/');
  if (!name.starts_with(kPrefix) || slash + 2 != name.size() || name.back() < '0' ||
      name.back() > '5') {
    return std::nullopt;
  }
  const auto address = text::ParsePciAddress(name.substr(kPrefix.size(), slash - kPrefix.size()));
  return address ? std::optional(BarName{*address, name.back() - '0'}) : std::nullopt;
}

}  // namespace barlease::core
