// The `sizes` part of `barlease-bench loop`: each scheme of Kato's figure 6, and a CPU core, over
// growing gain matrices.

#include <absl/strings/str_cat.h>

#include <cstring>
#include <deque>
#include <random>
#include <span>

#include "bench/papers/loop_driver.h"

namespace barlease::bench {
namespace {

// A frame of samples, and its right answer.
struct GainStep {
  std::vector<int16_t> samples;
  std::vector<tokamak::Currents> currents;
};
// Their number is a prime, so that a frame which is stale by a power of two cannot pass as right.
using GainSteps = std::array<GainStep, 7>;

// Works the answers out by the plainest arithmetic.
GainSteps StepsOf(GainShape shape) {
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): every run gets the same.
  GainSteps steps;
  for (auto& [samples, currents] : steps) {
    samples.resize(shape.inputs);
    for (int16_t& sample : samples) sample = static_cast<int16_t>(random());
    currents.resize(shape.outputs / tokamak::kCoils);
    for (int row = 0; row < shape.outputs; ++row) {
      int sum = 0;
      for (int i = 0; i < shape.inputs; ++i) sum += tokamak::Gain(row, i) * samples[i];
      currents[row / tokamak::kCoils].coil[row % tokamak::kCoils] = tokamak::Scale(sum);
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
        steps_(steps),
        gains_(processor, shape) {}

  void Round() { scheme_.starts_with("h+d") ? Staged(scheme_ == "h+d-graph") : Resident(); }

  void AddTo(Json& results) {
    results[scheme_] = ToJson(latencies_);
    results[scheme_]["wrong"] = wrong_;
  }

 private:
  void Resident() {
    std::vector<tokamak::Currents> currents(steps_[0].currents.size());
    LoopDriver loop(
        processor_,
        {.frame_bytes = std::span(steps_[0].samples).size_bytes(),
         .answers = currents.size(),
         .own_input = scheme_ != "hpin",
         .own_output = scheme_ == "dmap"},
        [&](void* input, void* output) { processor_->StartGains(gains_.JobOn(input, output)); });
    Run(currents.data(),
        [&](const int16_t* samples) { return loop.Trip(samples, currents.data()); });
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
    Run(reinterpret_cast<const tokamak::Currents*>(host.get() + in), [&](const int16_t* samples) {
      return Time([&] {
        std::memcpy(host.get(), samples, in);
        queue();
        processor_->Wait();
      });
    });
  }

  template <class Trip>
  void Run(const tokamak::Currents* currents, Trip trip) {
    const Pinned pinned(options_.cpu);
    const uint64_t warm_up = frames_ / 40 + 1;
    Duration spent{};
    for (uint64_t frame = 0; frame < warm_up + frames_ && spent < kLongestRound; ++frame) {
      const GainStep& step = steps_[frame % steps_.size()];
      const Duration took = trip(step.samples.data());
      wrong_ += std::equal(step.currents.begin(), step.currents.end(), currents) ? 0 : 1;
      if (frame < warm_up) continue;
      latencies_.Add(took);
      spent += took;
    }
  }

  static constexpr std::chrono::milliseconds kLongestRound{400};

  const std::string scheme_;
  const Processor& processor_;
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
      // Each further block would poll or be polled across PCIe, which nobody would build.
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
