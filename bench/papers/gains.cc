// The `sizes` part of `barlease-bench loop`: each scheme of Kato's figure 6, and a CPU core, over
// growing gain matrices. The schemes with no copies are a barlease::Loop.

#include <absl/strings/str_cat.h>

#include <cstring>
#include <deque>
#include <random>
#include <span>

#include "barlease/loop.h"
#include "bench/papers/loop_driver.h"
#include "common/tokamak/streams.h"

namespace barlease::bench {
namespace {

// A frame of samples, and its right answer.
struct GainStep {
  std::vector<int16_t> samples;
  std::vector<int16_t> currents;
};
// Their number is a prime, so that a frame which is stale by a power of two cannot pass as right.
using GainSteps = std::array<GainStep, 7>;

// Works the answers out by the plainest arithmetic.
GainSteps StepsOf(GainShape shape) {
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): every run gets the same.
  GainSteps steps;
  for (auto& [samples, currents] : steps) {
    samples.resize(shape.inputs);
    // No sum of these is too large for a current, or inexact as a float.
    for (int16_t& sample : samples)
      sample = static_cast<int16_t>(static_cast<int>(random() % 2001) - 1000);
    currents.resize(shape.outputs);
    for (int row = 0; row < shape.outputs; ++row) {
      int sum = 0;
      for (int i = 0; i < shape.inputs; ++i) sum += tokamak::Gain(row, i) * samples[i];
      currents[row] = tokamak::Scale(sum);
    }
  }
  return steps;
}

// Times one scheme's frames, over all rounds.
class GainTrial {
 public:
  GainTrial(std::string scheme, const Processor& processor, GainShape shape, const GainSteps& steps)
      : scheme_(std::move(scheme)),
        processor_(processor),
        shape_(shape),
        steps_(steps),
        gains_(processor, shape) {}

  void Round() {
    if (scheme_.starts_with("h+d")) return Staged(scheme_ == "h+d-graph");
    scheme_ == "cpu" ? OnOneCore() : InALoop();
  }

  void AddTo(Json& results) {
    results[scheme_] = ToJson(latencies_);
    results[scheme_]["wrong"] = wrong_;
  }

 private:
  void InALoop() {
    const Testbed& testbed = processor_.testbed();
    const auto inputs = static_cast<uint32_t>(shape_.inputs);
    const auto outputs = static_cast<uint32_t>(shape_.outputs);
    std::vector<float> gains(size_t{inputs} * outputs);
    for (int i = 0; i < std::ssize(gains); ++i)
      gains[i] = static_cast<float>(tokamak::Gain(i / shape_.inputs, i % shape_.inputs));
    const std::string& gpu = testbed.device().name;
    const std::string name = "bench-" + std::to_string(getpid());
    {
      StreamWriter writer(testbed.session(), name + "-samples", tokamak::DescriptionOf(inputs),
                          {.device = scheme_ == "hpin" ? "host" : gpu});
      barlease::Loop loop(testbed.session(),
                          {.layers = {{inputs, outputs, gains}},
                           .output_type = "int16",
                           .scaling = {.output_scale = 1.0F / 512}},
                          name + "-samples", name + "-currents",
                          {.device = scheme_ == "dmap" ? gpu : "host", .on_gpu = true});
      StreamReader reader(testbed.session(), name + "-currents",
                          {.policy = ReaderPolicy::kLatest, .spin = tokamak::kPatience});
      std::vector<int16_t> currents(outputs);
      // The library rounds where the other schemes cut off.
      Run(currents.data(), /*slack=*/1, [&](std::span<const int16_t> samples) {
        return Time([&] {
          FrameInfo frame;
          if (writer.Write(std::as_bytes(samples), {}) != StreamStatus::kOk ||
              reader.Read(std::as_writable_bytes(std::span(currents)), frame, tokamak::kPatience) !=
                  StreamStatus::kOk)
            throw std::runtime_error("the loop does not answer");
        });
      });
    }
    for (const char* stream : {"-samples", "-currents"})
      testbed.session().DeleteStream(name + stream);
  }

