// `barlease-bench copy`: the copy call from 64 B to 16 MiB, timed until the bytes have arrived.

#include <cstring>
#include <functional>
#include <random>
#include <tuple>

#include "barlease/copier.h"
#include "bench/bench.h"
#include "common/cuda/driver.h"
#include "common/text/text.h"

namespace barlease::bench {
namespace {

constexpr size_t kLongest = size_t{16} << 20;
// Loads through BAR1 take a millisecond for each MiB.
constexpr size_t kLongestLoad = size_t{256} << 10;

class CopyRig {
 public:
  explicit CopyRig(const Testbed& testbed)
      : options_(testbed.options()),
        kernel_(testbed.runs_kernels()),
        lease_(testbed.NewLease(kLongest, /*on_device=*/true, WriteSpec(testbed.on_gpu()))),
        copier_(testbed.session(), lease_, {.resident_kernel = kernel_}),
        host_(copier_.AllocatePinned(kLongest)) {
    if (!testbed.on_gpu()) return;
    std::string problem;
    cuda_ = cuda::LoadDriver(problem);
    cuda::Context context = nullptr;
    cuda_->cuDevicePrimaryCtxRetain(&context, lease_.gpu_view().ordinal);
    cuda_->cuCtxPushCurrent(context);
  }

  Copier& copier() { return copier_; }

  // Returns the median time of each way to copy, from rounds in which they take turns.
  Json Measure(bool write, size_t length) {
    std::vector<std::pair<const char*, std::function<void()>>> ways;
    const auto add = [&](const char* name, Engine engine) {
      ways.emplace_back(name, [=, this] {
        write ? copier_.Write(0, host_.get(), length, engine)
              : copier_.Read(0, host_.get(), length, engine);
      });
    };
    add("copy_us", Engine::kAuto);
    if (cuda_ != nullptr) {
      if (write || length <= kLongestLoad) add("bar_us", Engine::kBar);
      add("dma_us", Engine::kDma);
      if (kernel_) add("kernel_us", Engine::kKernel);
      ways.emplace_back("cuMemcpy_us", [=, this, gpu = lease_.gpu_view().pointer.value] {
        write ? cuda_->cuMemcpyHtoD(gpu, host_.get(), length)
              : cuda_->cuMemcpyDtoH(host_.get(), gpu, length);
      });
    }
    const uint64_t copies =
        std::max<uint64_t>(options_.CountOr(301, 3) / (1 + length / (64 << 10)), 5);
    Json times;
    for (uint64_t round = 0; round < options_.rounds; ++round) {
      for (const auto& [name, copy] : ways) {
        // The resident kernel leaves, so that it slows no way that does not use it.
        if (cuda_ != nullptr) cuda_->cuCtxSynchronize();
        if (write) ReadSource(length);
        copy();
        Json& samples = times[name];
        for (uint64_t i = 0; i < copies; ++i) samples.push_back(Microseconds(Time(std::ref(copy))));
      }
    }
    Json result = Medians(times);
    if (cuda_ != nullptr) result["times_faster"] = Ratio(result["cuMemcpy_us"], result["copy_us"]);
    return result;
  }

  // Says whether fresh bytes come back from a trip through the lease.
  bool RoundTrips(size_t length) {
    std::vector<uint64_t> sent(length / sizeof(uint64_t));
    for (uint64_t& word : sent) word = random_();
    std::memcpy(host_.get(), sent.data(), length);
    copier_.Write(0, host_.get(), length);
    std::memset(host_.get(), 0, length);
    copier_.Read(0, host_.get(), length);
    return std::memcmp(host_.get(), sent.data(), length) == 0;
  }

 private:
  // Brings the source into the CPU's caches. Else only the way after `bar_us` finds it there.
  void ReadSource(size_t length) const {
    const volatile std::byte* const source = host_.get();
    for (int pass = 0; pass < 8; ++pass) {
      for (size_t i = 0; i < length; i += 64) std::ignore = std::byte{source[i]};
    }
  }

  const Options& options_;
  const bool kernel_;
  const Lease lease_;
  Copier copier_;
  const std::shared_ptr<std::byte> host_;
  const cuda::Driver* cuda_ = nullptr;
  std::mt19937_64 random_{std::random_device()()};
};

Json CrossoverToJson(const Crossover& crossover) {
  return {{"bar_over_kernel", crossover.bar_over_kernel},
          {"bar_over_dma", crossover.bar_over_dma},
          {"kernel_over_dma", crossover.kernel_over_dma}};
}

}  // namespace

Json Copy(const Options& options) {
  const Testbed testbed(options);
  CopyRig rig(testbed);
  const Pinned pinned(options.cpu);
  Json report = testbed.Report();
  Crossovers crossovers;
  report["calibration_ms"] =
      Time([&] { crossovers = rig.copier().Calibrate(); }) / std::chrono::milliseconds(1);
  report["crossovers"] = {{"write", CrossoverToJson(crossovers.write)},
                          {"read", CrossoverToJson(crossovers.read)}};
  uint64_t wrong = 0;
  for (size_t length = 64; length <= kLongest; length *= 4) {
    wrong += rig.RoundTrips(length) ? 0 : 1;
    report["write"][text::FormatSize(length)] = rig.Measure(/*write=*/true, length);
    report["read"][text::FormatSize(length)] = rig.Measure(/*write=*/false, length);
  }
  report["wrong"] = wrong;
  return report;
}

}  // namespace barlease::bench
