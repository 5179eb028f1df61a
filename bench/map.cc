// `barlease-bench map`: what a window costs, against an empty call.

#include <thread>

#include "bench/bench.h"

namespace barlease::bench {

Json Map(const Options& options) {
  constexpr uint64_t kWindow = uint64_t{2} << 20;
  // Long enough for the broker to replace the driver client that a window used up.
  constexpr std::chrono::milliseconds kPause(2);
  constexpr uint64_t kWarmUp = 20;
  const Bed bed(options);
  const Session& session = bed.session();
  const LeaseSpec spec{.buffer = bed.NewBuffer(kWindow, bed.device().name),
                       .access = Access::kWrite};

  Latencies ping;
  Latencies map;
  Latencies address;
  Latencies release;
  const Pinned pinned(options.cpu);
  for (uint64_t i = 0; i < kWarmUp + options.CountOr(2000, 20); ++i) {
    if (i == kWarmUp) ping = map = address = release = Latencies();
    std::this_thread::sleep_for(kPause);
    ping.Add(bed.TimeEmptyCall());
    std::optional<Lease> lease;
    map.Add(Time([&] { lease = session.Acquire(spec); }));
    if (bed.on_gpu()) {
      std::this_thread::sleep_for(kPause);
      address.Add(Time([&] { lease->PhysicalExtents(); }));
    }
    release.Add(Time([&] { lease->Release(); }));
  }

  Json report = bed.Describe();
  report["empty_call"] = ToJson(ping.Summarize());
  report["acquire_and_map"] = ToJson(map.Summarize());
  if (bed.on_gpu()) report["physical_address"] = ToJson(address.Summarize());
  report["unmap_and_release"] = ToJson(release.Summarize());
  report["acquire_and_map_in_empty_calls"] = Rounded(map.Summarize().p50 / ping.Summarize().p50);
  return report;
}

}  // namespace barlease::bench
