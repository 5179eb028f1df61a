#include "barlease/stream.h"

#include <future>
#include <numeric>

#include "tests/gpu/gpu_lab.h"
#include "tests/gpu/stream_kernel.h"

namespace barlease::testing {
namespace {

#if BARLEASE_HAVE_CUDA

constexpr uint64_t kStreamPatienceNs = 10'000'000'000;

LeaseSpec WithGpuView() { return {.views = {View::kGpu}}; }

bool WriteNumbered(StreamWriter& writer, std::vector<uint64_t>& words) {
  std::iota(words.begin(), words.end(), writer.written() + 1);
  return writer.Write(std::as_bytes(std::span(words)), 10s, {.time_ns = 7}) == StreamStatus::kOk;
}

TEST_CASE("a kernel reads a stream in place under each policy") {
  constexpr uint64_t kFrames = 2000;
  const ReaderPolicy policy =
      GENERATE(ReaderPolicy::kLossless, ReaderPolicy::kLossy, ReaderPolicy::kLatest);
  const GpuLab lab;
  std::vector<uint64_t> words(4096);
  StreamWriter writer(lab.session, "cam",
                      {.element_type = "uint64", .shape = {words.size()}, .slots = 4});
  StreamReader reader(lab.session, "cam", {.policy = policy, .lease = WithGpuView()});
  LaunchStreamChecker(reader.gpu_stream(), kStreamPatienceNs);
  while (writer.written() < kFrames && WriteNumbered(writer, words)) continue;
  writer.Close();
  const StreamKernelResult result = AwaitStreamKernel();
  CHECK(result.last == StreamStatus::kClosed);
  CHECK(result.wrong == 0);
  CHECK(result.frames + result.missed == kFrames);
  CHECK(result.frames >= (policy == ReaderPolicy::kLossless ? kFrames : 1));
  CHECK(lab.session.Stream("cam").readers.at(0).frames_read == result.frames);
}

TEST_CASE("a kernel's stream reaches a latest reader and a lossless one") {
  constexpr uint64_t kFrames = 3000;
  const GpuLab lab;
  const StreamDescription frames{.element_type = "uint64", .shape = {kRelayedWords}};
  StreamWriter input(lab.session, "in", frames);
  StreamReader of_kernel(lab.session, "in",
                         {.policy = ReaderPolicy::kLatest, .lease = WithGpuView()});
  StreamWriter output(lab.session, "out", frames, {.device = "host", .lease = WithGpuView()});
  StreamReader latest(lab.session, "out", {.policy = ReaderPolicy::kLatest, .spin = 1s});
  StreamReader lossless(lab.session, "out", {.policy = ReaderPolicy::kLossless});
  const auto right_frames = [](StreamReader& reader, const auto& before_each) {
    std::vector<uint64_t> words(kRelayedWords);
    uint64_t right = 0;
    FrameInfo frame;
    while (right < kFrames && before_each() &&
           reader.Read(std::as_writable_bytes(std::span(words)), frame, 10s) == StreamStatus::kOk &&
           words.back() == right + kRelayedWords && frame.time_ns == 7) {
      ++right;
    }
    return right;
  };
  LaunchStreamRelay(of_kernel.gpu_stream(), output.gpu_stream(), kStreamPatienceNs);
  auto recorded =
      std::async(std::launch::async, [&] { return right_frames(lossless, [] { return true; }); });
  std::vector<uint64_t> words(kRelayedWords);
  CHECK(right_frames(latest, [&] { return WriteNumbered(input, words); }) == kFrames);
  CHECK(recorded.get() == kFrames);
  input.Close();
  const StreamKernelResult result = AwaitStreamKernel();
  CHECK(std::tuple(result.last, result.frames, result.wrong) ==
        std::tuple(StreamStatus::kClosed, kFrames, 0));
  FrameInfo frame;
  CHECK(lossless.Read({}, frame, 10s) == StreamStatus::kClosed);
}

#endif

TEST_CASE("long frames of a stream go to the GPU and back by DMA") {
  const GpuLab lab;
  const std::vector<uint8_t> sent = RandomBytes(3 * kMiB + 5);
  const LeaseSpec by_dma{.views = {View::kGpu}};
  StreamWriter writer(lab.session, "cam",
                      {.element_type = "uint8", .shape = {sent.size()}, .slots = 2},
                      {.lease = by_dma});
  StreamReader reader(lab.session, "cam", {.lease = by_dma});
  REQUIRE(writer.Write(std::as_bytes(std::span(sent)), 0s) == StreamStatus::kOk);
  std::vector<uint8_t> got(sent.size());
  FrameInfo frame;
  REQUIRE(reader.Read(std::as_writable_bytes(std::span(got)), frame, 0s) == StreamStatus::kOk);
  CHECK((got == sent));
}

}  // namespace
}  // namespace barlease::testing
