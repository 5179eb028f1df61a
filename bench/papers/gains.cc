// The `sizes` part of `barlease-bench loop`: each scheme of Kato's figure 6, and a CPU core, over
// growing gain matrices.

#include <absl/strings/str_cat.h>

#include <cstring>
#include <map>
#include <random>

#include "bench/papers/loop_driver.h"

namespace barlease::bench {
namespace {

// Frames and their right answers, by the plainest arithmetic.
class GainProblem {
 public:
  explicit GainProblem(GainShape shape) : shape_(shape), gains_(GainsOf(shape)) {
    std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): every run gets the same.
    for (Step& step : steps_) {
      step.samples.resize(shape.inputs);
      for (int16_t& sample : step.samples) sample = static_cast<int16_t>(random());
      step.currents.resize(shape.outputs / tokamak::kCoils);
      const int8_t* gain = gains_.data();
      for (int row = 0; row < shape.outputs; ++row) {
        int sum = 0;
        for (const int16_t sample : step.samples) sum += *gain++ * sample;
        step.currents[row / tokamak::kCoils].coil[row % tokamak::kCoils] = tokamak::Scale(sum);
      }
    }
  }

  GainShape shape() const { return shape_; }
  const std::vector<int8_t>& gains() const { return gains_; }
  size_t sample_bytes() const { return shape_.inputs * sizeof(int16_t); }
  size_t answers() const { return shape_.outputs / tokamak::kCoils; }
  const int16_t* samples(uint64_t frame) const { return steps_[frame % kSteps].samples.data(); }
  bool IsRight(uint64_t frame, const tokamak::Currents* currents) const {
    const auto& right = steps_[frame % kSteps].currents;
    return std::equal(right.begin(), right.end(), currents);
  }

 private:
  // A prime, so that a frame which is stale by a power of two cannot pass for the right one.
  static constexpr size_t kSteps = 7;
  struct Step {
    std::vector<int16_t> samples;
    std::vector<tokamak::Currents> currents;
  };

  const GainShape shape_;
  const std::vector<int8_t> gains_;
  std::array<Step, kSteps> steps_;
};

// One scheme's frames, over all rounds.
class GainTrial {
 public:
  GainTrial(const Processor& processor, const GainProblem& problem, const Options& options)
      : processor_(processor),
        problem_(problem),
        options_(options),
        frames_(options.CountOr(40'000, 20)),
        gains_(processor, problem.gains().size(), /*own=*/true),
        latencies_(frames_ * options.rounds) {
    gains_.window().Write(0, problem.gains().data(), problem.gains().size());
    gains_.window().Flush();
  }

  void Round(const std::string& scheme) {
    scheme.starts_with("h+d") ? Staged(scheme == "h+d-graph") : Resident(scheme);
  }

  Json Result() {
    Json result = ToJson(latencies_.Summarize());
    result["wrong"] = wrong_;
    return result;
  }

 private:
  void Resident(const std::string& scheme) {
    LoopDriver loop(
        processor_,
        {.frame_bytes = problem_.sample_bytes(),
         .answers = problem_.answers(),
         .own_input = scheme != "hpin",
         .own_output = scheme == "dmap"},
        [&](void* samples, void* currents) { processor_->StartGains(JobOn(samples, currents)); });
    std::vector<tokamak::Currents> currents(problem_.answers());
    Run(currents.data(),
        [&](const int16_t* samples) { return loop.Trip(samples, currents.data()); });
  }

  // From pinned memory, on one stream, with one wait.
  void Staged(bool graph) {
    const size_t in = problem_.sample_bytes();
    const size_t out = problem_.answers() * sizeof(tokamak::Currents);
    const std::shared_ptr<std::byte> device = processor_->AllocateOnDevice(in + out);
    const std::shared_ptr<std::byte> host = processor_->AllocatePinned(in + out);
    std::function<void()> queue = [&] {
      processor_->CopyIn(device.get(), host.get(), in);
      processor_->ApplyGains(JobOn(device.get(), device.get() + in));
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
      const Duration took = trip(problem_.samples(frame));
      wrong_ += problem_.IsRight(frame, currents) ? 0 : 1;
      if (frame < warm_up) continue;
      latencies_.Add(took);
      spent += took;
    }
  }

  GainJob JobOn(void* samples, void* currents) const {
    return {problem_.shape(), gains_.As<int8_t>(), samples, currents};
  }

  static constexpr std::chrono::milliseconds kLongestRound{400};

  const Processor& processor_;
  const GainProblem& problem_;
  const Options& options_;
  const uint64_t frames_;
  const Region gains_;
  Latencies latencies_;
  uint64_t wrong_ = 0;
};

}  // namespace

Json GainSizes(const Bed& bed, const Options& options) {
  const Processor processor(bed);
  const Processor cpu(bed, /*gpu=*/false);
  Json sizes = Json::object();
  for (const GainShape shape : kGainShapes) {
    const GainProblem problem(shape);
    std::vector<std::pair<std::string, std::unique_ptr<GainTrial>>> trials;
    for (const std::string scheme : {"h+d", "h+d-graph", "hpin", "dmap", "bar1-host", "cpu"}) {
      if (!Options::Chosen(options.schemes, scheme)) continue;
      if (!processor.is_gpu() && scheme != "cpu" && scheme != "h+d") continue;
      // Each further block would poll or be polled across PCIe, which nobody would build.
      if (problem.answers() > 1 && (scheme == "hpin" || scheme == "dmap")) continue;
      trials.emplace_back(
          scheme, std::make_unique<GainTrial>(scheme == "cpu" ? cpu : processor, problem, options));
    }
    for (uint64_t round = 0; round < options.rounds; ++round) {
      for (const auto& [scheme, trial] : trials) trial->Round(scheme);
    }
    if (trials.empty()) continue;
    Json& results = sizes[absl::StrCat(shape.inputs, "x", shape.outputs)];
    for (const auto& [scheme, trial] : trials) results[scheme] = trial->Result();
    if (!results.contains("bar1-host")) continue;
    for (Json& result : results)
      result["p50_over_bar1-host"] = Ratio(result["p50_us"], results["bar1-host"]["p50_us"]);
  }
  return sizes;
}

}  // namespace barlease::bench
