// tokamak-actuator CURRENTS PLASMA: a coil amplifier's driver. It needs no CUDA and no privilege.
//
// It checks each frame of currents against the reference, until the controller closes the channel.

#include "barlease/channel.h"
#include "common/tokamak/plant.h"
#include "examples/tokamak/role.h"

namespace tokamak {
namespace {

int Actuate(const char* currents_buffer, const char* plasma_buffer) {
  const barlease::Session session;
  barlease::Lease input = session.Acquire({.buffer = currents_buffer, .length = kChannelPage});
  const barlease::Lease plasma =
      session.Acquire({.buffer = plasma_buffer, .access = barlease::Access::kWrite});
  PrintWindow("actuator", input);
  barlease::ChannelReader<Currents> reader(input.window(), barlease::Start::kNext, SpinTime());
  barlease::ChannelWriter<Arrival> arrivals(plasma.window());
  barlease::Meter meter(session, "tokamak");
  reader.set_meter(&meter);
  const Shot shot;
  PrintReady();

  uint64_t frames = 0;
  uint64_t wrong = 0;
  Currents currents;
  barlease::ReadStatus status{};
  while ((status = reader.Read(currents, kPatience)) == barlease::ReadStatus::kFrame) {
    arrivals.Write({std::chrono::steady_clock::now()});
    wrong += currents == shot.currents(++frames) ? 0 : 1;
  }
  input.Release();
  if (status != barlease::ReadStatus::kClosed)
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
      throw std::runtime_error("give two buffers, CURRENTS and PLASMA; or run barlease-demo");
    return tokamak::Actuate(argv[1], argv[2]);
  });
}
