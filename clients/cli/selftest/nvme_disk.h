// An NVMe controller under VFIO that can be asked what it is, and nothing else. It gets no queue
// for reads or writes, and the only command that it is ever sent is Identify.

#pragma once

#include <array>
#include <string>

#include "barlease/types.h"
#include "common/pci/topology.h"
#include "common/posix/mapping.h"
#include "common/posix/unique_fd.h"

namespace barlease::cli {

// Each call throws barlease::Error.
class NvmeDisk {
 public:
  static constexpr size_t kPageBytes = 4096;
  using Identity = std::array<char, kPageBytes>;

  // Refuses a function that is no NVMe disk, or that a driver or a process is using.
  explicit NvmeDisk(const pci::PciFunction& function);
  NvmeDisk(const NvmeDisk&) = delete;
  NvmeDisk& operator=(const NvmeDisk&) = delete;
  // VFIO stops the disk as its file closes.
  ~NvmeDisk() = default;

  int container() const { return container_.get(); }
  int group() const { return group_.get(); }

  enum class Answer { kSuccess, kFailure, kNone };
  // Has the disk write its Identify data to a page.
  Answer IdentifyTo(BusAddress page);
  // The same into this process's own memory, which the broker has no part in.
  Identity Identify();
  // Once this returns, the disk starts no DMA.
  void Stop();

 private:
  void Open(const pci::PciFunction& function);
  void Start();
  volatile uint32_t& Register(size_t offset) const;
  void AwaitStatus(uint32_t mask, uint32_t value, const char* what) const;
  void SetMastering(bool on) const;

  const std::string address_;
  // Declared first, so that the disk has stopped before it is unmapped.
  Mapping memory_;
  UniqueFd container_;
  UniqueFd group_;
  UniqueFd device_;
  Mapping registers_;
  uint64_t config_offset_ = 0;
  uint32_t commands_sent_ = 0;
};

}  // namespace barlease::cli
