// Each GPU's CUDA context lives in a child process of the broker, its agent, which does nothing
// but allocate, zero and export. A buffer leaves it as a descriptor and no longer depends on it.
//
// CUDA opens every GPU that it can see, never closes one, and does not recover from a fault. In a
// process of its own it sees just one, lets go by exiting, and takes no other GPU down with it.

#pragma once

#include <sys/types.h>

#include <memory>
#include <mutex>
#include <string>

#include "common/posix/unique_fd.h"
#include "daemon/core/device.h"
#include "daemon/memory/cuda/driver_client.h"

namespace barlease::agent {
class Reply;
class Request;
}  // namespace barlease::agent

namespace barlease::memory {

// `barleased --gpu-agent PCI_ADDRESS self-test|trust`, with its socket as standard input.
inline constexpr const char* kAgentFlag = "--gpu-agent";
int RunGpuAgent(const std::string& pci_address, bool self_test);

// The broker's end. Thread-safe; the agent answers one request at a time.
class GpuAgent {
 public:
  // Returns once the agent is ready. Without `self_test` it learns no traits, and needs no free
  // memory or BAR1, of which tenants may have left none.
  static absl::StatusOr<std::shared_ptr<GpuAgent>> Spawn(const Card& card, bool self_test);
  GpuAgent(const GpuAgent&) = delete;
  GpuAgent& operator=(const GpuAgent&) = delete;
  // Waits for the agent's exit.
  ~GpuAgent();

  const core::DeviceTraits& traits() const { return traits_; }
  absl::StatusOr<UniqueFd> Allocate(uint64_t footprint);
  absl::StatusOr<UniqueFd> ExportDmaBuf(int allocation, uint64_t footprint, core::Range pages);
  absl::Status CheckForeign(int allocation, uint64_t footprint);
  absl::StatusOr<core::DeviceUsage> Usage();
  std::optional<double> EnergyJoules();

  // Tells the agent to exit.
  void Dismiss();
  // Returns once the agent has gone or been dismissed: with the fault that it found, if any.
  absl::Status AwaitEnd();

 private:
  GpuAgent(pid_t pid, UniqueFd socket) : pid_(pid), socket_(std::move(socket)) {}
  absl::StatusOr<UniqueFd> Receive(agent::Reply& reply);
  absl::StatusOr<UniqueFd> Ask(const agent::Request& request, agent::Reply& reply, int fd = -1);

  const pid_t pid_;
  const UniqueFd socket_;
  core::DeviceTraits traits_;
  // Guards a round trip, and `fault_`.
  std::mutex mutex_;
  absl::Status fault_;
};

}  // namespace barlease::memory
