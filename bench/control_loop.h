// The tokamak loop with one driver: this thread writes the samples and reads the currents, in
// lock-step with a controller in another process.

#pragma once

#include <string>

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

// The first is the fastest that `bed` can run.
std::vector<Scheme> SchemesOf(const Bed& bed);

template <Format kFormat>
inline constexpr const char* kFormatName = kFormat == Format::kTagged ? "tagged" : "trailer";
inline constexpr uint64_t kWarmUpFrames = 1000;

template <class Driver>
Latencies TimeFrames(Driver& loop, uint64_t frames, int cpu) {
  Latencies latencies(frames);
  const Pinned pinned(cpu);
  for (uint64_t i = 0; i < frames; ++i) latencies.Add(loop.Step());
  return latencies;
}

template <Format kFormat>
class ControlLoop {
 public:
  ControlLoop(const Bed& bed, const Scheme& scheme)
      : samples_(Open(bed, scheme.samples_on_gpu, Access::kWrite)),
        currents_(Open(bed, scheme.currents_on_gpu, Access::kRead)),
        writer_(samples_.window()),
        reader_(currents_.window()),
        controller_(
            {SiblingProgram("tokamak-controller"), samples_.info().buffer, currents_.info().buffer,
             scheme.controller_on_gpu ? "gpu" : "cpu", kFormatName<kFormat>},
            {.environment = {"BARLEASE_SOCKET=" + bed.socket(),
                             "CUDA_VISIBLE_DEVICES=" + bed.device().uuid}}) {
    while (controller_.ReadLine().value_or("") != "ready") {
      if (!controller_.Running()) throw std::runtime_error("the controller did not start");
    }
    for (uint64_t i = 0; i < kWarmUpFrames; ++i) Step();
  }

  // One frame there and back. Checking it is not timed.
  Duration Step() {
    const tokamak::Samples& samples = shot_.samples(++frames_);
    tokamak::Currents currents;
    const auto start = std::chrono::steady_clock::now();
    writer_.Write(samples);
    const ReadStatus status = reader_.Read(currents, tokamak::kPatience);
    const Duration took = std::chrono::steady_clock::now() - start;
    if (status != ReadStatus::kFrame) throw std::runtime_error("the controller does not answer");
    if (currents != shot_.currents(frames_)) ++wrong_;
    return took;
  }

  void Finish() {
    writer_.Close();
    if (controller_.Wait() != 0) throw std::runtime_error("the controller failed");
  }

  Lease& samples() { return samples_; }
  uint64_t wrong() const { return wrong_; }
  uint64_t lost() const { return reader_.missed(); }

 private:
  static Lease Open(const Bed& bed, bool on_gpu, Access access) {
    return bed.session().Acquire(
        {.buffer = bed.NewBuffer(tokamak::kChannelPage, on_gpu ? bed.device().name : "host"),
         .access = access});
  }

  const tokamak::Shot shot_;
  Lease samples_;
  Lease currents_;
  ChannelWriter<tokamak::Samples, kFormat> writer_;
  ChannelReader<tokamak::Currents, kFormat> reader_;
  ChildProcess controller_;
  uint64_t frames_ = 0;
  uint64_t wrong_ = 0;
};

}  // namespace barlease::bench
