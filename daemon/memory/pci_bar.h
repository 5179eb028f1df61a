// A PCI device's memory BAR, mapped whole into the broker through libpciaccess. The mapping and its
// descriptor never leave this process.

#pragma once

#include <memory>

#include "daemon/core/device.h"

struct pci_device;  // NOLINT(readability-identifier-naming): libpciaccess's.

namespace barlease::memory {

class PciBar {
 public:
  // Fails if another broker has it open.
  static absl::StatusOr<std::shared_ptr<PciBar>> Open(const core::BarName& name);
  PciBar(const PciBar&) = delete;
  PciBar& operator=(const PciBar&) = delete;
  ~PciBar();

  core::Extent extent() const { return extent_; }
  bool Contains(core::Extent range) const;
  std::byte* At(core::PhysicalAddress address) const {
    return data_ + (core::Raw(address) - core::Raw(extent_.address));
  }
  // Fails once the device has been removed, when its addresses may be another's.
  absl::Status CheckPresent() const;
  // Shows that the range behaves as memory, and leaves it zero.
  absl::Status Wipe(core::Extent range) const;

 private:
  explicit PciBar(core::BarName name) : name_(std::move(name)) {}
  absl::Status Map();

  const core::BarName name_;
  UniqueFd lock_;
  UniqueFd vendor_;
  bool counted_ = false;
  pci_device* device_ = nullptr;
  std::byte* data_ = nullptr;
  core::Extent extent_;
};

}  // namespace barlease::memory
