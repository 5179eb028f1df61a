#include "daemon/os/host_limits.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "common/text/text.h"
#include "daemon/os/files.h"

namespace barlease::os {
namespace {

// Version 1 of control groups writes "no limit" as a huge number.
constexpr uint64_t kNoGroupLimit = uint64_t{1} << 62;

std::optional<uint64_t> NumberIn(const std::string& text) {
  uint64_t number = 0;
  return absl::SimpleAtoi(text, &number) && number < kNoGroupLimit ? std::optional(number)
                                                                   : std::nullopt;
}

std::optional<uint64_t> NumberInFile(const std::string& path) {
  return NumberIn(ReadFile(path).value_or(""));
}

// The folders of this process's groups for `controller`, and of all groups above them. A container
// may have only the lower ones mounted, and then finds its own at the top.
std::vector<std::string> GroupFolders(const std::string& root, const std::string& controller) {
  std::vector<std::string> folders;
  const std::string groups = ReadFile(root + "/proc/self/cgroup").value_or("");
  for (const absl::string_view line : absl::StrSplit(groups, '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3 || (!fields[1].empty() && fields[1] != controller)) continue;
    const std::string mount = root + "/sys/fs/cgroup/" + fields[1];
    for (std::filesystem::path group = fields[2];; group = group.parent_path()) {
      folders.push_back(mount + group.string() + "/");
      if (!group.has_relative_path()) break;
    }
  }
  return folders;
}

void Tighten(GroupLimit& tightest, uint64_t limit, uint64_t used) {
  tightest.limit = std::min(tightest.limit, limit);
  tightest.available = std::min(tightest.available, limit - std::min(limit, used));
}

// Each version of control groups has names of its own.
uint64_t MemoryInUse(const std::string& folder) {
  const std::optional<uint64_t> current = NumberInFile(folder + "memory.current");
  uint64_t used = current.value_or(NumberInFile(folder + "memory.usage_in_bytes").value_or(0));
  const std::string stat = ReadFile(folder + "memory.stat").value_or("");
  for (const char* cache : {"active_file ", "inactive_file "}) {
    const std::string label = (current ? "" : "total_") + std::string(cache);
    used -= std::min(used, NumberIn(FieldOf(stat, label)).value_or(0));
  }
  return used;
}

}  // namespace

void RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

uint64_t SoftLimit(decltype(RLIMIT_AS) resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

uint64_t OwnStatus(const std::string& label) {
  return text::ParseSize(FieldOf(ReadFile("/proc/self/status").value_or(""), label)).value_or(0);
}

GroupLimit GroupMemory(const std::string& root) {
  GroupLimit tightest;
  for (const std::string& folder : GroupFolders(root, "memory")) {
    // Past memory.high the kernel does not kill the group, but brings it to a crawl.
    for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      if (const auto limit = NumberInFile(folder + file))
        Tighten(tightest, *limit, MemoryInUse(folder));
    }
  }
  return tightest;
}

GroupLimit GroupTasks(const std::string& root) {
  GroupLimit tightest;
  for (const std::string& folder : GroupFolders(root, "pids")) {
    if (const auto limit = NumberInFile(folder + "pids.max"))
      Tighten(tightest, *limit, NumberInFile(folder + "pids.current").value_or(0));
  }
  return tightest;
}

}  // namespace barlease::os
