// The tokamak loop with one driver: this thread writes the samples and reads the currents, in
// lock-step with a controller in another process.

#pragma once

#include <sstream>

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
  // If it is `placed`, the controller chooses where in the two buffers the tagged channels lie.
  ControlLoop(const Testbed& testbed, const Scheme& scheme, bool placed = false)
      : buffers_{testbed.NewBuffer(placed ? kRoomBytes : tokamak::kChannelPage,
                                   scheme.samples_on_gpu),
                 testbed.NewBuffer(placed ? kRoomBytes : tokamak::kChannelPage,
                                   scheme.currents_on_gpu)},
        controller_(
            {SiblingProgram("tokamak-controller"), buffers_[0], buffers_[1],
             scheme.controller_on_gpu ? "gpu" : "cpu", placed ? "placed" : kFormatName<kFormat>},
            {.environment = {"BARLEASE_SOCKET=" + testbed.socket(),
                             "CUDA_VISIBLE_DEVICES=" + testbed.device().uuid}}),
        offsets_(AwaitController(placed)),
        samples_(testbed.session().Acquire({.buffer = buffers_[0],
                                            .offset = offsets_[0],
                                            .length = tokamak::kChannelPage,
                                            .access = Access::kWrite})),
        currents_(testbed.session().Acquire(
            {.buffer = buffers_[1], .offset = offsets_[1], .length = tokamak::kChannelPage})) {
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

  std::array<uint64_t, 2> AwaitController(bool placed) {
    std::array<uint64_t, 2> offsets{};
    if (placed) std::istringstream(controller_.ReadLine().value_or("")) >> offsets[0] >> offsets[1];
    while (controller_.ReadLine().value_or("") != "ready") {
      if (!controller_.Running()) throw std::runtime_error("the controller did not start");
    }
    return offsets;
  }

  static constexpr uint64_t kRoomBytes = 16 * tokamak::kChannelPage;

  const std::array<std::string, 2> buffers_;
  ChildProcess controller_;
  const std::array<uint64_t, 2> offsets_;
  Lease samples_;
  Lease currents_;
  ChannelWriter<tokamak::Samples, kFormat> writer_{samples_.window()};
  ChannelReader<tokamak::Currents, kFormat> reader_{currents_.window()};
};

}  // namespace barlease::bench
