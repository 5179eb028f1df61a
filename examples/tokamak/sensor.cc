// tokamak-sensor SAMPLES PLASMA DEVICE: a digitiser's driver. It needs no CUDA and no privilege.
//
// After a line on its standard input it writes frames for two seconds, each once the currents for
// the last have reached the actuator, and then prints how long that took.

#include <iostream>

#include "barlease/meter.h"
#include "barlease/stream.h"
#include "common/latency/latencies.h"
#include "common/tokamak/plant.h"
#include "common/tokamak/streams.h"
#include "examples/tokamak/role.h"

namespace tokamak {
namespace {

constexpr std::chrono::seconds kShotLength{2};
constexpr std::chrono::microseconds kDeadline{100};

int Sense(const char* samples, const char* plasma, const char* device) {
  const barlease::Session session;
  barlease::StreamWriter writer(session, samples, DescriptionOf(kSensors),
                                {.device = device, .transient = true});
  PrintWindow("sensor", writer.lease());
  const Shot shot;
  barlease::Latencies latencies(2'000'000);
  barlease::Meter meter(session, "tokamak", kDeadline);
  PrintReady();
  std::cin.get();
  barlease::StreamReader arrivals(session, plasma,
                                  {.policy = barlease::ReaderPolicy::kLatest, .spin = SpinTime()});

  const auto end = std::chrono::steady_clock::now() + kShotLength;
  Arrival arrival;
  for (uint64_t number = 1; arrival.time < end; ++number) {
    const auto sent = std::chrono::steady_clock::now();
    barlease::FrameInfo frame;
    if (writer.Write(BytesOf(shot.samples(number)), kPatience) != barlease::StreamStatus::kOk ||
        arrivals.Read(BytesOf(arrival), frame, kPatience) != barlease::StreamStatus::kOk) {
      throw std::runtime_error("the actuator does not answer");
    }
    latencies.Add(arrival.time - sent);
    // The meter counts after the frame, so that the loop does not pay for it.
    meter.CountWritten();
    meter.RecordLatency(arrival.time - sent);
  }
  // A real driver stops its DMA engine here, and only then closes.
  writer.Close();
  const barlease::Percentiles us = latencies.Summarize();
  std::printf("Latency from sensor to actuator: p50 %.2f  p99 %.2f  p99.99 %.2f  max %.2f us\n",
              us.p50, us.p99, us.p9999, us.max);
  return 0;
}

}  // namespace
}  // namespace tokamak

int main(int argc, char** argv) {
  return tokamak::RunRole("tokamak-sensor", [&] {
    if (argc != 4) throw std::runtime_error("give SAMPLES PLASMA DEVICE; or run barlease-demo");
    return tokamak::Sense(argv[1], argv[2], argv[3]);
  });
}
