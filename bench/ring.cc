// `barlease-bench ring`: a ring's rate against plain stores, and a soak that checks every byte.

#include "barlease/ring.h"

#include <future>

#include "bench/bench.h"
#include "bench/ring_traffic.h"

namespace barlease::bench {
namespace {

constexpr uint64_t kCapacity = uint64_t{4} << 20;
constexpr std::chrono::seconds kPatience(3);

// One way to run the ring.
struct Setup {
  const char* name;
  // The producer stores the head once for so many frames.
  uint64_t batch;
  // The consuming kernel has so many threads.
  unsigned threads;
};
// The first is the ring as it comes. The others show which side limits it.
constexpr std::array<Setup, 3> kRateSetups = {
    {{"ring", 1, 512}, {"ring_in_batches_of_8", 8, 512}, {"ring_with_1024_threads", 1, 1024}}};
constexpr Setup kSoakSetup = {"soak", 4, 128};

class FramePool {
 public:
  FramePool() {
    for (uint64_t i = 0; i < words_.size(); ++i) words_[i] = RingTraffic::PoolWord(i);
  }

  // The frame is valid until the next call.
  std::span<const std::byte> Frame(RingTraffic traffic, uint64_t number) {
    words_[slice_] = RingTraffic::PoolWord(slice_);
    slice_ = RingTraffic::SliceOf(number);
    words_[slice_] = number;
    return {reinterpret_cast<const std::byte*>(&words_[slice_]), traffic.LengthOf(number)};
  }

 private:
  alignas(kRingLine) std::array<uint64_t, RingTraffic::kPoolWords> words_;
  uint64_t slice_ = 0;
};

RingTally CheckOnCpu(const Window& ring, const Window& index, RingTraffic traffic) {
  RingConsumer consumer(ring, index);
  std::vector<uint64_t> words(RingTraffic::kLongest / 8);
  RingTally tally;
  size_t length = 0;
  while ((tally.last = consumer.Read(std::as_writable_bytes(std::span(words)), length,
                                     kPatience)) == RingStatus::kOk) {
    bool right = length == traffic.LengthOf(words[0]);
    for (uint64_t i = 0; 8 * i < length; ++i) {
      right &= RingTraffic::IsRight(words[0], length, i, words[i]);
    }
    tally.Count(words[0], right);
  }
  return tally;
}

struct Run {
  Duration took{};
  uint64_t bytes = 0;
  uint64_t stalls = 0;
  RingTally tally;

  double GigabytesPerSecond() const { return static_cast<double>(bytes) / Seconds(took) / 1e9; }
};

// A ring on the device under test, with its index in host memory.
class RingRig {
 public:
  explicit RingRig(const Testbed& testbed)
      : on_gpu_(testbed.runs_kernels()),
        cpu_(testbed.options().cpu),
        ring_(Open(testbed, RingBytes(kCapacity), on_gpu_)),
        index_(Open(testbed, kRingIndexBytes, /*on_device=*/false)) {
#if BARLEASE_HAVE_CUDA
    if (!on_gpu_) return;
    ring_.Map(View::kGpu);
    UseRingGpu(ring_.gpu_view().ordinal);
    index_.Map(View::kGpu);
#endif
  }

  // Stores the same bytes round the same window, with no consumer.
  Run StorePlainly(uint64_t frames) {
    const Pinned pinned(cpu_);
    const Window window = ring_.window();
    const Duration took = Time([&] {
      for (uint64_t number = 0; number < frames; ++number) {
        const std::span<const std::byte> frame = pool_->Frame({}, number);
        window.Write(number * frame.size() % kCapacity, frame.data(), frame.size());
      }
      window.Flush();
    });
    return {.took = took, .bytes = frames * RingTraffic::kLongest};
  }

