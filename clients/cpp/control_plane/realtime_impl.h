#pragma once

#include <set>
#include <string>

#include "barlease/realtime.h"

namespace barlease::internal {

// Those that the calling thread may run on.
std::set<int> AllowedCpus();

// PinNear's answer for a thread that may run on `allowed`, with nothing pinned.
RealtimeResult ChooseCpu(const std::string& sysfs, const std::set<int>& allowed,
                         const DeviceInfo& device, size_t index);

}  // namespace barlease::internal
