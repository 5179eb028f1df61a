// `barlease-bench map`: what a window costs, against an empty call.

#include <thread>

#include "bench/bench.h"

namespace barlease::bench {

Json Map(const Options& options) {
  constexpr uint64_t kWindow = uint64_t{2} << 20;
  // This is long enough for the broker to replace the driver client that a window used up.
  constexpr std::chrono::milliseconds kPause(2);
  constexpr uint64_t kWarmUp = 20;
  const Testbed testbed(options);
  const LeaseSpec spec{.buffer = testbed.NewBuffer(kWindow, /*on_device=*/true),
                       .access = Access::kWrite};

  Latencies ping;
  Latencies map;
  Latencies address;
  Latencies release;
  const Pinned pinned(options.cpu);
  for (uint64_t i = 0; i < kWarmUp + options.CountOr(2000, 20); ++i) {
    if (i == kWarmUp) ping = map = address = release = Latencies();
    std::this_thread::sleep_for(kPause);
    ping.Add(testbed.TimeEmptyCall());
    std::optional<Lease> lease;
    map.Add(Time([&] { lease = testbed.session().Acquire(spec); }));
    if (testbed.on_gpu()) {
      std::this_thread::sleep_for(kPause);
      address.Add(Time([&] { lease->PhysicalExtents(); }));
    }
    release.Add(Time([&] { lease->Release(); }));
  }

  Json report = testbed.Report({{"empty_call", ToJson(ping)}, {"acquire_and_map", ToJson(map)}});
  if (testbed.on_gpu()) report["physical_address"] = ToJson(address);
  report["unmap_and_release"] = ToJson(release);
  report["acquire_and_map_in_empty_calls"] = Ratio(map.Summarize().p50, ping.Summarize().p50);
  return report;
}

}  // namespace barlease::bench
