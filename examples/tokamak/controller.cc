// tokamak-controller SAMPLES CURRENTS gpu|cpu stream|tagged|trailer|placed [DEVICE]: multiplies
// each frame of samples by the gain matrix, in a resident kernel or on a CPU thread, until the
// sensor closes.
//
// The demo gives it two streams, and it creates the second on DEVICE, or else on `host`. The
// benchmarks also give it two buffers with bare channels, in either format. With `placed` it
// chooses where in the buffers two tagged channels lie, and prints their offsets.

#include <array>
#include <cinttypes>
#include <string>

#include "barlease/channel.h"
#include "barlease/stream.h"
#include "common/tokamak/plant.h"
#include "common/tokamak/streams.h"
#include "examples/tokamak/control_kernel.h"
#include "examples/tokamak/role.h"

namespace tokamak {
namespace {

using barlease::Format;

class CpuController {
 public:
  CpuController() {
    for (int coil = 0; coil < kCoils; ++coil) {
      for (int i = 0; i < kSensors; ++i)
        gains_[coil].sensor[i] = static_cast<int16_t>(Gain(coil, i));
    }
    std::printf("controller  a CPU thread\n");
    PrintReady();
  }

  const Currents& Answer(const Samples& samples) {
    for (int coil = 0; coil < kCoils; ++coil) {
      int sum = 0;
      for (int i = 0; i < kSensors; ++i) sum += gains_[coil].sensor[i] * samples.sensor[i];
      currents_.coil[coil] = Scale(sum);
    }
    return currents_;
  }

 private:
  std::array<Samples, kCoils> gains_{};
  Currents currents_{};
};

// Returns once the kernel has ended.
void ControlOnGpu([[maybe_unused]] const barlease::GpuView& input,
                  [[maybe_unused]] const barlease::GpuView& output,
                  [[maybe_unused]] const auto&... how) {
#if BARLEASE_HAVE_CUDA
  LaunchController(input, output, how...);
  std::printf("controller  resident kernel: reads device pointer %p, writes %p\n",
              input.pointer.As(), output.pointer.As());
  PrintReady();
  AwaitController();
#else
  throw std::runtime_error("this build has no CUDA kernel; build it again with nvcc");
#endif
}

int ControlStreams(const std::string& input, const std::string& output, bool gpu,
                   const std::string& device) {
  const barlease::Session session;
  const std::vector views = {gpu ? barlease::View::kGpu : barlease::View::kCpu};
  barlease::StreamReader reader(session, input,
                                {.policy = barlease::ReaderPolicy::kLatest,
                                 .element_type = "int16",
                                 .shape = {{kSensors}},
                                 .spin = SpinTime() + std::chrono::microseconds(5),
                                 .lease = {.views = views, .resident_loop = gpu}});
  barlease::StreamWriter writer(session, output, DescriptionOf(kCoils),
                                {.device = device, .transient = true, .lease = {.views = views}});
  if (gpu) {
    ControlOnGpu(reader.lease().gpu_view(), writer.lease().gpu_view(), reader.gpu_stream(),
                 writer.gpu_stream());
  } else {
    CpuController controller;
    Samples samples;
    barlease::FrameInfo frame;
    while (reader.Read(BytesOf(samples), frame, kPatience) == barlease::StreamStatus::kOk &&
           writer.Write(BytesOf(controller.Answer(samples)), kPatience, {frame.time_ns}) ==
               barlease::StreamStatus::kOk) {
    }
  }
  writer.Close();
  return 0;
}

template <Format kFormat>
void ControlOnCpu(const barlease::Window& input, const barlease::Window& output) {
  barlease::ChannelReader<Samples, kFormat> reader(input, barlease::Start::kNext, SpinTime());
  barlease::ChannelWriter<Currents, kFormat> writer(output);
  CpuController controller;
  Samples samples;
  while (reader.Read(samples, kPatience) == barlease::ReadStatus::kFrame)
    writer.Write(controller.Answer(samples));
  writer.Close();
}

int ControlChannels(const char* samples_buffer, const char* currents_buffer, bool gpu,
                    Format format) {
  const barlease::Session session;
  const std::vector views = {gpu ? barlease::View::kGpu : barlease::View::kCpu};
  const std::vector<barlease::Lease> leases = session.AcquireAll(
      {{.buffer = samples_buffer, .length = kChannelPage, .views = views, .resident_loop = gpu},
       {.buffer = currents_buffer,
        .length = kChannelPage,
        .access = barlease::Access::kWrite,
        .views = views}});
  if (gpu) {
    ControlOnGpu(leases[0].gpu_view(), leases[1].gpu_view(), format);
  } else {
    (format == Format::kTagged
         ? ControlOnCpu<Format::kTagged>
         : ControlOnCpu<Format::kTrailer>)(leases[0].window(), leases[1].window());
  }
  return 0;
}

int ControlPlaced(const char* samples_buffer, const char* currents_buffer) {
  const barlease::Session session;
  const std::vector both = {barlease::View::kCpu, barlease::View::kGpu};
  // The measurement writes both buffers, so it comes before the sensor has its lease.
  barlease::Lease samples = session.Acquire(
      {.buffer = samples_buffer, .access = barlease::Access::kWrite, .views = both});
  const barlease::Lease currents = session.Acquire(
      {.buffer = currents_buffer, .access = barlease::Access::kWrite, .views = both});
  const barlease::Placement placement = barlease::FindPlacement(
      {samples.window(), samples.gpu_view(), barlease::kChannelBytes<Samples>},
      {currents.window(), currents.gpu_view(), barlease::kChannelBytes<Currents>});
  samples.Release();
  samples = session.Acquire(
      {.buffer = samples_buffer, .views = {barlease::View::kGpu}, .resident_loop = true});
  std::printf("%" PRIu64 " %" PRIu64 "\n", placement.input_offset, placement.output_offset);
  ControlOnGpu(samples.gpu_view(), currents.gpu_view(), Format::kTagged, placement);
  return 0;
}

}  // namespace
}  // namespace tokamak

int main(int argc, char** argv) {
  return tokamak::RunRole("tokamak-controller", [&] {
    const std::vector<std::string> words(argv, argv + argc);
    if (argc == 5 && words[3] == "gpu" && words[4] == "placed")
      return tokamak::ControlPlaced(argv[1], argv[2]);
    if (argc < 5 || argc > 6 || (words[3] != "gpu" && words[3] != "cpu") ||
        (words[4] != "stream" && words[4] != "tagged" && words[4] != "trailer")) {
      throw std::runtime_error(
          "give SAMPLES CURRENTS gpu|cpu stream|tagged|trailer|placed [DEVICE]; or run "
          "barlease-demo");
    }
    if (words[4] == "stream")
      return tokamak::ControlStreams(words[1], words[2], words[3] == "gpu",
                                     argc == 6 ? words[5] : "host");
    return tokamak::ControlChannels(
        argv[1], argv[2], words[3] == "gpu",
        words[4] == "tagged" ? barlease::Format::kTagged : barlease::Format::kTrailer);
  });
}
