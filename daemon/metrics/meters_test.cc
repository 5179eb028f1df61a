#include "daemon/metrics/meters.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/testing.h"

namespace barlease::metrics {
namespace {

UniqueFd NewMeterPage() {
  UniqueFd file(memfd_create("meter", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  REQUIRE(ftruncate(file.get(), kMeterPageBytes) == 0);
  REQUIRE(fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0);
  return file;
}

TEST_CASE("a new meter name replaces the one closed longest, once that has rested") {
  const bool rested = GENERATE(false, true);
  Meters meters(std::chrono::minutes(rested ? 0 : 60));
  std::array<bool, core::limits::kMeterNamesPerTenant> closed{};
  for (size_t i = 0; i < closed.size(); ++i) {
    REQUIRE(
        meters.Add("lab", "m" + std::to_string(i), NewMeterPage(), [&, i] { return !closed.at(i); })
            .ok());
  }
  const auto add = [&] {
    return meters.Add("lab", "new", NewMeterPage(), [] { return true; }).ok();
  };
  CHECK(!add());
  closed[7] = true;
  meters.Sweep();
  closed[3] = true;
  CHECK(add() == rested);
  const std::vector<MeterReading> left = meters.List("lab");
  CHECK(std::ranges::count(left, "m7", &MeterReading::name) == (rested ? 0 : 1));
  CHECK(std::ranges::count(left, "m3", &MeterReading::name) == 1);
}

}  // namespace
}  // namespace barlease::metrics
