#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "clients/cpp/control_plane/realtime_impl.h"
#include "common/posix/unique_fd.h"
#include "tests/support/fake_host.h"
#include "tests/support/testing.h"

namespace barlease::testing {
namespace {

// Two nodes of four cores. CPUs n and n + 8 share a core, and the GPU is on the second node.
class TwoNodes {
 public:
  TwoNodes() {
    for (int cpu = 0; cpu < 16; ++cpu) {
      allowed.insert(cpu);
      host_.Write(
          "sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/topology/thread_siblings_list",
          std::to_string(cpu % 8) + "," + std::to_string(cpu % 8 + 8) + "\n");
    }
    Isolate("");
    SetGpu("local_cpulist", "4-7,12-15");
    SetGpu("numa_node", "1");
  }

  void Isolate(const std::string& cpus) const {
    host_.Write("sys/devices/system/cpu/isolated", cpus + "\n");
  }
  void SetGpu(const std::string& file, const std::string& line) const {
    host_.Write("sys/bus/pci/devices/0000:17:00.0/" + file, line + "\n");
  }
  RealtimeResult Choose(size_t index) const {
    return internal::ChooseCpu(host_.root() + "/sys", allowed, device, index);
  }
  // For index 0, 1 and so on, up to the first refusal.
  std::vector<int> Choices() const {
    std::vector<int> cpus;
    while (Choose(cpus.size()).granted) cpus.push_back(Choose(cpus.size()).cpu);
    return cpus;
  }

  std::set<int> allowed;
  DeviceInfo device{.name = "cuda:0", .pci_address = "0000:17:00.0"};

 private:
  FakeHost host_;
};

// What `body` returns in a forked child, so that this process keeps its CPUs, policy and limits.
std::string InChild(const std::function<std::string()>& body) {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const UniqueFd from_child(ends[0]);
  const UniqueFd to_parent(ends[1]);
  const pid_t child = fork();
  if (child == 0) {
    const std::string text = body();
    _exit(write(to_parent.get(), text.data(), text.size()) > 0 ? 0 : 1);
  }
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE(status == 0);
  std::string text(4096, '\0');
  text.resize(read(from_child.get(), text.data(), text.size()));
  return text;
}

// Leaves the process with none of `resource`, and no capability that would lift the limit.
void Renounce(int resource) {
  const rlimit none{};
  if (setrlimit(resource, &none) != 0 || (geteuid() == 0 && setuid(65534) != 0)) _exit(2);
}

// `in_effect` is what the kernel says.
std::string Verdict(const RealtimeResult& result, bool in_effect) {
  if (result.granted != in_effect) return "untrue: " + result.message;
  return (result.granted ? "granted: " : "refused: ") + result.message;
}

std::string TryFifo(int priority) {
  const RealtimeResult result = RequestFifo(priority);
  int inherited = -1;
  std::thread([&] { inherited = sched_getscheduler(0); }).join();
  if (inherited == SCHED_FIFO) return "a new thread inherited the policy";
  return Verdict(result, (sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) == SCHED_FIFO);
}

TEST_CASE("each loop gets a physical core of its own on the device's node") {
  const TwoNodes host;
  CHECK(host.Choices() == std::vector{4, 5, 6, 7});
  CHECK(host.Choose(0).message == "pinned to CPU 4, on the NUMA node of cuda:0 (CPUs 4-7,12-15)");
  CHECK_THAT(host.Choose(4).message, Says("give 4 physical cores") && Says("a lower index"));
}

TEST_CASE("isolated cores come first and that of CPU 0 last") {
  const TwoNodes host;
  host.Isolate("2,7,14-15");
  CHECK(host.Choices() == std::vector{14, 7, 4, 5});
  CHECK_THAT(host.Choose(0).message, Says("isolated CPU 14"));
  host.SetGpu("local_cpulist", "0-3,8-11");
  CHECK(host.Choices() == std::vector{2, 1, 3, 0});
}

TEST_CASE("a thread is never pinned outside the CPUs that it may run on") {
  TwoNodes host;
  host.Isolate("3,6-7");
  host.allowed = {0, 1, 5, 12, 13};
  CHECK(host.Choices() == std::vector{12, 5});
  CHECK_THAT(host.Choose(0).message, Says("to use the isolated CPUs 6-7, allow them"));
  host.allowed = {0, 1, 2};
  CHECK(host.Choices().empty());
  CHECK_THAT(host.Choose(0).message,
             Says("may run on CPUs 0-2") && Says("(CPUs 4-7,12-15); allow"));
}

TEST_CASE("a device with no node gets any core") {
  TwoNodes host;
  SECTION("host memory") { host.device = {.name = "host"}; }
  SECTION("one that sysfs does not show") { host.device.pci_address = "0000:18:00.0"; }
  SECTION("one that the firmware did not place") { host.SetGpu("numa_node", "-1"); }
  SECTION("one whose list is of no use") {
    host.SetGpu("local_cpulist", GENERATE("", "4-", "-4", "7-4", "4,x", "0-2147483647"));
  }
  CHECK(host.Choices() == std::vector{1, 2, 3, 4, 5, 6, 7, 0});
  CHECK_THAT(host.Choose(0).message, Says("sysfs shows none for " + host.device.name));
}

TEST_CASE("a CPU with no topology counts as a core") {
  TwoNodes host;
  host.SetGpu("local_cpulist", "2000-2001");
  host.allowed = {2000, 2001};
  CHECK(host.Choices() == std::vector{2000, 2001});
}

TEST_CASE("pinning leaves a thread one CPU and a refusal leaves it all") {
  const std::set<int> before = internal::AllowedCpus();
  const auto pin = [&](size_t index) {
    return InChild([&] {
      const RealtimeResult result = PinNear({.name = "host"}, index);
      const std::set<int> now = internal::AllowedCpus();
      return Verdict(result, result.granted ? now == std::set{result.cpu} : now != before);
    });
  };
  CHECK_THAT(pin(0), Says("granted: pinned to"));
  CHECK_THAT(pin(before.size()), Says("refused: cannot pin"));
}

TEST_CASE("SCHED_FIFO is in effect if granted and a refusal names the remedy") {
  CHECK_THAT(InChild([] { return TryFifo(1); }),
             Says("granted: running under SCHED_FIFO") || Says("refused: SCHED_FIFO at"));
  CHECK_THAT(InChild([] {
               Renounce(RLIMIT_RTPRIO);
               return TryFifo(7);
             }),
             Says("refused: ") && Says("RLIMIT_RTPRIO is 0, so run with `ulimit -r 7`"));
  for (const int priority : {0, 100}) {
    CHECK_THAT(InChild([&] { return TryFifo(priority); }), Says("refused: SCHED_FIFO has no"));
  }
}

TEST_CASE("memory is locked if granted and a refusal names the remedy") {
#ifdef BARLEASE_SANITIZED
  Skip("the sanitizer makes mlockall do nothing");
#endif
  const auto lock = [] {
    const RealtimeResult result = LockMemory();
    // A new page is resident with no touch only if later mappings are locked too.
    void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    unsigned char resident = 0;
    return Verdict(result, mincore(page, 1, &resident) == 0 && (resident & 1) != 0);
  };
  CHECK_THAT(InChild(lock), Says("granted: memory is locked") || Says("refused: cannot lock"));
  CHECK_THAT(InChild([&] {
               Renounce(RLIMIT_MEMLOCK);
               return lock();
             }),
             Says("refused: ") && Says("RLIMIT_MEMLOCK is 0 B") && Says("ulimit -l unlimited"));
}

}  // namespace
}  // namespace barlease::testing
