#include "daemon/memory/dma_buf/dma_buf_device.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/posix/mapping.h"
#include "daemon/os/system_error.h"
#include "daemon/state/store_keys.h"

namespace barlease::memory {
namespace {

using core::Error;

// Returns its inode.
absl::StatusOr<ino_t> CheckDmaBuf(int fd, uint64_t footprint) {
  struct statfs system{};
  struct stat file{};
  if (fstatfs(fd, &system) != 0 || system.f_type != DMA_BUF_MAGIC || fstat(fd, &file) != 0) {
    return Error(Reason::kBadRequest,
                 "the descriptor is no dma-buf; pass the one that its driver has exported, and "
                 "not the driver's node or a memfd");
  }
  // A peer would write to it all the same.
  if ((fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDWR) {
    return Error(Reason::kRightMissing,
                 "the dma-buf is not open for reading and writing; export it with O_RDWR");
  }
  if (static_cast<uint64_t>(file.st_size) != footprint) {
    return Error(Reason::kBadSize,
                 "the dma-buf has %d bytes, and the buffer would have %d; export whole pages, and "
                 "register all of them",
                 file.st_size, footprint);
  }
  return file.st_ino;
}

}  // namespace

class DmaBufDevice::DmaBufMemory final : public core::Memory {
 public:
  // `inode` is claimed, and this gives it up.
  DmaBufMemory(DmaBufDevice& device, state::DescriptorStore::Entry file, ino_t inode)
      : device_(device), file_(std::move(file)), inode_(inode) {}
  ~DmaBufMemory() override {
    device_.Unclaim(inode_);
    device_.janitor_.Dispose(std::move(file_));
  }

  absl::StatusOr<core::Handout> OpenView(View /*view*/, core::Range pages, bool writable,
                                         core::HandleId /*id*/) override {
    if (!Mapping(file_.fd(), pages.offset, pages.length, writable)) {
      return Error(Reason::kViewUnsupported,
                   "the buffer has no CPU view, as the driver that exported it will not map it "
                   "(%s), which is usual for NVIDIA's; lease it with no views, for a peer, or "
                   "create a buffer in its place",
                   ErrnoText(errno));
    }
    UniqueFd copy(fcntl(file_.fd(), F_DUPFD_CLOEXEC, 0));
    if (!copy) return os::SystemError("open a window of a dma-buf");
    // The exporter does not say how it is cached, and the fences are right either way.
    return core::Handout{.fd = std::move(copy),
                         .covers = pages,
                         .mmap_offset = pages.offset,
                         .writable = writable,
                         .write_combined = true};
  }
  bool WindowOpen(core::HandleId /*id*/) override { return true; }

  absl::StatusOr<core::Pinned> Pin(core::Range /*pages*/, core::HandleId /*id*/) override {
    return Error(Reason::kNoPhysicalAddress, "a dma-buf's pages can move; use a peer view");
  }
  absl::StatusOr<core::Exposed> Expose(core::Range /*pages*/, core::HandleId /*id*/) override {
    return Error(Reason::kViewUnsupported, "a dma-buf is imported for a peer, and not mapped");
  }
  std::optional<int> DmaBuf() const override { return file_.fd(); }
  std::shared_ptr<core::Anchor> RestoreAnchor(core::HandleId /*id*/) override { return nullptr; }
  uint64_t Placement() const override { return inode_; }

 private:
  DmaBufDevice& device_;
  state::DescriptorStore::Entry file_;
  const ino_t inode_;
};

core::DeviceIdentity DmaBufDevice::Identify() const {
  return {.name = "dma_buf", .kind = DeviceKind::kDmaBuf, .description = "registered dma-bufs"};
}

absl::StatusOr<core::DeviceTraits> DmaBufDevice::Start(
    std::function<void(std::string)> /*on_fault*/) {
  return core::DeviceTraits{.granule = static_cast<uint64_t>(sysconf(_SC_PAGESIZE))};
}

absl::StatusOr<std::shared_ptr<core::Memory>> DmaBufDevice::Allocate(core::BufferId /*id*/,
                                                                     uint64_t /*footprint*/) {
  return Error(Reason::kBadRequest,
               "dma_buf has only memory that is registered; register a dma-buf, or create the "
               "buffer on another device");
}

absl::StatusOr<std::shared_ptr<core::Memory>> DmaBufDevice::Adopt(core::BufferId id,
                                                                  uint64_t footprint,
                                                                  UniqueFd allocation) {
  ASSIGN_OR_RETURN(const ino_t inode, CheckDmaBuf(allocation.get(), footprint));
  if (!Claim(inode)) {
    return Error(Reason::kBufferExists,
                 "that dma-buf is a buffer already, and leases on two names for it would not keep "
                 "two writers apart; use that buffer, or delete it and let its quarantines end");
  }
  auto file = store_.Keep(state::BufferKey(id), std::move(allocation));
  if (file.ok()) return std::make_shared<DmaBufMemory>(*this, *std::move(file), inode);
  Unclaim(inode);
  return file.status();
}

std::shared_ptr<core::Memory> DmaBufDevice::RestoreMemory(core::BufferId id, uint64_t /*footprint*/,
                                                          uint64_t placement) {
  std::optional<state::DescriptorStore::Entry> file = store_.Claim(state::BufferKey(id));
  if (!file) return nullptr;
  Claim(placement);
  return std::make_shared<DmaBufMemory>(*this, *std::move(file), placement);
}

bool DmaBufDevice::Claim(ino_t inode) {
  const std::lock_guard lock(mutex_);
  return inodes_.insert(inode).second;
}

void DmaBufDevice::Unclaim(ino_t inode) {
  const std::lock_guard lock(mutex_);
  inodes_.erase(inode);
}

}  // namespace barlease::memory
