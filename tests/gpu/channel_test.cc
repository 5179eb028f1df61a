#include <atomic>
#include <future>

#include "barlease/channel.h"
#include "tests/gpu/gpu_lab.h"
#include "tests/gpu/relay_kernel.h"

namespace barlease::testing {
namespace {

#if BARLEASE_HAVE_CUDA

constexpr uint64_t kTenSeconds = 10'000'000'000;

Lease NewChannel(const GpuLab& lab, const std::string& name, const std::string& device) {
  lab.session.CreateBuffer(name, kPage, {.device = device});
  return lab.session.Acquire(
      {.buffer = name, .access = Access::kWrite, .views = {View::kCpu, View::kGpu}});
}

template <Format kFormat>
void RaceThroughKernel(const std::string& in_device, const std::string& out_device,
                       bool guess = false) {
  INFO(in_device << " to " << out_device << (guess ? ", guessing" : ""));
  const GpuLab lab;
  const Lease in = NewChannel(lab, "in", in_device);
  const Lease out = NewChannel(lab, "out", out_device);
  ChannelWriter<RelayFrame, kFormat> writer(in.window());
  ChannelReader<RelayFrame, kFormat> reader(out.window());
  LaunchRelay(kFormat, in.gpu_view(), out.gpu_view(), kTenSeconds, guess);
  RelayFrame frame{};
  writer.Write(RelayFrame::Of(1));
  REQUIRE(reader.Read(frame, 10s) == ReadStatus::kFrame);

  // Bursts overrun the readers, past several wraps. A fast CPU leaves the kernel no gap to catch a
  // frame in, so now and then the writer waits for its frame to come back.
  constexpr uint64_t kFrames = 400'000;
  std::atomic<uint64_t> last = 0;
  std::future<void> writing = std::async(std::launch::async, [&] {
    for (uint64_t number = 2; number <= kFrames; ++number) {
      writer.Write(RelayFrame::Of(number));
      if (number % 8 == 0) in.window().Flush();
      while (number % 2000 == 0 && last < number) std::this_thread::yield();
    }
    writer.Close();
  });
  uint64_t received = 1;
  uint64_t torn = 0;
  for (; reader.Read(frame, 10s) == ReadStatus::kFrame; ++received) {
    torn += frame.Whole() && frame.Number() > last ? 0 : 1;
    last = frame.Number();
  }
  // This also ends the writer's wait if the kernel has stopped early.
  const uint64_t last_read = last.exchange(UINT64_MAX);
  writing.get();
  const RelayResult relay = AwaitRelay();
  CHECK(relay.last == ReadStatus::kClosed);
  CHECK(relay.wrong == 0);
  CHECK(relay.frames > 100);
  CHECK(relay.frames + relay.missed == kFrames);
  CHECK(torn == 0);
  CHECK(last_read == kFrames);
  CHECK(received + reader.missed() == relay.frames);
}

TEST_CASE("a kernel and the CPU never take a torn frame and count what they miss") {
  for (const auto& [in, out] : {std::pair("cuda:0", "host"), std::pair("host", "cuda:0")}) {
    RaceThroughKernel<Format::kTagged>(in, out);
    RaceThroughKernel<Format::kTrailer>(in, out);
    RaceThroughKernel<Format::kTrailer>(in, out, /*guess=*/true);
  }
}

TEST_CASE("a kernel's wait ends at its deadline and its successor goes on counting") {
  const GpuLab lab;
  const Lease in = NewChannel(lab, "in", "cuda:0");
  const Lease out = NewChannel(lab, "out", "host");
  ChannelWriter<RelayFrame> writer(in.window());
  ChannelReader<RelayFrame> reader(out.window());
  for (uint64_t number = 1; number <= 2; ++number) {
    writer.Write(RelayFrame::Of(number));
    in.window().Flush();
    LaunchRelay(Format::kTagged, in.gpu_view(), out.gpu_view(), 1'000'000);
    const RelayResult relay = AwaitRelay();
    CHECK(relay.last == ReadStatus::kTimedOut);
    CHECK(relay.frames == 1);
    RelayFrame frame{};
    CHECK(reader.Read(frame, 0s) == ReadStatus::kFrame);
    CHECK(reader.sequence() == number);
    CHECK(reader.Read(frame, 0s) == ReadStatus::kClosed);
  }
}

TEST_CASE("the demo runs on the GPU with no wrong frame") {
  RequireGpu();
  const Output demo = Run({"barlease-demo"});
  CHECK(demo.status == 0);
  CHECK_THAT(demo.text, Says("on cuda:0") && Says(", physical 0x") && Says(": 0 wrong, 0 missed"));
}

#else

TEST_CASE("kernels read and write channels") { Skip("it needs a build with nvcc"); }

#endif

}  // namespace
}  // namespace barlease::testing
