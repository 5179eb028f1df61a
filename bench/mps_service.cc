#include "bench/mps_service.h"

#include <thread>

namespace barlease::bench {

std::string MpsService::ConfigLine(const DeviceInfo& gpu) {
  return "mps = ['" + gpu.pci_address + "']\n";
}

MpsService::MpsService(Bed& bed)
    : process_({SiblingProgram("barleased"), "--socket", bed.socket(), "--config",
                bed.broker().folder() / "config.toml", "--mps", bed.device().pci_address}) {
  while (bed.MpsPipes().empty()) {
    if (!process_.Running()) throw std::runtime_error("the MPS service did not start");
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

MpsService::~MpsService() {
  process_.Signal(SIGTERM);
  try {
    process_.Wait();
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
    // One that hangs is killed after all.
  }
}

}  // namespace barlease::bench
