// QEMU's teaching device. Its DMA engine copies between the bus and a small buffer of its own.

#pragma once

#include "vfio_device.h"

namespace example {

class Edu : public VfioDevice {
 public:
  static constexpr size_t kFrameBytes = 64;
  // It takes one address, and silently drops the bits above the 28th.
  static constexpr barlease::DmaLimits kLimits = {.max_extents = 1, .address_mask = (1 << 28) - 1};

  explicit Edu(const std::string& address) : VfioDevice(address, "edu", "v00001234d000011E8") {
    // It has no reset, so a transfer that a crashed driver began must run out first.
    AwaitIdle();
    SetMastering(true);
  }

  // These move one frame, in 100 ms.
  void Load(uint64_t bus_address) const { Transfer(bus_address, kBuffer, kRun); }
  void Store(uint64_t bus_address) const { Transfer(kBuffer, bus_address, kRun | kToBus); }

  void Stop() const {
    AwaitIdle();
    SetMastering(false);
  }

 private:
  static constexpr size_t kSource = 0x80, kDestination = 0x88, kCount = 0x90, kCommand = 0x98;
  static constexpr uint64_t kRun = 1, kToBus = 2;
  static constexpr uint64_t kBuffer = 0x40000;

  void Transfer(uint64_t from, uint64_t to, uint64_t command) const {
    Write<uint64_t>(kSource, from);
    Write<uint64_t>(kDestination, to);
    Write<uint64_t>(kCount, kFrameBytes);
    Write<uint64_t>(kCommand, command);
    AwaitIdle();
  }

  void AwaitIdle() const {
    Await("edu's transfer", [&] { return (Read(kCommand) & kRun) == 0; });
  }
};

}  // namespace example
