// What a bridge's config space says of it. The layouts are those of <linux/pci_regs.h>.

#pragma once

#include <string>

#include "common/pci/topology.h"

namespace barlease::pci {

struct BridgeConfig {
  Port port = Port::kUnknown;
  Redirect redirect = Redirect::kUnknown;
};

// `path` is the bridge's `config` file. What is cut off or malformed there stays unknown.
BridgeConfig ReadBridgeConfig(const std::string& path);

}  // namespace barlease::pci
