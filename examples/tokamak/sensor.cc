// tokamak-sensor SAMPLES PLASMA: a digitiser's driver. It needs no CUDA and no privilege.
//
// After a line on its standard input it writes frames for two seconds, each once the currents for
// the last have reached the actuator, and then prints how long that took.

#include <iostream>

#include "barlease/channel.h"
#include "common/latency/latencies.h"
#include "common/tokamak/plant.h"
#include "examples/tokamak/role.h"

namespace tokamak {
namespace {

constexpr std::chrono::seconds kShotLength{2};
constexpr std::chrono::microseconds kDeadline{100};

int Sense(const char* samples_buffer, const char* plasma_buffer) {
  const barlease::Session session;
  barlease::Lease output = session.Acquire(
      {.buffer = samples_buffer, .length = kChannelPage, .access = barlease::Access::kWrite});
  const barlease::Lease plasma = session.Acquire({.buffer = plasma_buffer});
  PrintWindow("sensor", output);
  barlease::ChannelWriter<Samples> writer(output.window());
  barlease::ChannelReader<Arrival> arrivals(plasma.window(), barlease::Start::kNext, SpinTime());
  const Shot shot;
  barlease::Latencies latencies(2'000'000);
  barlease::Meter meter(session, "tokamak", kDeadline);
  PrintReady();
  std::cin.get();

  const auto end = std::chrono::steady_clock::now() + kShotLength;
  Arrival arrival;
  for (uint64_t frame = 1; arrival.time < end; ++frame) {
    const auto sent = std::chrono::steady_clock::now();
    writer.Write(shot.samples(frame));
    if (arrivals.Read(arrival, kPatience) != barlease::ReadStatus::kFrame) {
      throw std::runtime_error("the actuator does not answer");
    }
    latencies.Add(arrival.time - sent);
    // The meter counts after the frame, so that the loop does not pay for it.
    meter.CountWritten();
    meter.RecordLatency(arrival.time - sent);
  }
  writer.Close();
  // A real driver stops its DMA engine here, and only then releases.
  output.Release();
  const barlease::Percentiles us = latencies.Summarize();
  std::printf("Latency from sensor to actuator: p50 %.2f  p99 %.2f  p99.99 %.2f  max %.2f us\n",
              us.p50, us.p99, us.p9999, us.max);
  return 0;
}

}  // namespace
}  // namespace tokamak

int main(int argc, char** argv) {
  return tokamak::RunRole("tokamak-sensor", [&] {
    if (argc != 3)
      throw std::runtime_error("give two buffers, SAMPLES and PLASMA; or run barlease-demo");
    return tokamak::Sense(argv[1], argv[2]);
  });
}
