// tokamak-controller SAMPLES CURRENTS gpu|cpu tagged|trailer: multiplies each frame of samples by
// the gain matrix, in a resident kernel or on a CPU thread, until the sensor closes its channel.

#include <array>
#include <string>

#include "barlease/channel.h"
#include "common/tokamak/plant.h"
#include "examples/tokamak/control_kernel.h"
#include "examples/tokamak/role.h"

namespace tokamak {
namespace {

using barlease::Format;

template <Format kFormat>
void ControlOnCpu(const barlease::Window& input, const barlease::Window& output) {
  std::array<Samples, kCoils> gains{};
  for (int coil = 0; coil < kCoils; ++coil) {
    for (int i = 0; i < kSensors; ++i) gains[coil].sensor[i] = static_cast<int16_t>(Gain(coil, i));
  }
  barlease::ChannelReader<Samples, kFormat> reader(input, barlease::Start::kNext, SpinTime());
  barlease::ChannelWriter<Currents, kFormat> writer(output);
  PrintReady();
  Samples samples;
  Currents currents;
  while (reader.Read(samples, kPatience) == barlease::ReadStatus::kFrame) {
    for (int coil = 0; coil < kCoils; ++coil) {
      int sum = 0;
      for (int i = 0; i < kSensors; ++i) sum += gains[coil].sensor[i] * samples.sensor[i];
      currents.coil[coil] = Scale(sum);
    }
    writer.Write(currents);
  }
  writer.Close();
}

int Control(const char* samples_buffer, const char* currents_buffer, bool gpu, Format format) {
  const barlease::Session session;
  const std::vector views = {gpu ? barlease::View::kGpu : barlease::View::kCpu};
  const std::vector<barlease::Lease> leases = session.AcquireAll(
      {{.buffer = samples_buffer, .length = kChannelPage, .views = views, .resident_loop = gpu},
       {.buffer = currents_buffer,
        .length = kChannelPage,
        .access = barlease::Access::kWrite,
        .views = views}});
  if (gpu) {
#if BARLEASE_HAVE_CUDA
    LaunchController(leases[0].gpu_view(), leases[1].gpu_view(), format);
    std::printf("controller  resident kernel: reads device pointer %p, writes %p\n",
                leases[0].gpu_view().pointer.As(), leases[1].gpu_view().pointer.As());
    PrintReady();
    AwaitController();
#else
    throw std::runtime_error("this build has no CUDA kernel; build it again with nvcc");
#endif
  } else {
    std::printf("controller  a CPU thread\n");
    (format == Format::kTagged
         ? ControlOnCpu<Format::kTagged>
         : ControlOnCpu<Format::kTrailer>)(leases[0].window(), leases[1].window());
  }
  return 0;
}

}  // namespace
}  // namespace tokamak

int main(int argc, char** argv) {
  return tokamak::RunRole("tokamak-controller", [&] {
    const std::vector<std::string> words(argv, argv + argc);
    if (argc != 5 || (words[3] != "gpu" && words[3] != "cpu") ||
        (words[4] != "tagged" && words[4] != "trailer")) {
      throw std::runtime_error(
          "give SAMPLES CURRENTS gpu|cpu tagged|trailer; or run barlease-demo");
    }
    return tokamak::Control(
        argv[1], argv[2], words[3] == "gpu",
        words[4] == "tagged" ? barlease::Format::kTagged : barlease::Format::kTrailer);
  });
}
