#include "daemon/memory/pci/pci_device.h"

#include <unistd.h>

#include "common/text/text.h"

namespace barlease::memory {
namespace {

using core::Error;
using core::Raw;

// The ledger counts its ids up from 1, and never gets this far.
constexpr uint64_t kFirstGuardId = uint64_t{1} << 63;

core::Range SpaceOf(const PciBar& bar) { return {Raw(bar.extent().address), bar.extent().length}; }

// A BAR's addresses stay valid with nobody holding anything.
class FixedAnchor final : public core::Anchor {
 public:
  absl::StatusOr<UniqueFd> Share() override { return UniqueFd(); }
};

}  // namespace

class PciDevice::PciMemory final : public core::Memory {
 public:
  // `range` is reserved, and this frees it.
  PciMemory(PciDevice& device, core::Range range) : device_(device), range_(range) {}
  ~PciMemory() override {
    const std::lock_guard lock(device_.mutex_);
    device_.ranges_.Free(range_);
  }

  absl::StatusOr<core::Handout> OpenView(View /*view*/, core::Range pages, bool writable,
                                         core::HandleId id) override {
    ASSIGN_OR_RETURN(const core::Exposed exposed, Expose(pages, id));
    return device_.shim_.OpenWindow(exposed.data.get(), pages, writable, id);
  }
  bool WindowOpen(core::HandleId id) override { return device_.shim_.Reaches(id); }
  void CutWindow(core::HandleId id) override { device_.shim_.Revoke(device_.shim_.KeyOf(id)); }

  absl::StatusOr<core::Pinned> Pin(core::Range pages, core::HandleId id) override {
    RETURN_IF_ERROR(device_.Bar().status());
    return core::Pinned{RestoreAnchor(id), {ExtentOf(pages)}};
  }
  absl::StatusOr<core::Exposed> Expose(core::Range pages, core::HandleId /*id*/) override {
    ASSIGN_OR_RETURN(const std::shared_ptr<PciBar> bar, device_.Bar());
    return core::Exposed{{bar, bar->At(ExtentOf(pages).address)}};
  }
  std::shared_ptr<core::Anchor> RestoreAnchor(core::HandleId /*id*/) override {
    return std::make_shared<FixedAnchor>();
  }
  uint64_t Placement() const override { return range_.offset; }

  core::Extent ExtentOf(core::Range pages) const {
    return {core::PhysicalAddress{range_.offset + pages.offset}, pages.length};
  }

