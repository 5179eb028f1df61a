// An NVIDIA GPU. Its agent allocates (gpu_agent.h), and driver clients map (driver_client.h).

#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "daemon/core/account.h"
#include "daemon/core/device.h"
#include "daemon/memory/cuda/driver_client.h"
#include "daemon/memory/cuda/gpu_agent.h"
#include "daemon/memory/cuda/window_watch.h"
#include "daemon/os/workers.h"
#include "daemon/shim/shim.h"
#include "daemon/state/descriptor_store.h"

namespace barlease::memory {

// One device for each GPU, none of them opened.
absl::StatusOr<std::vector<std::shared_ptr<core::Device>>> FindCudaDevices(
    state::DescriptorStore& store, shim::Shim& shim);

// It must be stopped before it is destroyed, and must outlive its memory.
class CudaDevice final : public core::Device {
 public:
  CudaDevice(std::string name, Card card, state::DescriptorStore& store, shim::Shim& shim,
             std::shared_ptr<WindowWatch> watch);

  core::DeviceIdentity Identify() const override;
  bool CutsWindows() const override { return shim_.Loaded(); }
  absl::StatusOr<core::DeviceTraits> Start(std::function<void(std::string)> on_fault) override;
  void Stop(std::function<void()> done) override;
  absl::StatusOr<std::shared_ptr<core::Memory>> Allocate(core::BufferId id,
                                                         uint64_t footprint) override;
  std::shared_ptr<core::Memory> RestoreMemory(core::BufferId id, uint64_t footprint,
                                              uint64_t placement) override;
  absl::StatusOr<std::shared_ptr<core::Memory>> Adopt(core::BufferId id, uint64_t footprint,
                                                      UniqueFd allocation) override;
  absl::StatusOr<core::DeviceUsage> Usage() override;
  std::optional<double> EnergyJoules() override;

 private:
  class GpuMemory;
  class GpuAnchor;

  absl::StatusOr<std::shared_ptr<GpuAgent>> Agent();
  // Replaces an agent that was killed, and reports one that found a fault.
  void Supervise(std::shared_ptr<GpuAgent> agent, const std::function<void(std::string)>& on_fault);
  void CloseAgent();
  std::shared_ptr<core::Memory> Track(state::DescriptorStore::Entry exported, uint64_t footprint);
  absl::Status CheckIsNoBuffer(int cuda_fd, uint64_t footprint);
  core::DeviceTraits Traits();
  absl::StatusOr<UniqueFd> ExportAgain(int cuda_fd);
  // A client that has imported `cuda_fd`. Call RefillLater when done with the driver.
  absl::StatusOr<DriverClient> TakeClient(int cuda_fd);
  void RefillLater();

  const std::string name_;
  const Card card_;
  state::DescriptorStore& store_;
  shim::Shim& shim_;
  const std::shared_ptr<WindowWatch> watch_;
  core::Account held_runs_;
  // Only Start and Stop, which never overlap, touch these two. An open node keeps the driver from
  // shutting the GPU down, with our buffers on it, between one broker and the next.
  std::optional<state::DescriptorStore::Entry> node_;
  std::thread supervisor_;

  // Held from the check that an allocation is no buffer yet until it is one.
  std::mutex adopting_;
  // Guards the next five.
  std::mutex mutex_;
  // Null while stopped.
  std::shared_ptr<GpuAgent> agent_;
  core::DeviceTraits traits_;
  std::deque<DriverClient> ready_clients_;
  bool refilling_ = false;
  std::vector<std::weak_ptr<GpuMemory>> memories_;

  os::Workers janitor_{1};
};

}  // namespace barlease::memory
