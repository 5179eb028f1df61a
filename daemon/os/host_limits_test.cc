#include "daemon/os/host_limits.h"

#include <filesystem>
#include <fstream>

#include "common/launch/private_broker.h"
#include "tests/support/testing.h"

namespace barlease::os {
namespace {

struct FakeGroups {
  void Write(const std::string& path, const std::string& contents) const {
    std::filesystem::create_directories(std::filesystem::path(root / path).parent_path());
    std::ofstream(root / path) << contents;
  }

  TemporaryFolder root;
};

TEST_CASE_METHOD(FakeGroups, "the tightest memory limit above a process counts, less its cache") {
  Write("proc/self/cgroup", "0::/pods/broker\n");
  CHECK(GroupMemory(root / "").limit == UINT64_MAX);
  Write("sys/fs/cgroup/pods/broker/memory.max", "max\n");
  Write("sys/fs/cgroup/pods/broker/memory.high", "900\n");
  Write("sys/fs/cgroup/pods/broker/memory.current", "100\n");
  Write("sys/fs/cgroup/pods/memory.max", "1000\n");
  Write("sys/fs/cgroup/pods/memory.current", "800\n");
  Write("sys/fs/cgroup/pods/memory.stat",
        "file 500\nshmem 450\ninactive_file 30\nactive_file 20\n");
  CHECK(GroupMemory(root / "").limit == 900);
  CHECK(GroupMemory(root / "").available == 250);
}

TEST_CASE_METHOD(FakeGroups, "a container finds version 1's limits at the top of its mounts") {
  Write("proc/self/cgroup", "8:pids:/docker/1f\n4:memory:/docker/1f\n0::/\n");
  Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  CHECK(GroupMemory(root / "").limit == UINT64_MAX);
  Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n");
  Write("sys/fs/cgroup/memory/memory.usage_in_bytes", "300\n");
  Write("sys/fs/cgroup/memory/memory.stat", "active_file 1\ntotal_active_file 100\n");
  Write("sys/fs/cgroup/pids/pids.max", "64\n");
  CHECK(GroupMemory(root / "").available == 800);
  CHECK(GroupTasks(root / "").limit == 64);
}

}  // namespace
}  // namespace barlease::os
