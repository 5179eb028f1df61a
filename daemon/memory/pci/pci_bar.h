// A PCI device's memory BAR, mapped whole into the broker through libpciaccess. The mapping and its
// descriptor never leave this process.
//
// The kernel takes the mapping away when a driver claims the BAR, which can happen at any moment.
// So the broker never loads or stores through it: system calls do, and fail where it would die.

#pragma once

#include <atomic>
#include <memory>

#include "daemon/core/device.h"
#include "daemon/memory/pci/pci_drivers.h"

struct pci_device;  // NOLINT(readability-identifier-naming): libpciaccess's.

namespace barlease::memory {

class PciBar {
 public:
  // Fails if another broker has it open, or if it has a driver that may use it.
  static absl::StatusOr<std::shared_ptr<PciBar>> Open(const core::BarName& name);
  PciBar(const PciBar&) = delete;
  PciBar& operator=(const PciBar&) = delete;
  ~PciBar();

  core::Extent extent() const { return extent_; }
  bool Contains(core::Extent range) const;
  std::byte* At(core::PhysicalAddress address) const {
    return data_ + (core::Raw(address) - core::Raw(extent_.address));
  }
  // Fails for good once the device has been removed, when its addresses may be another's, or a
  // kernel driver has had it.
  absl::Status CheckOurs();
  // Shows that the range behaves as memory, and leaves it zero.
  absl::Status Wipe(core::Extent range);

 private:
  explicit PciBar(core::BarName name) : name_(std::move(name)), drivers_(name_.pci_address) {}
  absl::Status Map();
  absl::Status Zero(core::Extent range);
  // For a system call on the mapping that has failed with errno.
  absl::Status AccessFailed();

  const core::BarName name_;
  DriverWatch drivers_;
  std::atomic<bool> unmapped_ = false;
  UniqueFd lock_;
  UniqueFd vendor_;
  bool counted_ = false;
  pci_device* device_ = nullptr;
  std::byte* data_ = nullptr;
  core::Extent extent_;
};

}  // namespace barlease::memory
