// Maps CUDA memory into BAR1 through the NVIDIA driver's user interface, with no module of ours.
//
// The driver keeps mappings in a "client", which lives until its control descriptor and every GPU
// descriptor tied to that are closed. barlease gives each window and each anchor a client of its
// own, so the one descriptor keeps the memory and its BAR1 range alive, whatever becomes of the
// broker. Nothing is ever unmapped by hand: the driver would leave the holder's page tables
// pointing at a range that it then gives to someone else.

#pragma once

#include <string>
#include <vector>

#include "common/posix/unique_fd.h"
#include "daemon/core/errors.h"
#include "daemon/core/types.h"
#include "daemon/memory/cuda/nvidia_abi.h"

namespace barlease::memory {

struct Card {
  std::string pci_address;
  uint32_t gpu_id = 0;
  uint32_t minor = 0;
  // Empty if the driver does not say before the GPU is opened.
  std::string uuid;
  std::string model;

  std::string Node() const { return "/dev/nvidia" + std::to_string(minor); }
};

// The GPUs that have a device node here, in PCI order; none without a driver. It opens no GPU.
absl::StatusOr<std::vector<Card>> ListCards();

// "580.178.04".
absl::StatusOr<std::string> DriverVersion();

// Whether `fd` is an open /dev/nvidiactl, as that of an exported allocation is.
bool IsControlNode(int fd);

absl::StatusOr<UniqueFd> OpenGpu(const Card& card);
// A descriptor that keeps the client of `control_fd` alive. It can be mapped once a range is bound.
absl::StatusOr<UniqueFd> OpenGpu(const Card& card, int control_fd, bool writable = true);

// Ends a client and its mappings, whoever else has it open.
void FreeClient(int control_fd, nvidia::Handle client);

struct Bar1Window {
  UniqueFd fd;
  // Later pages of the aperture may lie anywhere.
  core::PhysicalAddress first_byte{};
};

class DriverClient {
 public:
  // The slow part: about 0.4 ms.
  static absl::StatusOr<DriverClient> Open(const Card& card);

  // Returns what all programs use of BAR1, which is the figure that nvidia-smi shows.
  static absl::StatusOr<uint64_t> Bar1Used(const Card& card);

  // The GPU's memory, and what is free of it.
  static absl::StatusOr<std::pair<uint64_t, uint64_t>> MemoryAndFree(const Card& card);

  // Call this once. `cuda_fd` comes from cuMemExportToShareableHandle.
  absl::Status Import(int cuda_fd);
  // After Import: whether `cuda_fd` stands for the same memory.
  absl::StatusOr<bool> IsSameAs(int cuda_fd);
  // After Import of `cuda_fd`: another such descriptor of the same memory. Whoever has one can make
  // it stand for other memory, so no descriptor that the broker relies on is ever shared.
  absl::StatusOr<UniqueFd> ExportAgain(int cuda_fd);
  // The range stays mapped for as long as the client lives, also if the descriptor is closed.
  absl::StatusOr<Bar1Window> Map(core::Range pages, bool writable);

  nvidia::Handle handle() const { return handle_; }
  UniqueFd TakeControlFd() && { return std::move(control_); }

 private:
  DriverClient() = default;

  // Asks for two figures that the driver gives in KiB, and returns them in bytes.
  static absl::StatusOr<std::pair<uint64_t, uint64_t>> AskSizes(const Card& card, uint32_t first,
                                                                uint32_t second);
  template <class Parameters>
  absl::Status Control(nvidia::Handle object, Parameters& parameters, const char* action);
  template <class Parameters>
  absl::Status Allocate(nvidia::Handle parent, nvidia::Handle object, Parameters parameters);

  Card card_;
  UniqueFd control_;
  // For the next Map.
  UniqueFd spare_;
  nvidia::Handle handle_ = 0;
};

}  // namespace barlease::memory
