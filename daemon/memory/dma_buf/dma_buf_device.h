// Memory that some other driver exports as a dma-buf, and that a tenant has registered.
//
// Every copy of a dma-buf's descriptor is one open file, which the broker itself keeps. So nothing
// shows when a holder's window has closed, and each window is on its holder's word.

#pragma once

#include <sys/types.h>

#include <mutex>
#include <set>

#include "daemon/core/device.h"
#include "daemon/os/workers.h"
#include "daemon/state/descriptor_store.h"

namespace barlease::memory {

// It must outlive its memory.
class DmaBufDevice final : public core::Device {
 public:
  explicit DmaBufDevice(state::DescriptorStore& store) : store_(store) {}

  core::DeviceIdentity Identify() const override;
  absl::StatusOr<core::DeviceTraits> Start(std::function<void(std::string)> on_fault) override;
  void Stop(std::function<void()> done) override { janitor_.Post(std::move(done)); }
  absl::StatusOr<std::shared_ptr<core::Memory>> Allocate(core::BufferId id,
                                                         uint64_t footprint) override;
  absl::StatusOr<std::shared_ptr<core::Memory>> Adopt(core::BufferId id, uint64_t footprint,
                                                      UniqueFd allocation) override;
  std::shared_ptr<core::Memory> RestoreMemory(core::BufferId id, uint64_t footprint,
                                              uint64_t placement) override;
  absl::StatusOr<core::DeviceUsage> Usage() override { return core::DeviceUsage(); }

 private:
  class DmaBufMemory;

  // Returns whether the dma-buf was no buffer yet.
  bool Claim(ino_t inode);
  void Unclaim(ino_t inode);

  state::DescriptorStore& store_;
  std::mutex mutex_;
  // Each dma-buf has an inode of its own.
  std::set<ino_t> inodes_;
  // An exporter may take a while to free its memory.
  os::Workers janitor_{1};
};

}  // namespace barlease::memory
