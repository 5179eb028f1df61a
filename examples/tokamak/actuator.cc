// tokamak-actuator CURRENTS PLASMA: a coil amplifier's driver. It needs no CUDA and no privilege.
//
// It checks each frame of currents against the reference, until the controller closes the stream.

#include "barlease/meter.h"
#include "barlease/stream.h"
#include "common/tokamak/plant.h"
#include "common/tokamak/streams.h"
#include "examples/tokamak/role.h"

namespace tokamak {
namespace {

int Actuate(const char* currents_name, const char* plasma) {
  const barlease::Session session;
  barlease::StreamReader reader(session, currents_name,
                                {.policy = barlease::ReaderPolicy::kLatest,
                                 .element_type = "int16",
                                 .shape = {{kCoils}},
                                 .spin = SpinTime()});
  PrintWindow("actuator", reader.lease());
  barlease::StreamWriter arrivals(session, plasma, {.element_type = "int64"},
                                  {.device = "host", .transient = true});
  barlease::Meter meter(session, "tokamak");
  const Shot shot;
  PrintReady();

  uint64_t frames = 0;
  uint64_t wrong = 0;
  Currents currents;
  barlease::FrameInfo frame;
  barlease::StreamStatus status{};
  while ((status = reader.Read(BytesOf(currents), frame, kPatience)) ==
         barlease::StreamStatus::kOk) {
    const Arrival arrival{std::chrono::steady_clock::now()};
    if (arrivals.Write(BytesOf(arrival), kPatience) != barlease::StreamStatus::kOk) break;
    meter.CountRead();
    wrong += currents == shot.currents(++frames) ? 0 : 1;
  }
  reader.Close();
  if (status != barlease::StreamStatus::kClosed)
    throw std::runtime_error("the controller has stopped");
  std::printf("Checked %" PRIu64 " frames against the reference: %" PRIu64 " wrong, %" PRIu64
              " missed\n",
              frames, wrong, reader.missed());
  return frames != 0 && wrong == 0 && reader.missed() == 0 ? 0 : 1;
}

}  // namespace
}  // namespace tokamak

int main(int argc, char** argv) {
  return tokamak::RunRole("tokamak-actuator", [&] {
    if (argc != 3)
      throw std::runtime_error("give two streams, CURRENTS and PLASMA; or run barlease-demo");
    return tokamak::Actuate(argv[1], argv[2]);
  });
}
