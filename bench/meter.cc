// `barlease-bench meter`: what a meter adds to a frame. One thread writes and reads a channel in
// host memory, so that nothing hides the cost.

#include "barlease/channel.h"
#include "bench/bench.h"

namespace barlease::bench {

Json Metering(const Options& options) {
  using Frame = std::array<uint64_t, 24>;
  const Testbed testbed(options);
  const Lease lease = testbed.NewLease(kChannelBytes<Frame>, /*on_device=*/false);
  Meter meter(testbed.session(), "bench", std::chrono::microseconds(10));
  ChannelWriter<Frame> writer(lease.window());
  ChannelReader<Frame> reader(lease.window());
  const uint64_t trips = options.CountOr(2'000'000, 2000);
  uint64_t wrong = 0;
  // A round trip is two frames to a meter: one written, and one read.
  const auto ns_a_frame = [&](Meter* chosen) {
    writer.set_meter(chosen);
    reader.set_meter(chosen);
    Frame sent{};
    Frame received{};
    const Duration time = Time([&] {
      for (uint64_t i = 0; i < trips; ++i) {
        sent.back() = i;
        writer.Write(sent);
        wrong += reader.Read(received, {}) != ReadStatus::kFrame || received.back() != i ? 1 : 0;
      }
    });
    return static_cast<double>(time.count()) / static_cast<double>(2 * trips);
  };
  std::vector<double> plain;
  std::vector<double> metered;
  for (uint64_t round = 0; round < options.rounds; ++round) {
    plain.push_back(ns_a_frame(nullptr));
    metered.push_back(ns_a_frame(&meter));
  }
  return testbed.Report({{"plain_ns_a_frame", Rounded(Median(plain))},
                         {"metered_ns_a_frame", Rounded(Median(metered))},
                         {"added_ns_a_frame", Rounded(Median(metered) - Median(plain))},
                         {"wrong", wrong}});
}

}  // namespace barlease::bench