 private:
  PciDevice& device_;
  const core::Range range_;
};

core::DeviceIdentity PciDevice::Identify() const {
  return {.name = name_.Full(),
          .kind = DeviceKind::kPci,
          .description = absl::StrFormat("BAR %d", name_.bar),
          .pci_address = name_.pci_address};
}

absl::StatusOr<std::shared_ptr<PciBar>> PciDevice::OpenBar() {
  if (std::shared_ptr<PciBar> bar = last_bar_.lock()) {
    if (bar->CheckOurs().ok()) return bar;
    return Error(Reason::kDeviceUnavailable,
                 "a peer's VFIO container still has its old mapping; end what `barlease quarantine "
                 "list` shows of it, and resume the device again");
  }
  const bool driven = !DriverWatch(name_.pci_address).Intruder().empty();
  {
    const std::lock_guard lock(mutex_);
    buffers_spoiled_ = (buffers_spoiled_ || driven) && !ranges_.AllWithin({});
    if (buffers_spoiled_ && !driven) {
      return Error(Reason::kDeviceUnavailable,
                   "a kernel driver has had its BAR, so its buffers may have been overwritten; "
                   "stop its peers, then drain the device and resume it");
    }
  }
  return PciBar::Open(name_);
}

absl::StatusOr<core::DeviceTraits> PciDevice::Start(std::function<void(std::string)> on_fault) {
  Stop([] {});
  ASSIGN_OR_RETURN(const std::shared_ptr<PciBar> bar, OpenBar());
  // What a lost state, or a broker on another socket, has left would reach our buffers.
  for (const shim::ShimWindow& window : shim_.List()) {
    if (!shim_.OfThisState(window.key) && bar->Contains({window.first_byte, 1}) &&
        !shim_.Revoke(window.key)) {
      return Error(Reason::kDeviceUnavailable,
                   "an earlier broker's window of it cannot be revoked; see the kernel log");
    }
  }
  const std::lock_guard lock(mutex_);
  if (!ranges_.AllWithin(SpaceOf(*bar))) {
    return Error(Reason::kDeviceUnavailable,
                 "its BAR has moved away from under its buffers; stop its peers, then drain the "
                 "device and resume it");
  }
  last_bar_ = bar_ = bar;
  on_fault_ = std::move(on_fault);
  const auto page = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  return core::DeviceTraits{.granule = page,
                            .memory_bytes = bar->extent().length,
                            .aperture = bar->extent(),
                            .aperture_page = page};
}

void PciDevice::Stop(std::function<void()> done) {
  {
    const std::lock_guard lock(mutex_);
    bar_.reset();
  }
  done();
}

absl::StatusOr<std::shared_ptr<PciBar>> PciDevice::Bar() {
  std::unique_lock lock(mutex_);
  std::shared_ptr<PciBar> bar = bar_;
  const std::function<void(std::string)> on_fault = on_fault_;
  lock.unlock();
  if (!bar) {
    return Error(Reason::kDeviceUnavailable, "%s has just been closed; see `barlease devices`",
                 name_.Full());
  }
  absl::Status status = bar->CheckOurs();
  if (status.ok()) return bar;
  on_fault(std::string(status.message()));
  return status;
}

absl::StatusOr<std::shared_ptr<core::Memory>> PciDevice::Allocate(core::BufferId id,
                                                                  uint64_t footprint) {
  ASSIGN_OR_RETURN(const std::shared_ptr<PciBar> bar, Bar());
  std::unique_lock lock(mutex_);
  const std::optional<core::Range> range = ranges_.Take(footprint, SpaceOf(*bar));
  if (!range) {
    uint64_t longest = 0;
    for (const core::Range gap : ranges_.Gaps(SpaceOf(*bar)))
      longest = std::max(longest, gap.length);
    return Error(Reason::kDeviceFull,
                 "the buffer takes %s of %s in one piece, and the longest that is free has %s; ask "
                 "for less, or delete a buffer",
                 text::FormatSize(footprint), name_.Full(), text::FormatSize(longest));
  }
  lock.unlock();
  auto memory = std::make_shared<PciMemory>(*this, *range);
  absl::Status wiped = Wipe(*bar, memory->ExtentOf({0, footprint}), id);
  if (wiped.ok()) return memory;
  // If a driver is the cause, this fails the device.
  RETURN_IF_ERROR(Bar().status());
  return wiped;
}

absl::Status PciDevice::Wipe(PciBar& bar, core::Extent range, core::BufferId id) {
  // While the shim has any window of the BAR, it takes our mapping away before a driver's probe.
  core::Handout guard;
  if (shim_.Loaded()) {
    const core::Range page{0, static_cast<uint64_t>(sysconf(_SC_PAGESIZE))};
    ASSIGN_OR_RETURN(guard, shim_.OpenWindow(bar.At(range.address), page, /*writable=*/false,
                                             core::HandleId{kFirstGuardId + Raw(id)}));
  }
  return bar.Wipe(range);
}

std::shared_ptr<core::Memory> PciDevice::RestoreMemory(core::BufferId /*id*/, uint64_t footprint,
                                                       uint64_t placement) {
  const std::lock_guard lock(mutex_);
  ranges_.Reserve({placement, footprint});
  return std::make_shared<PciMemory>(*this, core::Range{placement, footprint});
}

absl::StatusOr<core::DeviceUsage> PciDevice::Usage() {
  ASSIGN_OR_RETURN(const std::shared_ptr<PciBar> bar, Bar());
  const std::lock_guard lock(mutex_);
  uint64_t used = bar->extent().length;
  for (const core::Range gap : ranges_.Gaps(SpaceOf(*bar))) used -= gap.length;
  return core::DeviceUsage{used, used};
}

}  // namespace barlease::memory
