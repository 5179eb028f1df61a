// A sensor: edu writes frames straight into a ring of 64 slots in the first page of a buffer.

#include <cinttypes>
#include <cstring>

#include "edu.h"

namespace example {
namespace {

constexpr uint64_t kSlots = 64;

void Drive(const Arguments& arguments) {
  const uint64_t frames = Number(arguments, 2);
  const Edu edu(arguments[0]);
  barlease::Lease lease =
      edu.Acquire(arguments[1], kSlots * Edu::kFrameBytes, barlease::Access::kWrite, Edu::kLimits);
  const auto ring = static_cast<uint64_t>(lease.BusExtents().front().address);
  std::printf("lease %" PRIu64 " is at bus address 0x%" PRIx64 "\n", lease.info().id, ring);

  uint64_t frame = 0;
  for (; frame < frames && !stop; ++frame) {
    // edu measures nothing, so it is handed each sample first.
    std::memset(edu.memory<char>(), 0, Edu::kFrameBytes);
    std::snprintf(edu.memory<char>(), Edu::kFrameBytes, "frame %" PRIu64, frame);
    edu.Load(Edu::kMemoryAddress);
    edu.Store(ring + frame % kSlots * Edu::kFrameBytes);
  }

  edu.Stop();
  lease.Release();
  std::printf("frames written: %" PRIu64 "\n", frame);
}

}  // namespace
}  // namespace example

int main(int argc, char** argv) {
  return example::Main(argc, argv, 2, 3, "edu-sensor PCI_ADDRESS BUFFER [FRAMES]", example::Drive);
}
