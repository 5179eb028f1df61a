// `barlease-bench stream`: what streams cost. The parts in Python are in python_streams.py.

#include "barlease/stream.h"
#include "barlease/copier.h"

#include "bench/control_loop.h"
#include "bench/embedded.h"
#include "common/cuda/driver.h"
#include "common/tokamak/streams.h"

namespace barlease::bench {
namespace {

Json InPython(const Testbed& testbed, const Options& options) {
  std::vector<std::string> arguments = {std::to_string(options.rounds),
                                        std::to_string(options.CountOr(20'000, 200))};
  for (const char* part : {"trip", "readers", "idle"}) {
    if (options.Runs(part)) arguments.emplace_back(part);
  }
  return arguments.size() == 2 ? Json::object()
                               : testbed.RunPython(kPythonStreamsSource, arguments);
}

// As ControlLoop, through two streams.
class StreamLoop final : public ShotDriver {
 public:
  StreamLoop(const Testbed& testbed, const Scheme& scheme, const std::string& name)
      : writer_(
            testbed.session(), name + "-samples", tokamak::DescriptionOf(tokamak::kSensors),
            {.device = scheme.samples_on_gpu ? testbed.device().name : "host", .transient = true}),
        controller_({SiblingProgram("tokamak-controller"), name + "-samples", name + "-currents",
                     scheme.controller_on_gpu ? "gpu" : "cpu", "stream"},
                    {.environment = {"BARLEASE_SOCKET=" + testbed.socket(),
                                     "CUDA_VISIBLE_DEVICES=" + testbed.device().uuid}}) {
    while (controller_.ReadLine().value_or("") != "ready") {
      if (!controller_.Running()) throw std::runtime_error("the controller did not start");
    }
    reader_.emplace(testbed.session(), name + "-currents",
                    StreamReaderOptions{.policy = ReaderPolicy::kLatest, .spin = kChannelSpin});
    for (uint64_t i = 0; i < kWarmUpFrames; ++i) Step();
  }

  void Finish() override {
    reader_->Close();
    writer_.Close();
    if (controller_.Wait() != 0) throw std::runtime_error("the controller failed");
  }

 private:
  Duration Trip(const tokamak::Samples& samples, tokamak::Currents& currents) override {
    FrameInfo frame;
    const auto start = std::chrono::steady_clock::now();
    const bool answered =
        writer_.Write(tokamak::BytesOf(samples), {}) == StreamStatus::kOk &&
        reader_->Read(tokamak::BytesOf(currents), frame, tokamak::kPatience) == StreamStatus::kOk;
    const Duration took = std::chrono::steady_clock::now() - start;
    if (!answered) throw std::runtime_error("the controller does not answer");
    return took;
  }

  StreamWriter writer_;
  ChildProcess controller_;
  std::optional<StreamReader> reader_;
};

Json LoopBesideChannels(const Testbed& testbed, const Options& options) {
  const Scheme scheme = SchemesOf(testbed).front();
  const uint64_t frames = options.CountOr(200'000, 400);
  LoopSeries streams;
  LoopSeries channels;
  for (uint64_t round = 0; round < options.rounds; ++round) {
    const std::string name = "bench-" + std::to_string(getpid()) + "-" + std::to_string(round);
    streams.RunRound(StreamLoop(testbed, scheme, name), frames, options.cpu);
    channels.RunRound(ControlLoop<Format::kTagged>(testbed, scheme), frames, options.cpu);
  }
  Json result = {{"scheme", scheme.name},
                 {"streams", streams.Summarize()},
                 {"channels", channels.Summarize()}};
  result["p50_over_channels"] = Ratio(result["streams"]["p50_us"], result["channels"]["p50_us"]);
  return result;
}

// Writes frames of 8 MiB from pinned memory, in turn with cuMemcpy into the same stream's slots.
Json LargeFrames(const Testbed& testbed, const Options& options) {
  constexpr uint64_t kBytes = uint64_t{8} << 20;
  StreamWriter writer(
      testbed.session(), "bench-" + std::to_string(getpid()) + "-large",
      {.element_type = "uint8", .shape = {kBytes}},
      {.device = testbed.device().name, .transient = true, .lease = WriteSpec(/*gpu_view=*/true)});
  StreamReader reader(testbed.session(), writer.info().name,
                      {.policy = ReaderPolicy::kLatest, .lease = WriteSpec(/*gpu_view=*/true)});
  std::string problem;
  const cuda::Driver* driver = cuda::LoadDriver(problem);
  const GpuView gpu = writer.lease().gpu_view();
  cuda::Context context = nullptr;
  if (driver == nullptr ||
      driver->cuDevicePrimaryCtxRetain(&context, gpu.ordinal) != cuda::kSuccess ||
      driver->cuCtxPushCurrent(context) != cuda::kSuccess) {
    throw std::runtime_error("CUDA does not start: " + problem);
  }
  const std::shared_ptr<std::byte> pinned =
      Copier(testbed.session(), writer.lease()).AllocatePinned(kBytes);
  const std::span frame(pinned.get(), kBytes);
  std::vector<std::byte> back(kBytes);
  const uint64_t count = options.CountOr(200, 4);
  std::vector<double> ours;
  std::vector<double> theirs;
  uint64_t wrong = 0;
  for (uint64_t round = 0; round < options.rounds; ++round) {
    std::ranges::fill(frame, static_cast<std::byte>(round + 1));
    const auto each = [&](const auto& copy) {
      return Microseconds(Time([&] {
               for (uint64_t i = 0; i < count; ++i) wrong += copy() ? 0 : 1;
             })) /
             static_cast<double>(count);
    };
    ours.push_back(each([&] { return writer.Write(frame, {}) == StreamStatus::kOk; }));
    FrameInfo last;
    wrong +=
        reader.Read(back, last, {}) == StreamStatus::kOk && std::ranges::equal(back, frame) ? 0 : 1;
    StreamSlot slot;
    if (writer.Reserve(slot, {}) != StreamStatus::kOk)
      throw std::runtime_error("the stream has no room");
    const DevicePointer target = writer.OnGpu(slot, /*cuda_stream=*/nullptr);
    theirs.push_back(each([&] {
      return driver->cuMemcpyHtoD(target.value, frame.data(), kBytes) == cuda::kSuccess;
    }));
    writer.Withdraw();
  }
  return {{"write_us", Rounded(Median(ours))},
          {"cuMemcpy_us", Rounded(Median(theirs))},
          {"of_cuMemcpy_rate", Ratio(Median(theirs), Median(ours))},
          {"wrong", wrong}};
}

}  // namespace

Json Streams(const Options& options) {
  const Testbed testbed(options);
  Json report = testbed.Report(InPython(testbed, options));
  if (options.Runs("loop")) {
    if (!testbed.runs_kernels()) report["not_run"]["gpu"] = testbed.WhyNoKernels() + kStandIn;
    report["loop"] = LoopBesideChannels(testbed, options);
  }
  if (options.Runs("copy") && testbed.on_gpu()) report["copy"] = LargeFrames(testbed, options);
  if (options.Runs("copy") && !testbed.on_gpu()) report["not_run"]["copy"] = "it needs a GPU";
  return report;
}

}  // namespace barlease::bench
