// `barlease-bench transfer`: Fujii's figures 6 to 17.

#include <cstring>
#include <future>

#include "barlease/copier.h"
#include "barlease/realtime.h"
#include "bench/bench.h"
#include "bench/papers/cpu_math.h"

namespace barlease::bench {
namespace {

struct NamedEngine {
  std::string name;
  Engine engine;
};

// A lease, and pinned memory to copy from and to.
class TransferStream {
 public:
  TransferStream(const Bed& bed, size_t longest)
      : lease_(bed.session().Acquire({.buffer = bed.NewBuffer(longest, bed.device().name),
                                      .access = Access::kWrite,
                                      .views = bed.on_gpu() ? std::vector{View::kCpu, View::kGpu}
                                                            : std::vector{View::kCpu}})),
        copier_(bed.session(), lease_, {.resident_kernel = bed.WhyNoKernels().empty()}),
        sent_(copier_.AllocatePinned(longest)),
        received_(copier_.AllocatePinned(longest)) {}

  Copier& copier() { return copier_; }
  std::byte* host(bool write) const { return (write ? sent_ : received_).get(); }
  Copier::Pending Start(bool write, size_t length, Engine engine) {
    return write ? copier_.StartWrite(0, sent_.get(), length, engine)
                 : copier_.StartRead(0, received_.get(), length, engine);
  }

  // New bytes to write, which a read then has to bring back.
  void Renew(size_t length, uint32_t seed) {
    FillWords(reinterpret_cast<uint32_t*>(sent_.get()), length / sizeof(uint32_t), seed);
  }
  bool CameBack(size_t length) const {
    return std::memcmp(sent_.get(), received_.get(), length) == 0;
  }

 private:
  const Lease lease_;
  Copier copier_;
  const std::shared_ptr<std::byte> sent_;
  const std::shared_ptr<std::byte> received_;
};

class TransferRig {
 public:
  TransferRig(const Bed& bed, const Options& options)
      : bed_(bed),
        options_(options),
        sizes_(SizesOf(options)),
        moved_along_(bed.NewBuffer(sizes_.back(), bed.device().name)),
        first_(bed, sizes_.back()),
        second_(bed, sizes_.back()) {
    // The CPU's own copy is done when it returns, so in a pair it comes last.
    if (bed.on_gpu()) engines_.push_back({"dma", Engine::kDma});
    if (bed.WhyNoKernels().empty()) engines_.push_back({"kernel", Engine::kKernel});
    engines_.push_back({"bar", Engine::kBar});
    first_.copier().Calibrate();
  }

  const std::vector<size_t>& sizes() const { return sizes_; }
  uint64_t wrong() const { return wrong_; }

  Json OneStream() {
    std::vector<NamedEngine> engines = engines_;
    engines.push_back({"auto", Engine::kAuto});
    Json results;
    for (const size_t length : sizes_) {
      for (const NamedEngine& way : engines) {
        Measure(results, way.name, length, {&first_},
                [&](bool write) { first_.Start(write, length, way.engine).Wait(); });
      }
      Measure(results, "moving_lease", length, {&first_},
              [&](bool write) { MoveLeaseAlong(write, length); });
    }
    return results;
  }

  // Until both have arrived.
  Json TwoStreams() {
    Json results;
    for (const size_t length : sizes_) {
      for (auto one = engines_.begin(); one != engines_.end(); ++one) {
        for (auto other = one; other != engines_.end(); ++other) {
          Measure(results, one->name + "+" + other->name, length, {&first_, &second_},
                  [&](bool write) {
                    Copier::Pending pending = first_.Start(write, length, one->engine);
                    second_.Start(write, length, other->engine).Wait();
                    pending.Wait();
                  });
        }
      }
    }
    return results;
  }

 private:
  static std::vector<size_t> SizesOf(const Options& options) {
    if (options.quick) return {16, size_t{16} << 10};
    std::vector<size_t> sizes;
    for (size_t length = 16; length <= size_t{16} << 20; length *= 4) sizes.push_back(length);
    return sizes;
  }