  void OnOneCore() {
    std::vector<tokamak::Currents> currents(shape_.outputs / tokamak::kCoils);
    LoopDriver loop(
        processor_,
        {.frame_bytes = std::span(steps_[0].samples).size_bytes(), .answers = currents.size()},
        [&](void* input, void* output) { processor_->StartGains(gains_.JobOn(input, output)); });
    Run(currents[0].coil, /*slack=*/0, [&](std::span<const int16_t> samples) {
      return loop.Trip(samples.data(), currents.data());
    });
  }

  // Copies from and to pinned memory, on one stream, with one wait.
  void Staged(bool graph) {
    const size_t in = std::span(steps_[0].samples).size_bytes();
    const size_t out = std::span(steps_[0].currents).size_bytes();
    const std::shared_ptr<std::byte> device = processor_->AllocateOnDevice(in + out);
    const std::shared_ptr<std::byte> host = processor_->AllocatePinned(in + out);
    std::function<void()> queue = [&] {
      processor_->CopyIn(device.get(), host.get(), in);
      processor_->ApplyGains(gains_.JobOn(device.get(), device.get() + in));
      processor_->CopyOut(host.get() + in, device.get() + in, out);
    };
    if (graph) {
      // CUDA loads the kernel at its first launch.
      queue();
      processor_->Wait();
      queue = processor_->Record(queue);
    }
    Run(reinterpret_cast<const int16_t*>(host.get() + in), /*slack=*/0,
        [&](std::span<const int16_t> samples) {
          return Time([&] {
            std::memcpy(host.get(), samples.data(), in);
            queue();
            processor_->Wait();
          });
        });
  }

  template <class Trip>
  void Run(const int16_t* currents, int slack, Trip trip) {
    const Pinned pinned(options_.cpu);
    const uint64_t warm_up = frames_ / 40 + 1;
    Duration spent{};
    for (uint64_t frame = 0; frame < warm_up + frames_ && spent < kLongestRound; ++frame) {
      const GainStep& step = steps_[frame % steps_.size()];
      const Duration took = trip(step.samples);
      const auto near = [&](int one, int other) { return std::abs(one - other) <= slack; };
      wrong_ += std::equal(step.currents.begin(), step.currents.end(), currents, near) ? 0 : 1;
      if (frame < warm_up) continue;
      latencies_.Add(took);
      spent += took;
    }
  }

  static constexpr std::chrono::milliseconds kLongestRound{400};

  const std::string scheme_;
  const Processor& processor_;
  const GainShape shape_;
  const GainSteps& steps_;
  const GainMatrix gains_;
  const Options& options_ = processor_.testbed().options();
  const uint64_t frames_ = options_.CountOr(40'000, 20);
  Latencies latencies_{frames_ * options_.rounds};
  uint64_t wrong_ = 0;
};

}  // namespace

Json GainSizes(const Testbed& testbed, const Options& options) {
  const Processor processor(testbed);
  const Processor cpu(testbed, /*gpu=*/false);
  Json sizes = Json::object();
  for (const GainShape shape : kGainShapes) {
    const GainSteps steps = StepsOf(shape);
    std::deque<GainTrial> trials;
    for (const std::string scheme : {"h+d", "h+d-graph", "hpin", "dmap", "bar1-host", "cpu"}) {
      if (!Chosen(options.schemes, scheme)) continue;
      if (!processor.is_gpu() && scheme != "cpu" && scheme != "h+d") continue;
      // Kato's other two schemes are run at the tokamak's sizes alone.
      if (shape.outputs > tokamak::kCoils && (scheme == "hpin" || scheme == "dmap")) continue;
      trials.emplace_back(scheme, scheme == "cpu" ? cpu : processor, shape, steps);
    }
    for (uint64_t round = 0; round < options.rounds; ++round) {
      for (GainTrial& trial : trials) trial.Round();
    }
    if (trials.empty()) continue;
    Json& results = sizes[absl::StrCat(shape.inputs, "x", shape.outputs)];
    for (GainTrial& trial : trials) trial.AddTo(results);
    if (!results.contains("bar1-host")) continue;
    for (Json& result : results)
      result["p50_over_bar1-host"] = Ratio(result["p50_us"], results["bar1-host"]["p50_us"]);
  }
  return sizes;
}

}  // namespace barlease::bench
