// Any PCI device's memory BAR, cut into buffers.
//
// No descriptor stands for such a buffer. Its placement, a physical address, is in the state file,
// so it survives a restart even if the keeper is lost. CPU views come from the shim alone,
// since sysfs offers only the whole BAR.

#pragma once

#include <memory>
#include <mutex>

#include "daemon/core/device.h"
#include "daemon/memory/pci/pci_bar.h"
#include "daemon/memory/pci/range_allocator.h"
#include "daemon/shim/shim.h"

namespace barlease::memory {

// It must outlive its memory.
class PciDevice final : public core::Device {
 public:
  PciDevice(core::BarName name, shim::Shim& shim) : name_(std::move(name)), shim_(shim) {}

  core::DeviceIdentity Identify() const override;
  bool CutsWindows() const override { return shim_.Loaded(); }
  absl::StatusOr<core::DeviceTraits> Start(std::function<void(std::string)> on_fault) override;
  void Inspect() override { Bar().IgnoreError(); }
  void Stop(std::function<void()> done) override;
  absl::StatusOr<std::shared_ptr<core::Memory>> Allocate(core::BufferId id,
                                                         uint64_t footprint) override;
  std::shared_ptr<core::Memory> RestoreMemory(core::BufferId id, uint64_t footprint,
                                              uint64_t placement) override;
  absl::StatusOr<core::DeviceUsage> Usage() override;

 private:
  class PciMemory;

  absl::StatusOr<std::shared_ptr<PciBar>> OpenBar();
  // Reports a device that has been removed, or that a kernel driver has had, as a fault.
  absl::StatusOr<std::shared_ptr<PciBar>> Bar();
  absl::Status Wipe(PciBar& bar, core::Extent range, core::BufferId id);

  const core::BarName name_;
  shim::Shim& shim_;

  // Guards all below.
  std::mutex mutex_;
  // Null while stopped.
  std::shared_ptr<PciBar> bar_;
  // A VFIO view may keep it, and its lock, after a stop.
  std::weak_ptr<PciBar> last_bar_;
  std::function<void(std::string)> on_fault_;
  // The ranges are physical addresses.
  RangeAllocator ranges_;
  // A start has found a driver on the BAR, and buffers from before that are still there.
  bool buffers_spoiled_ = false;
};

}  // namespace barlease::memory
