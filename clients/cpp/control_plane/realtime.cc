#include "barlease/realtime.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <tuple>
#include <vector>

#include "clients/cpp/control_plane/realtime_impl.h"
#include "common/posix/unix_socket.h"
#include "common/text/text.h"

namespace barlease {
namespace {

// The most that Linux can be built for. One cpu_set_t holds fewer.
constexpr int kMaxCpus = 8192;
using CpuMask = std::array<cpu_set_t, kMaxCpus / CPU_SETSIZE>;

// Empty if the file cannot be read.
std::string FirstLine(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

// Reads a file like "0-3,8". The set is empty if the file is missing or holds anything else.
std::set<int> ReadCpuList(const std::string& path) {
  std::set<int> cpus;
  const std::string list = FirstLine(path);
  for (const absl::string_view range : absl::StrSplit(list, ',')) {
    const size_t dash = range.find('-');
    int first = 0;
    int last = 0;
    if (!absl::SimpleAtoi(range.substr(0, dash), &first) ||
        !absl::SimpleAtoi(dash == range.npos ? range : range.substr(dash + 1), &last) ||
        last < first || last >= kMaxCpus) {
      return {};
    }
    for (int cpu = first; cpu <= last; ++cpu) cpus.insert(cpu);
  }
  return cpus;
}

// Writes the list as taskset takes it.
std::string FormatCpuList(const std::set<int>& cpus) {
  std::string list;
  for (const int cpu : cpus) {
    if (!cpus.contains(cpu - 1)) {
      absl::StrAppend(&list, list.empty() ? "" : ",", cpu);
    } else if (!cpus.contains(cpu + 1)) {
      absl::StrAppend(&list, "-", cpu);
    }
  }
  return list;
}

// One of `cpus` for each physical core, the best first.
std::vector<int> RankCores(const std::string& sysfs, const std::set<int>& cpus,
                           const std::set<int>& isolated) {
  std::vector<std::tuple<bool, bool, int, int>> ranked;
  for (const int cpu : cpus) {
    const std::set<int> siblings = ReadCpuList(
        absl::StrCat(sysfs, "/devices/system/cpu/cpu", cpu, "/topology/thread_siblings_list"));
    const int core = siblings.empty() ? cpu : *siblings.begin();
    // CPU 0 does the housekeeping that Linux cannot move.
    ranked.emplace_back(!isolated.contains(cpu), core == 0, core, cpu);
  }
  std::ranges::sort(ranked);
  std::set<int> taken;
  std::vector<int> best;
  for (const auto& [shared, housekeeping, core, cpu] : ranked) {
    if (taken.insert(core).second) best.push_back(cpu);
  }
  return best;
}

rlim_t SoftLimit(int resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

}  // namespace

std::set<int> internal::AllowedCpus() {
  CpuMask mask{};
  sched_getaffinity(0, sizeof mask, mask.data());
  std::set<int> cpus;
  for (int cpu = 0; cpu < kMaxCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.insert(cpu);
  }
  return cpus;
}

RealtimeResult internal::ChooseCpu(const std::string& sysfs, const std::set<int>& allowed,
                                   const DeviceInfo& device, size_t index) {
  const std::string folder = absl::StrCat(sysfs, "/bus/pci/devices/", device.pci_address);
  const std::set<int> local = ReadCpuList(folder + "/local_cpulist");
  const bool has_node = !local.empty() && FirstLine(folder + "/numa_node") != "-1";
  const auto near = [&](int cpu) { return !has_node || local.contains(cpu); };
  const std::string where =
      has_node
          ? absl::StrFormat("on the NUMA node of %s (CPUs %s)", device.name, FormatCpuList(local))
          : absl::StrFormat("on any NUMA node (sysfs shows none for %s)", device.name);

  std::set<int> usable = allowed;
  std::erase_if(usable, [&](int cpu) { return !near(cpu); });
  std::set<int> isolated = ReadCpuList(sysfs + "/devices/system/cpu/isolated");
  const std::vector<int> cores = RankCores(sysfs, usable, isolated);
  if (index >= cores.size()) {
    return {.message = absl::StrFormat(
                "cannot pin to core index %d: this thread may run on CPUs %s, which give %d "
                "physical cores %s; %sallow it more with taskset, CPUAffinity= or the cpuset",
                index, FormatCpuList(allowed), cores.size(), where,
                cores.empty() ? "" : "choose a lower index, or ")};
  }

  const int cpu = cores[index];
  std::string message = absl::StrFormat("pinned to %sCPU %d, %s",
                                        isolated.contains(cpu) ? "isolated " : "", cpu, where);
  if (!isolated.contains(cpu)) {
    // isolcpus= keeps its CPUs out of the set that a program starts with.
    std::erase_if(isolated, [&](int other) { return allowed.contains(other) || !near(other); });
    if (!isolated.empty()) {
      absl::StrAppend(&message, "; to use the isolated CPUs ", FormatCpuList(isolated),
                      ", allow them with taskset or CPUAffinity=");
    }
  }
  return {.granted = true, .message = message, .cpu = cpu};
}

RealtimeResult PinNear(const DeviceInfo& device, size_t index) {
  RealtimeResult choice = internal::ChooseCpu("/sys", internal::AllowedCpus(), device, index);
  if (!choice.granted) return choice;
  CpuMask mask{};
  CPU_SET_S(choice.cpu, sizeof mask, mask.data());
  if (sched_setaffinity(0, sizeof mask, mask.data()) == 0) return choice;
  const int error = errno;
  return {.message = absl::StrFormat(
              "cannot pin to CPU %d: %s; see that it is online and in this process's cpuset, and "
              "that no filter forbids sched_setaffinity",
              choice.cpu, ErrnoText(error))};
}

RealtimeResult LockMemory() {
  const int error = mlockall(MCL_CURRENT | MCL_FUTURE) == 0 ? 0 : errno;
  const rlim_t limit = SoftLimit(RLIMIT_MEMLOCK);
  const std::string size = text::FormatSize(limit);
  if (error != 0 && limit == RLIM_INFINITY) {
    return {.message =
                absl::StrFormat("cannot lock memory: %s, though RLIMIT_MEMLOCK is unlimited; see "
                                "that there is enough free, and that no filter forbids mlockall",
                                ErrnoText(error))};
  }
  if (error != 0) {
    return {.message = absl::StrFormat(
                "cannot lock memory: %s; RLIMIT_MEMLOCK is %s and must cover the whole address "
                "space, so run with `ulimit -l unlimited`, LimitMEMLOCK=infinity or CAP_IPC_LOCK",
                ErrnoText(error), size)};
  }
  std::string message = "memory is locked";
  if (limit != RLIM_INFINITY) {
    absl::StrAppend(&message, "; without CAP_IPC_LOCK, allocations fail once the process has ",
                    size, " (RLIMIT_MEMLOCK)");
  }
  return {.granted = true, .message = message};
}

RealtimeResult RequestFifo(int priority) {
  if (priority < 1 || priority > 99) {
    return {.message = absl::StrFormat("SCHED_FIFO has no priority %d; choose 1 to 99", priority)};
  }
  const sched_param parameters{.sched_priority = priority};
  const int error =
      pthread_setschedparam(pthread_self(), SCHED_FIFO | SCHED_RESET_ON_FORK, &parameters);
  if (error != 0) {
    const rlim_t limit = SoftLimit(RLIMIT_RTPRIO);
    const std::string remedy = limit < static_cast<rlim_t>(priority)
                                   ? absl::StrFormat(
                                         "RLIMIT_RTPRIO is %1$d, so run with `ulimit -r %2$d`, "
                                         "LimitRTPRIO=%2$d or CAP_SYS_NICE",
                                         limit, priority)
                                   : "RLIMIT_RTPRIO allows it";
    return {
        .message = absl::StrFormat(
            "SCHED_FIFO at priority %d was refused: %s; %s; a cgroup with no real-time budget "
            "(cpu.rt_runtime_us) or a sandbox refuses it regardless, which its admin can change",
            priority, ErrnoText(error), remedy)};
  }
  std::string message = absl::StrCat("running under SCHED_FIFO at priority ", priority);
  const std::string budget = FirstLine("/proc/sys/kernel/sched_rt_runtime_us");
  if (budget != "-1" && budget != FirstLine("/proc/sys/kernel/sched_rt_period_us")) {
    absl::StrAppend(&message, "; Linux may pause a thread that spins for longer than ",
                    "kernel.sched_rt_runtime_us, which is ", budget);
  }
  return {.granted = true, .message = message};
}

}  // namespace barlease
