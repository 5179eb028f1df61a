// Ordinary RAM, as one sealed memfd for each buffer.
//
// A window is a new open file description of that memfd, read-only for a reader, which carries a
// lock on the byte that its id names. The lock lasts as long as the description does, in whatever
// process, so its absence shows that the window has closed. A holder can drop the lock on purpose,
// or map beyond its range: among a buffer's grantees, host windows are cooperative.

#pragma once

#include "daemon/core/account.h"
#include "daemon/core/device.h"
#include "daemon/os/workers.h"
#include "daemon/state/descriptor_store.h"

namespace barlease::memory {

class HostDevice final : public core::Device {
 public:
  explicit HostDevice(state::DescriptorStore& store) : store_(store) {}

  core::DeviceIdentity Identify() const override;
  absl::StatusOr<core::DeviceTraits> Start(std::function<void(std::string)> on_fault) override;
  void Stop(std::function<void()> done) override { janitor_.Post(std::move(done)); }
  absl::StatusOr<std::shared_ptr<core::Memory>> Allocate(core::BufferId id,
                                                         uint64_t footprint) override;
  std::shared_ptr<core::Memory> RestoreMemory(core::BufferId id, uint64_t footprint,
                                              uint64_t placement) override;
  absl::StatusOr<core::DeviceUsage> Usage() override;

 private:
  state::DescriptorStore& store_;
  core::Account allocating_;
  // Freeing gigabytes takes a while.
  os::Workers janitor_{1};
};

}  // namespace barlease::memory
