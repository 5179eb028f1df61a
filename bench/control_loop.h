// The tokamak loop with one driver: this thread writes the samples and reads the currents, in
// lock-step with a controller in another process.

#pragma once

#include "barlease/channel.h"
#include "bench/bench.h"
#include "common/tokamak/plant.h"

namespace barlease::bench {

// Where the channels lie, and who computes.
struct Scheme {
  std::string name;
  bool samples_on_gpu = false;
  bool currents_on_gpu = false;
  bool controller_on_gpu = false;
};

// Returns the schemes that `testbed` can run, the fastest first.
std::vector<Scheme> SchemesOf(const Testbed& testbed);

template <Format kFormat>
inline constexpr const char* kFormatName = kFormat == Format::kTagged ? "tagged" : "trailer";
inline constexpr uint64_t kWarmUpFrames = 1000;

// Replays the shot through a controller, and checks each answer.
class ShotDriver {
 public:
  virtual ~ShotDriver() = default;

  // Returns how long one frame takes there and back. Checking the frame is not timed.
  Duration Step() {
    tokamak::Currents currents;
    const Duration took = Trip(shot_.samples(++frames_), currents);
    if (currents != shot_.currents(frames_)) ++wrong_;
    return took;
  }

  Latencies TimeFrames(uint64_t frames, int cpu) {
    Latencies latencies(frames);
    const Pinned pinned(cpu);
    for (uint64_t i = 0; i < frames; ++i) latencies.Add(Step());
    return latencies;
  }

  // Returns once the controller has ended.
  virtual void Finish() = 0;
  uint64_t frames() const { return frames_; }
  uint64_t wrong() const { return wrong_; }

 private:
  virtual Duration Trip(const tokamak::Samples& samples, tokamak::Currents& currents) = 0;

  const tokamak::Shot shot_;
  uint64_t frames_ = 0;
  uint64_t wrong_ = 0;
};

// Pools the rounds of one kind of loop.
class LoopSeries {
 public:
  void RunRound(ShotDriver&& loop, uint64_t frames, int cpu) {
    Latencies latencies = loop.TimeFrames(frames, cpu);
    loop.Finish();
    medians_.push_back(Rounded(latencies.Summarize().p50));
    all_.Add(latencies);
    wrong_ += loop.wrong();
  }

  Json Summarize() {
    Json result = ToJson(all_);
    result.update({{"p50_us_by_round", medians_}, {"wrong", wrong_}});
    return result;
  }

 private:
  Latencies all_;
  std::vector<double> medians_;
  uint64_t wrong_ = 0;
};

template <Format kFormat>
class ControlLoop final : public ShotDriver {
 public:
  ControlLoop(const Testbed& testbed, const Scheme& scheme)
      : samples_(testbed.NewLease(tokamak::kChannelPage, scheme.samples_on_gpu)),
        currents_(testbed.NewLease(tokamak::kChannelPage, scheme.currents_on_gpu,
                                   {.access = Access::kRead})),
        controller_(
            {SiblingProgram("tokamak-controller"), samples_.info().buffer, currents_.info().buffer,
             scheme.controller_on_gpu ? "gpu" : "cpu", kFormatName<kFormat>},
            {.environment = {"BARLEASE_SOCKET=" + testbed.socket(),
                             "CUDA_VISIBLE_DEVICES=" + testbed.device().uuid}}) {
    while (controller_.ReadLine().value_or("") != "ready") {
      if (!controller_.Running()) throw std::runtime_error("the controller did not start");
    }
    for (uint64_t i = 0; i < kWarmUpFrames; ++i) Step();
  }

  void Finish() override {
    writer_.Close();
    if (controller_.Wait() != 0) throw std::runtime_error("the controller failed");
  }

  Lease& samples() { return samples_; }
  uint64_t lost() const { return reader_.missed(); }

 private:
  Duration Trip(const tokamak::Samples& samples, tokamak::Currents& currents) override {
    const auto start = std::chrono::steady_clock::now();
    writer_.Write(samples);
    const ReadStatus status = reader_.Read(currents, tokamak::kPatience);
    const Duration took = std::chrono::steady_clock::now() - start;
    if (status != ReadStatus::kFrame) throw std::runtime_error("the controller does not answer");
    return took;
  }

  Lease samples_;
  Lease currents_;
  ChannelWriter<tokamak::Samples, kFormat> writer_{samples_.window()};
  ChannelReader<tokamak::Currents, kFormat> reader_{currents_.window()};
  ChildProcess controller_;
};

}  // namespace barlease::bench
