// The limits that the host sets on this process: its own, and those of its control groups.

#pragma once

#include <sys/resource.h>

#include <cstdint>
#include <string>

namespace barlease::os {

// Raises the limit on open files to the hard limit.
void RaiseDescriptorLimit();

// Returns UINT64_MAX if there is no limit.
uint64_t SoftLimit(decltype(RLIMIT_AS) resource);

// A figure of /proc/self/status, in bytes where it has a unit. `label` is like "VmSize:".
uint64_t OwnStatus(const std::string& label);

// The tightest limit among this process's control group and the groups above it.
struct GroupLimit {
  uint64_t limit = UINT64_MAX;
  // What is left, counting the page cache that the kernel can drop as free.
  uint64_t available = UINT64_MAX;
};
// `root` is where proc/ and sys/ are.
GroupLimit GroupMemory(const std::string& root = "");
GroupLimit GroupTasks(const std::string& root = "");

// Under a memory limit, the part that `host` buffers leave free for the broker's own heap.
constexpr uint64_t BrokerGrowthUnder(uint64_t memory_limit) { return memory_limit / 8; }

}  // namespace barlease::os