  // The paper's MEMWND moves a fixed window by a register that is the driver's. This moves a lease.
  void MoveLeaseAlong(bool write, size_t length) {
    const size_t step = options_.quick ? size_t{8} << 10 : size_t{2} << 20;
    for (size_t offset = 0; offset < length; offset += step) {
      const size_t part = std::min(step, length - offset);
      Lease lease = bed_.session().Acquire(
          {.buffer = moved_along_, .offset = offset, .length = part, .access = Access::kWrite});
      if (write) {
        lease.window().Write(0, first_.host(write) + offset, part);
        lease.window().Flush();
      } else {
        lease.window().Read(0, first_.host(write) + offset, part);
      }
      lease.Release();
    }
  }

  // Each direction runs for longer than the scheduler's slices, so that the worst case meets them.
  template <class CopyOnce>
  void Measure(Json& results, const std::string& name, size_t length,
               const std::vector<TransferStream*>& streams, CopyOnce copy) {
    for (TransferStream* stream : streams) stream->Renew(length, ++seed_);
    for (const bool write : {true, false}) {
      copy(write);
      const std::chrono::milliseconds least(options_.quick ? 0 : 40);
      uint64_t count = 0;
      Duration sum{};
      Duration worst{};
      // One's end is the next one's start, so that no stall falls between them.
      for (auto start = std::chrono::steady_clock::now();
           count < options_.CountOr(3, 2) || sum < least; ++count) {
        copy(write);
        const Duration took = std::chrono::steady_clock::now() - start;
        start += took;
        sum += took;
        worst = std::max(worst, took);
      }
      Json& series = results[write ? "write" : "read"][name];
      series["count"].push_back(count);
      series["mean_us"].push_back(Rounded(Microseconds(sum) / static_cast<double>(count)));
      series["max_us"].push_back(Microseconds(worst));
    }
    for (const TransferStream* stream : streams) wrong_ += stream->CameBack(length) ? 0 : 1;
  }

  const Bed& bed_;
  const Options& options_;
  const std::vector<size_t> sizes_;
  const std::string moved_along_;
  TransferStream first_;
  TransferStream second_;
  std::vector<NamedEngine> engines_;
  uint32_t seed_ = 0;
  uint64_t wrong_ = 0;
};

// Under each policy that is allowed, on a thread that takes it along when it ends.
Json UnderEachPolicy(const Options& options, Json& not_run, const std::function<Json()>& measure) {
  return std::async(std::launch::async,
                    [&] {
                      const Pinned pinned(options.cpu);
                      Json results = {{"normal", measure()}};
                      if (const RealtimeResult fifo = RequestFifo(); fifo.granted) {
                        results["fifo"] = measure();
                      } else {
                        not_run["fifo"] = fifo.message;
                      }
                      return results;
                    })
      .get();
}

}  // namespace

Json Transfer(const Options& options) {
  const Bed bed(options);
  TransferRig rig(bed, options);
  Json report = bed.Describe();
  Json not_run = Json::object();
  if (!bed.on_gpu()) not_run["gpu"] = bed.WhyNoKernels() + kStandIn;
  if (!bed.WhyNoKernels().empty()) not_run["kernel"] = bed.WhyNoKernels();
  report["bytes"] = rig.sizes();
  for (const std::string part : {"alone", "cpu", "memory", "hackbench"}) {
    if (!Options::Chosen(options.parts, part)) continue;
    std::optional<ChildProcess> load;
    if (part != "alone") {
      load.emplace(
          std::vector<std::string>{SiblingProgram("barlease-bench"), "load", "--part", part});
      load->ReadLine();
    }
    report["loads"][part] = UnderEachPolicy(options, not_run, [&] { return rig.OneStream(); });
    if (load && !load->Running()) throw std::runtime_error("the load " + part + " has ended early");
  }
  if (Options::Chosen(options.parts, "pairs"))
    report["pairs"] = UnderEachPolicy(options, not_run, [&] { return rig.TwoStreams(); });
  if (!not_run.empty()) report["not_run"] = not_run;
  report["wrong"] = rig.wrong();
  return report;
}

}  // namespace barlease::bench
