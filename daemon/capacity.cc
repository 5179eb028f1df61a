#include "daemon/capacity.h"

#include <absl/strings/str_cat.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <filesystem>

#include "common/text/text.h"
#include "daemon/core/errors.h"
#include "daemon/os/host_limits.h"

namespace barlease {
namespace {

using core::Capacity;

constexpr uint64_t kKiB = 1024;

// What the broker needs before any tenant comes: for gRPC, the metrics and its own workers.
constexpr uint64_t kOwnThreads = 48;
constexpr uint64_t kOwnFiles = 64;
constexpr uint64_t kOwnHeapBytes = 16384 * kKiB;
// The clients that are kept ready, and the epoll sets that watch windows.
constexpr uint64_t kFilesPerGpu = 112;
// A thread's stack under a limit on address space. The broker has no deep recursion.
constexpr uint64_t kSmallStack = 256 * kKiB;

// Upper bounds on the heap that each thing takes.
constexpr uint64_t kBytesPerRecord = 4 * kKiB;
constexpr uint64_t kBytesPerDescriptor = 32 * kKiB;
constexpr uint64_t kBytesPerCall = 64 * kKiB;
// In each of the two state files, and what those need when they are empty.
constexpr uint64_t kFileBytesPerRecord = 1280;
constexpr uint64_t kEmptyFileBytes = 512 * kKiB;

uint64_t Less(uint64_t amount, uint64_t taken) { return amount - std::min(amount, taken); }

Capacity Tightest(std::initializer_list<Capacity> candidates) {
  return std::min(candidates, [](const auto& a, const auto& b) { return a.count < b.count; });
}

Capacity Divided(Capacity capacity, uint64_t each) {
  capacity.count /= each;
  return capacity;
}

}  // namespace

HostCapacity::HostCapacity(const std::string& socket)
    : folder_(std::filesystem::path(socket).replace_filename(".")),
      mapped_at_start_(os::OwnStatus("VmSize:")) {
  os::RaiseDescriptorLimit();
  if (os::SoftLimit(RLIMIT_AS) == RLIM_INFINITY) return;
  // By default each thread takes 8 MiB for its stack, and may take 64 MiB for a heap of its own.
  mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): no thread has started.
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, kSmallStack);
  pthread_setattr_default_np(&small);
  pthread_attr_destroy(&small);
}

Capacity HostCapacity::Memory() const {
  const auto ram = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const uint64_t group = os::GroupMemory().limit;
  const uint64_t space = os::SoftLimit(RLIMIT_AS);
  return Tightest({{ram / 2, absl::StrCat("the host's ", text::FormatSize(ram), " of memory")},
                   {os::BrokerGrowthUnder(group),
                    absl::StrCat("the memory limit of ", text::FormatSize(group),
                                 " on the broker's control group (MemoryMax, or the pod's limit)")},
                   {Less(space, mapped_at_start_ + kOwnHeapBytes + kOwnThreads * kSmallStack),
                    absl::StrCat("the broker's limit of ", text::FormatSize(space),
                                 " of address space (`ulimit -v`, LimitAS)")}});
}

Capacity HostCapacity::Threads() const {
  // The limit on a user's processes does not hold for root.
  const uint64_t of_user = geteuid() == 0 ? UINT64_MAX : os::SoftLimit(RLIMIT_NPROC);
  const uint64_t of_group = os::GroupTasks().limit;
  // An idle thread touches little of its stack, which matters unless address space is what counts.
  const uint64_t each = os::SoftLimit(RLIMIT_AS) == RLIM_INFINITY ? 32 * kKiB : kSmallStack;
  return Tightest({{Less(of_user, kOwnThreads),
                    absl::StrCat("the limit of ", of_user,
                                 " threads on the broker's user (`ulimit -u`, LimitNPROC)")},
                   {Less(of_group, kOwnThreads),
                    absl::StrCat("the limit of ", of_group,
                                 " threads on the broker's control group (TasksMax, pids.max)")},
                   Divided(Memory(), 4 * each)});
}

absl::Status HostCapacity::CheckMinimum() const {
  if (const uint64_t files = os::SoftLimit(RLIMIT_NOFILE); files < kOwnFiles) {
    return core::Error(Reason::kLimitExceeded,
                       "the broker needs at least %d open files, and its limit is %d (`ulimit -n`, "
                       "LimitNOFILE); raise that limit",
                       kOwnFiles, files);
  }
  const Capacity threads = Threads();
  if (threads.count >= 8) return absl::OkStatus();
  return core::Error(Reason::kLimitExceeded,
                     "the broker's own threads and memory do not fit in %s; raise that limit",
                     threads.cause);
}

size_t HostCapacity::WorkerThreads() const {
  return std::clamp<uint64_t>(Threads().count / 6, 1, 4096);
}

void HostCapacity::Apply(core::Shares& shares, uint64_t keeper_capacity, uint64_t state_bytes,
                         size_t gpus) const {
  // A quarter of the memory goes to each of records, descriptors, threads and calls.
  const Capacity memory = Divided(Memory(), 4);
  const uint64_t most_files = os::SoftLimit(RLIMIT_NOFILE);
  const Capacity files{
      std::max(Less(most_files, kOwnFiles + gpus * kFilesPerGpu), most_files / 4),
      absl::StrCat("the broker's limit of ", most_files, " open files (`ulimit -n`, LimitNOFILE)")};
  struct statvfs disk{};
  const uint64_t room = statvfs(folder_.c_str(), &disk) == 0 && disk.f_blocks != 0
                            ? disk.f_bavail * disk.f_frsize + state_bytes
                            : UINT64_MAX;
  const uint64_t largest_file = os::SoftLimit(RLIMIT_FSIZE);

  using enum core::Pool;
  shares.SetCapacity(kStoredDescriptors,
                     Tightest({Divided(files, 3),
                               {Less(keeper_capacity, gpus * kFilesPerGpu),
                                "the keeper's limit on open files (`ulimit -n`, LimitNOFILE)"}}));
  shares.SetCapacity(
      kRecords, Tightest({Divided(memory, kBytesPerRecord),
                          {Less(room / 2, kEmptyFileBytes) / kFileBytesPerRecord,
                           absl::StrCat("the ", text::FormatSize(room),
                                        " that the state file can have of the "
                                        "file system of ",
                                        folder_)},
                          {Less(largest_file, kEmptyFileBytes) / kFileBytesPerRecord,
                           absl::StrCat("the broker's limit of ", text::FormatSize(largest_file),
                                        " on file size (`ulimit -f`, LimitFSIZE)")}}));
  shares.SetCapacity(kDescriptors, Tightest({{files.count - files.count / 3, files.cause},
                                             Divided(memory, kBytesPerDescriptor)}));
  // The workers have the other half.
  shares.SetCapacity(kThreads, Divided(Threads(), 2));
  // The kernel allows a process 65,530 mappings by default, and threads need theirs.
  shares.SetCapacity(kStreamPages, Tightest({{16384, "the broker's limit of 16384 such pages"},
                                             Divided(memory, 16 * kKiB)}));
  shares.SetCapacity(kCalls, Divided(memory, kBytesPerCall));
}

}  // namespace barlease
