// An actuator: edu reads its setting straight from the start of a buffer, which a controller may
// write meanwhile. Each new setting is printed.

#include <algorithm>
#include <cctype>
#include <cstring>
#include <optional>

#include "edu.h"

namespace example {
namespace {

// edu drives nothing, so it shows what it holds by writing that to the driver's own memory.
std::string SettingOf(const Edu& edu) {
  edu.Store(Edu::kMemoryAddress);
  std::string text(edu.memory<char>(), strnlen(edu.memory<char>(), Edu::kFrameBytes));
  std::ranges::replace_if(text, [](unsigned char c) { return std::isprint(c) == 0; }, '.');
  return text;
}

void Drive(const Arguments& arguments) {
  const uint64_t reads = Number(arguments, 2);
  const Edu edu(arguments[0]);
  // The IOMMU holds the peer to reading.
  barlease::Lease lease =
      edu.Acquire(arguments[1], Edu::kFrameBytes, barlease::Access::kRead, Edu::kLimits);
  const auto input = static_cast<uint64_t>(lease.BusExtents().front().address);

  std::optional<std::string> shown;
  for (uint64_t done = 0; done < reads && !stop; ++done) {
    edu.Load(input);
    const std::string setting = SettingOf(edu);
    if (setting != shown) std::printf("the device has read \"%s\"\n", setting.c_str());
    shown = setting;
  }

  edu.Stop();
  lease.Release();
}

}  // namespace
}  // namespace example

int main(int argc, char** argv) {
  return example::Main(argc, argv, 2, 3, "edu-actuator PCI_ADDRESS BUFFER [READS]", example::Drive);
}
