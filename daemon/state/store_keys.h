// What each descriptor is called in the store. These names are part of the stored state.

#pragma once

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <string>

#include "daemon/core/types.h"

namespace barlease::state {

inline std::string BufferKey(core::BufferId id) { return absl::StrCat("b", core::Raw(id)); }
inline std::string AnchorKey(core::HandleId id) { return absl::StrCat("a", core::Raw(id)); }
inline std::string ContainerKey(core::HandleId id) { return absl::StrCat("v", core::Raw(id)); }
inline std::string WatchKey(size_t set) { return absl::StrCat("w", set); }
// Its note says how long the host had slept when the last broker looked.
inline std::string SleepKey() { return "z"; }
// The address has dots for colons.
inline std::string GpuKey(const std::string& pci_address) {
  return "g" + absl::StrReplaceAll(pci_address, {{":", "."}});
}

}  // namespace barlease::state
