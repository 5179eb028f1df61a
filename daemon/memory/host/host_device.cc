#include "daemon/memory/host/host_device.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/posix/mapping.h"
#include "common/text/text.h"
#include "daemon/os/files.h"
#include "daemon/os/host_limits.h"
#include "daemon/os/system_error.h"
#include "daemon/state/store_keys.h"

namespace barlease::memory {
namespace {

using core::Error;
using Entry = state::DescriptorStore::Entry;

struct flock LockOn(core::HandleId id, int16_t type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(id), .l_len = 1};
}

uint64_t PageSize() { return static_cast<uint64_t>(sysconf(_SC_PAGESIZE)); }

uint64_t TotalRam() { return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * PageSize(); }

absl::StatusOr<uint64_t> AvailableRam() {
  ASSIGN_OR_RETURN(const std::string info, os::ReadFile("/proc/meminfo"));
  return text::ParseSize(os::FieldOf(info, "MemAvailable:")).value_or(TotalRam());
}

// Past the first two limits the kernel would kill the broker before it failed the allocation.
absl::Status CheckHostHasRoom(uint64_t footprint, uint64_t promised) {
  ASSIGN_OR_RETURN(uint64_t available, AvailableRam());
  available -= std::min(available, promised);
  if (footprint > available) {
    return Error(Reason::kDeviceFull,
                 "the buffer takes %s, and the host has %s available; ask for less, or free memory",
                 text::FormatSize(footprint), text::FormatSize(available));
  }
  const os::GroupLimit group = os::GroupMemory();
  const uint64_t spare =
      group.available - std::min(group.available, os::BrokerGrowthUnder(group.limit) + promised);
  if (footprint > spare) {
    return Error(Reason::kDeviceFull,
                 "the buffer takes %s, and the broker's control group can spare %s of its memory "
                 "limit of %s (MemoryMax, or the pod's limit); ask for less, delete a buffer, or "
                 "have that limit raised",
                 text::FormatSize(footprint), text::FormatSize(spare),
                 text::FormatSize(group.limit));
  }
  if (const uint64_t largest = os::SoftLimit(RLIMIT_FSIZE); footprint > largest) {
    return Error(Reason::kLimitExceeded,
                 "the buffer takes %s, and the broker's limit on file size (`ulimit -f`, "
                 "LimitFSIZE) is %s; ask for less, or have that limit raised",
                 text::FormatSize(footprint), text::FormatSize(largest));
  }
  return absl::OkStatus();
}

class HostMemory final : public core::Memory {
 public:
  HostMemory(Entry memfd, os::Workers& janitor) : memfd_(std::move(memfd)), janitor_(janitor) {}
  ~HostMemory() override { janitor_.Dispose(std::move(memfd_)); }

  absl::StatusOr<core::Handout> OpenView(View /*view*/, core::Range pages, bool writable,
                                         core::HandleId id) override {
    UniqueFd fd(open(absl::StrCat("/proc/self/fd/", memfd_.fd()).c_str(),
                     (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC));
    struct flock lock = LockOn(id, F_RDLCK);
    if (!fd || (id != core::HandleId{} && fcntl(fd.get(), F_OFD_SETLK, &lock) != 0)) {
      return os::SystemError("open a window of host memory");
    }
    return core::Handout{
        .fd = std::move(fd), .covers = pages, .mmap_offset = pages.offset, .writable = writable};
  }

  bool WindowOpen(core::HandleId id) override {
    struct flock lock = LockOn(id, F_WRLCK);
    return fcntl(memfd_.fd(), F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
  }

  absl::StatusOr<core::Pinned> Pin(core::Range /*pages*/, core::HandleId /*id*/) override {
    return Error(Reason::kNoPhysicalAddress, "host pages can move; use a peer view");
  }
  // Whoever takes its frames pins them.
  absl::StatusOr<core::Exposed> Expose(core::Range pages, core::HandleId /*id*/) override {
    Mapping mapping(memfd_.fd(), pages.offset, pages.length, /*writable=*/true);
    if (!mapping) return os::SystemError("map host memory");
    return core::Exposed{std::move(mapping).Share()};
  }
  std::shared_ptr<core::Anchor> RestoreAnchor(core::HandleId /*id*/) override { return nullptr; }

 private:
  Entry memfd_;
  os::Workers& janitor_;
};

}  // namespace

core::DeviceIdentity HostDevice::Identify() const {
  return {.name = "host", .kind = DeviceKind::kHost, .description = "system memory"};
}

absl::StatusOr<core::DeviceTraits> HostDevice::Start(
    std::function<void(std::string)> /*on_fault*/) {
  // Half, as for /dev/shm.
  return core::DeviceTraits{.granule = PageSize(),
                            .memory_bytes = core::RoundUp(TotalRam() / 2, PageSize())};
}

absl::StatusOr<std::shared_ptr<core::Memory>> HostDevice::Allocate(core::BufferId id,
                                                                   uint64_t footprint) {
  janitor_.Flush();
  // What is under way counts too, as the kernel's figures do not show all of it yet.
  const core::Charge under_way = allocating_.Take(footprint);
  RETURN_IF_ERROR(CheckHostHasRoom(footprint, allocating_.used() - footprint));
  // The mode keeps other users from reopening a read-only window for writing, through /proc.
  UniqueFd fd(memfd_create("barlease", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!fd || fchmod(fd.get(), 0600) != 0 ||
      TEMP_FAILURE_RETRY(fallocate(fd.get(), 0, 0, static_cast<off_t>(footprint))) != 0 ||
      fcntl(fd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    if (errno != ENOMEM && errno != ENOSPC) return os::SystemError("allocate host memory");
    return Error(Reason::kDeviceFull, "the host cannot spare %s; ask for less, or free memory",
                 text::FormatSize(footprint));
  }
  ASSIGN_OR_RETURN(Entry memfd, store_.Keep(state::BufferKey(id), std::move(fd)));
  return std::make_shared<HostMemory>(std::move(memfd), janitor_);
}

std::shared_ptr<core::Memory> HostDevice::RestoreMemory(core::BufferId id, uint64_t /*footprint*/,
                                                        uint64_t /*placement*/) {
  std::optional<Entry> memfd = store_.Claim(state::BufferKey(id));
  return memfd ? std::make_shared<HostMemory>(*std::move(memfd), janitor_) : nullptr;
}

absl::StatusOr<core::DeviceUsage> HostDevice::Usage() {
  ASSIGN_OR_RETURN(const uint64_t available, AvailableRam());
  return core::DeviceUsage{.memory_bytes = TotalRam() - available};
}

}  // namespace barlease::memory