  // The time runs until the consumer has released the last frame.
  Run Send(const Setup& setup, RingTraffic traffic, uint64_t frames) {
    RingProducer producer(ring_.window(), index_.window());
    std::future<RingTally> consumer = StartConsumer(setup, traffic);
    const Pinned pinned(cpu_);
    Run run;
    // An untimed frame shows that the consumer is running.
    bool flowing = producer.Write(pool_->Frame(traffic, 0), kPatience) == RingStatus::kOk &&
                   producer.Drain(kPatience) == RingStatus::kOk;
    run.took = Time([&] {
      for (uint64_t number = 1; flowing && number <= frames; ++number) {
        const std::span<const std::byte> frame = pool_->Frame(traffic, number);
        flowing = producer.Append(frame, kPatience) == RingStatus::kOk;
        if (number % setup.batch == 0) producer.Publish();
        run.bytes += frame.size();
      }
      flowing = flowing && producer.Drain(kPatience) == RingStatus::kOk;
    });
    producer.Close();
    run.tally = consumer.get();
    if (!flowing || run.tally.last != RingStatus::kClosed) {
      throw std::runtime_error(
          std::string(setup.name) + ": after " + std::to_string(run.tally.frames) + " frames, " +
          (run.tally.last == RingStatus::kCorrupt
               ? "the consumer found a bad head or header; writes may not arrive in order here"
               : "one side waited too long for the other; stop other programs and run it again"));
    }
    run.tally.lost += frames + 1 - std::min(frames + 1, run.tally.expected);
    run.stalls = producer.stalls();
    return run;
  }

 private:
  static Lease Open(const Testbed& testbed, uint64_t length, bool on_device) {
    return testbed.NewLease(length, on_device, {.length = length, .access = Access::kWrite});
  }

  std::future<RingTally> StartConsumer([[maybe_unused]] const Setup& setup,
                                       RingTraffic traffic) const {
#if BARLEASE_HAVE_CUDA
    if (on_gpu_) {
      LaunchRingCheck(MakeGpuRing(ring_.gpu_view(), index_.gpu_view()), traffic, setup.threads,
                      std::chrono::nanoseconds(kPatience).count());
      return std::async(std::launch::deferred, AwaitRingCheck);
    }
#endif
    return std::async(std::launch::async, CheckOnCpu, ring_.window(), index_.window(), traffic);
  }

  const bool on_gpu_;
  const int cpu_;
  Lease ring_;
  Lease index_;
  const std::unique_ptr<FramePool> pool_ = std::make_unique<FramePool>();
};

void AddCounts(const Run& run, Json& result) {
  for (const auto& [name, count] :
       {std::pair("stalls", run.stalls), std::pair("lost", run.tally.lost),
        std::pair("wrong", run.tally.wrong), std::pair("reordered", run.tally.reordered)}) {
    result[name] = result.value(name, uint64_t{0}) + count;
  }
}

Json MeasureRate(RingRig& rig, const Options& options) {
  const uint64_t frames = options.quick ? 80 : 4096;
  // This run is not timed, because it takes the window's page faults.
  rig.StorePlainly(kCapacity / RingTraffic::kLongest);
  Json report = {{"frame_bytes", RingTraffic::kLongest}};
  for (uint64_t round = 0; round < (options.quick ? 1 : options.rounds); ++round) {
    for (const Setup& setup : kRateSetups) {
      const double plain = rig.StorePlainly(frames).GigabytesPerSecond();
      const Run run = rig.Send(setup, {}, frames);
      report["plain_gb_per_s"].push_back(plain);
      report[setup.name]["gb_per_s"].push_back(run.GigabytesPerSecond());
      report[setup.name]["of_plain"].push_back(run.GigabytesPerSecond() / plain);
      AddCounts(run, report[setup.name]);
    }
  }
  return Medians(report);
}

Json Soak(RingRig& rig, uint64_t frames) {
  const Run run = rig.Send(kSoakSetup, {.mixed = true}, frames);
  Json report = {{"frames", frames},
                 {"mean_bytes", run.bytes / frames},
                 {"us_per_frame", Ratio(Microseconds(run.took), static_cast<double>(frames))}};
  AddCounts(run, report);
  return report;
}

}  // namespace

Json Ring(const Options& options) {
  const Testbed testbed(options);
  RingRig rig(testbed);
  return testbed.Report(
      {{"consumer", testbed.runs_kernels() ? "kernel" : "cpu, with the ring in host memory"},
       {"rate", MeasureRate(rig, options)},
       {"soak", Soak(rig, options.CountOr(10'000'000, 20'000))}});
}

}  // namespace barlease::bench
