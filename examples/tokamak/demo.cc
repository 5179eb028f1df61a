// barlease-demo: starts a broker, then a sensor's driver, a controller and an actuator's driver as
// three processes, and lets a control loop run through their streams.

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include "barlease/stream.h"
#include "common/cli/flags.h"
#include "common/launch/private_broker.h"
#include "common/tokamak/plant.h"
#include "examples/tokamak/role.h"

namespace tokamak {
namespace {

struct Options {
  std::string socket;
  std::string device;
  bool dmap = false;
};

// Returns what the child prints before it is ready.
std::string AwaitReady(barlease::ChildProcess& child) {
  std::string text;
  while (const std::optional<std::string> line = child.ReadLine()) {
    if (line == "ready") return text;
    text += "  " + *line + "\n";
  }
  throw std::runtime_error("one of the three processes did not start");
}

bool SecondWriterIsRefused(const barlease::Session& session, const std::string& stream) {
  try {
    const barlease::StreamWriter second(session, stream);
  } catch (const barlease::ConflictError& error) {
    std::printf("\nA second writer is refused:\n  %s\n\n", error.what());
    return true;
  }
  return false;
}

int Demo(Options options) {
  std::optional<barlease::PrivateBroker> broker;
  if (options.socket.empty()) options.socket = broker.emplace().socket();
  const barlease::Session session({.socket = options.socket});
  if (BARLEASE_HAVE_CUDA == 0 && options.device.empty() && session.Devices().size() > 1) {
    std::printf("This build has no CUDA kernel, so the demo leaves the GPU alone.\n");
    options.device = "host";
  }

  const auto named = [&](const char* name) {
    return broker ? name : absl::StrCat(name, "-", getpid());
  };
  const std::string currents = named("currents");
  const std::string plasma = named("plasma");
  const barlease::ChildOptions child{.environment = {"BARLEASE_SOCKET=" + options.socket}};
  using barlease::SiblingProgram;
  barlease::ChildProcess sensor(
      {SiblingProgram("tokamak-sensor"), named("samples"), plasma, options.device}, child);
  const std::string of_sensor = AwaitReady(sensor);
  const barlease::StreamInfo samples = session.Stream(named("samples"));
  const std::vector<barlease::DeviceInfo> devices = session.Devices();
  const auto device = std::ranges::find(devices, samples.device, &barlease::DeviceInfo::name);
  if (device == devices.end()) throw std::runtime_error(samples.device + " has gone");
  const bool gpu = device->kind == barlease::DeviceKind::kCuda;
  std::printf("A tokamak's control loop, %d inputs and %d outputs, on %s (%s)\n\n", kSensors,
              kCoils, device->name.c_str(), device->description.c_str());
  std::printf("%s", of_sensor.c_str());

  // A store crosses PCIe without waiting and a load waits, so each frame is stored where its
  // reader is: the samples in the GPU, the currents in the host.
  barlease::ChildProcess controller(
      {SiblingProgram("tokamak-controller"), samples.name, currents, gpu ? "gpu" : "cpu", "stream",
       options.dmap ? samples.device : "host"},
      child);
  std::printf("%s", AwaitReady(controller).c_str());
  barlease::ChildProcess actuator({SiblingProgram("tokamak-actuator"), currents, plasma}, child);
  std::printf("%s", AwaitReady(actuator).c_str());
  if (!SecondWriterIsRefused(session, samples.name))
    throw std::runtime_error("a second writer got in");

  sensor.Send("\n");
  std::printf("%s", actuator.ReadToEnd().c_str());
  std::printf("%s", sensor.ReadToEnd().c_str());
  return (sensor.Wait() | controller.Wait() | actuator.Wait()) == 0 ? 0 : 1;
}

}  // namespace
}  // namespace tokamak

int main(int argc, char** argv) {
  return tokamak::RunRole("barlease-demo", [&] {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    tokamak::Options options;
    CLI::App app("Runs a plasma control loop through streams.", "barlease-demo");
    app.add_option("--socket", options.socket, "Use this broker, not a private one")
        ->type_name("PATH");
    app.add_option("--device", options.device, "Where the samples go (the first GPU, else host)");
    app.add_flag("--dmap", options.dmap, "Put the currents there too, as the paper's Dmap does");
    if (const std::optional<int> status = barlease::flags::Parse(app, argc, argv)) return *status;
    return tokamak::Demo(options);
  });
}
