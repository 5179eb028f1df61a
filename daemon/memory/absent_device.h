#pragma once

#include <string>

#include "daemon/core/device.h"
#include "daemon/os/workers.h"
#include "daemon/state/descriptor_store.h"

namespace barlease::memory {

// Stands in for a GPU that the stored state has buffers on, and the driver does not list. Devices
// may still be writing to them, so their memory, anchors and quarantines stay for a broker that
// finds the GPU again. It fails to start, and so gives nothing out.
class AbsentDevice final : public core::Device {
 public:
  AbsentDevice(std::string pci_address, state::DescriptorStore& store)
      : pci_address_(std::move(pci_address)), store_(store) {}

  core::DeviceIdentity Identify() const override;
  absl::StatusOr<core::DeviceTraits> Start(std::function<void(std::string)> on_fault) override;
  void Stop(std::function<void()> done) override { janitor_.Post(std::move(done)); }
  absl::StatusOr<std::shared_ptr<core::Memory>> Allocate(core::BufferId id,
                                                         uint64_t footprint) override;
  std::shared_ptr<core::Memory> RestoreMemory(core::BufferId id, uint64_t footprint,
                                              uint64_t placement) override;
  absl::StatusOr<core::DeviceUsage> Usage() override;

 private:
  const std::string pci_address_;
  state::DescriptorStore& store_;
  os::Workers janitor_{1};
};

}  // namespace barlease::memory
