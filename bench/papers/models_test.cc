#include <array>
#include <filesystem>
#include <fstream>

#include "bench/papers/bare_loop.h"
#include "bench/papers/cpu_math.h"
#include "bench/papers/energy.h"
#include "bench/papers/plasma_model.h"
#include "common/launch/private_broker.h"
#include "tests/support/testing.h"

namespace barlease::bench {
namespace {

using std::chrono::microseconds;

// Every `stall_every`th frame takes a millisecond.
PlasmaModel WithDelay(microseconds delay, int stall_every = 1 << 30) {
  return PlasmaModel([=, feedback = CpuFeedback(), frames = 0](
                         const Sensing& sensing, tokamak::Currents& currents) mutable {
    currents = feedback.Answer(sensing);
    return ++frames % stall_every == 0 ? microseconds(1000) : delay;
  });
}

TEST_CASE("a loop's delay is recovered from the phase error, and a lead of that much removes it") {
  for (const int delay : {2, 16}) {
    PlasmaModel model = WithDelay(microseconds(delay), /*stall_every=*/97);
    const double recovered =
        RecoverDelaySeconds(model.Shoot({.frames = 1500, .phase_degrees = 10}));
    CHECK(std::abs(recovered * 1e6 - delay) < 0.02 * delay);
    const double left =
        RecoverDelaySeconds(model.Shoot({.frames = 1500, .lead_seconds = recovered}));
    CHECK(std::abs(left * 1e6) < 0.1 * delay);
  }
}

TEST_CASE("feedback suppresses or excites the mode as its equation says, later for a slower loop") {
  for (const int delay : {1, 5}) {
    PlasmaModel model = WithDelay(microseconds(delay));
    CHECK(std::abs(MedianAmplitude(model.Shoot({.frames = 300})) - 1) < 0.001);
    std::vector<double> amplitudes;
    for (const double degrees : {0, 60, 120, 180, 240, 300}) {
      amplitudes.push_back(MedianAmplitude(
          model.Shoot({.frames = 600, .feedback = true, .phase_degrees = degrees})));
    }
    CHECK(std::abs(amplitudes[0] - std::sqrt(1.5)) < 0.03);
    CHECK(std::abs(amplitudes[3] - std::sqrt(0.5)) < 0.04);
    // The mode turns by 2.88 degrees a microsecond, and the coils hold a field for 5.
    CHECK(std::abs(BestPhaseDegrees(amplitudes) - (180 + 2.88 * (delay + 2.5))) < 2);
  }
}

TEST_CASE("streamed words are the filled ones, at any place and length") {
  for (const size_t first : {0, 1, 8}) {
    for (const size_t count : {0, 7, 8, 40}) {
      alignas(32) std::array<uint32_t, 56> streamed{};
      std::array<uint32_t, 56> filled{};
      StreamWords(&streamed.at(first), count, 3);
      FillWords(&filled.at(first), count, 3);
      CHECK(streamed == filled);
    }
  }
}

TEST_CASE("a product's checksum is known beforehand, and any wrong element changes it") {
  constexpr uint32_t kSide = 6;
  std::vector<uint32_t> both(2 * kSide * kSide);
  FillWords(both.data(), both.size(), 1);
  const uint32_t* a = both.data();
  const uint32_t* b = a + kSide * kSide;
  std::vector<uint32_t> c(kSide * kSide);
  MultiplyOnCpu(a, b, c.data(), kSide);
  const uint32_t expected = ChecksumOfProduct(a, b, kSide);
  CHECK(ChecksumRows(c.data(), kSide, 0, 2) + ChecksumRows(&c[2 * kSide], kSide, 2, 4) == expected);
  CHECK(ChecksumOfProduct(b, a, kSide) != expected);
  for (uint32_t& element : c) {
    element ^= 1U << 31;
    CHECK(ChecksumRows(c.data(), kSide, 0, kSide) != expected);
    element ^= 1U << 31;
  }
}

TEST_CASE("a counter that moves every 100 ms gives the true watts, wherever the run begins") {
  const auto read = [](int from_ms, int to_ms) {
    std::vector<EnergyReading> readings;
    for (int ms = from_ms; ms <= to_ms; ms += 5) {
      readings.push_back({static_cast<uint64_t>(ms / 100) * 12'000'000,
                          std::chrono::steady_clock::time_point(std::chrono::milliseconds(ms))});
    }
    return readings;
  };
  CHECK(WattsBetweenSteps(read(5, 495)) == 120);
  CHECK(WattsBetweenSteps(read(95, 505)) == 120);
  CHECK(WattsBetweenSteps(read(50, 150)) == 120);
  CHECK(WattsBetweenSteps(read(10, 20)) == 0);
}

TEST_CASE("a GPU's counter is read beside the work, and no longer once that fails") {
  const TemporaryFolder powercap;
  const EnergyMeter meter("0000:17:00.0", powercap / "", BARLEASE_MOCK_NVML);
  CHECK_THROWS_WITH(meter.WattsDuring([] { throw std::runtime_error("no rank"); }), "no rank");
  CHECK(meter.WattsDuring([] {}).at("gpu") > 0);
  CHECK(meter.Has("gpu"));
  CHECK(!EnergyMeter("0000:18:00.0", powercap / "", BARLEASE_MOCK_NVML).Has("gpu"));
}

TEST_CASE("RAPL's packages add up once each, also over a wrap") {
  const TemporaryFolder powercap;
  const auto set = [&](const std::string& zone, const char* name, uint64_t microjoules) {
    std::filesystem::create_directory(powercap / zone);
    std::ofstream(powercap / zone + "/name") << name << "\n";
    std::ofstream(powercap / zone + "/max_energy_range_uj") << "100000000\n";
    std::ofstream(powercap / zone + "/energy_uj") << microjoules << "\n";
  };
  const auto set_all = [&](uint64_t first, uint64_t others) {
    set("intel-rapl:0", "package-0", first);
    set("intel-rapl:1", "package-1", others);
    set("intel-rapl:0:0", "core", others);
    set("intel-rapl:0:1", "dram", others);
    set("intel-rapl-mmio:0", "package-0", others);
  };
  set_all(99'000'000, 1'000'000);
  const EnergyMeter meter("", powercap / "");
  const auto watts = meter.WattsDuring([&] { set_all(3'000'000, 3'000'000); });
  REQUIRE(watts.size() == 2);
  CHECK(std::abs(watts.at("cpu") / watts.at("dram") - 3) < 1e-9);
  CHECK(!meter.Has("gpu"));
  CHECK(!EnergyMeter("", powercap / "absent").Has("cpu"));
}

TEST_CASE("the bare loop's frames arrive whole, also where the tag wraps round") {
  const tokamak::Shot shot;
  std::array<uint64_t, 64> tagged{};
  std::array<uint64_t, 64> trailer{};
  for (const uint64_t number : {1, 65'535, 65'536, 65'537}) {
    bare::Send<Format::kTagged>(shot.currents(number), number, tagged.data());
    bare::Send<Format::kTrailer>(shot.currents(number), number, trailer.data());
    std::array<tokamak::Currents, 2> got{};
    REQUIRE(bare::Receive<Format::kTagged>(got[0], number, tagged.data()));
    REQUIRE(bare::Receive<Format::kTrailer>(got[1], number, trailer.data()));
    CHECK(got[0] == shot.currents(number));
    CHECK(got[1] == shot.currents(number));
  }
}

}  // namespace
}  // namespace barlease::bench
