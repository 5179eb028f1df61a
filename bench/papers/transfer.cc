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
struct TransferStream {
  TransferStream(const Testbed& testbed, size_t longest)
      : lease(testbed.NewLease(longest, /*on_device=*/true, WriteSpec(testbed.on_gpu()))),
        copier(testbed.session(), lease, {.resident_kernel = testbed.runs_kernels()}),
        sent(copier.AllocatePinned(longest)),
        received(copier.AllocatePinned(longest)) {}

  Copier::Pending Start(bool write, size_t length, Engine engine) {
    return write ? copier.StartWrite(0, sent.get(), length, engine)
                 : copier.StartRead(0, received.get(), length, engine);
  }

  const Lease lease;
  Copier copier;
  const std::shared_ptr<std::byte> sent;
  const std::shared_ptr<std::byte> received;
};

class TransferRig {
 public:
  explicit TransferRig(const Testbed& testbed) : testbed_(testbed) {
    // The CPU's own copy is done when it returns, so in a pair it comes last.
    if (testbed.on_gpu()) engines_.push_back({"dma", Engine::kDma});
    if (testbed.runs_kernels()) engines_.push_back({"kernel", Engine::kKernel});
    engines_.push_back({"bar", Engine::kBar});
    first_.copier.Calibrate();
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

  // The time runs until both copies have arrived.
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
      Lease lease = testbed_.session().Acquire(
          {.buffer = moved_along_, .offset = offset, .length = part, .access = Access::kWrite});
      if (write) {
        lease.window().Write(0, first_.sent.get() + offset, part);
        lease.window().Flush();
      } else {
        lease.window().Read(0, first_.received.get() + offset, part);
      }
      lease.Release();
    }
  }

  // Each direction runs for longer than the scheduler's slices, so that the worst case meets them.
  template <class CopyOnce>
  void Measure(Json& results, const std::string& name, size_t length,
               const std::vector<TransferStream*>& streams, CopyOnce copy) {
    // The writes get new bytes, which the reads then have to bring back.
    for (TransferStream* stream : streams)
      FillWords(reinterpret_cast<uint32_t*>(stream->sent.get()), length / sizeof(uint32_t),
                ++seed_);
    for (const bool write : {true, false}) {
      copy(write);
      const std::chrono::milliseconds least(options_.quick ? 0 : 40);
      uint64_t count = 0;
      Duration sum{};
      Duration worst{};
      // Each copy's end is the next copy's start, so that no stall falls between them.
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
    for (const TransferStream* stream : streams)
      wrong_ += std::memcmp(stream->sent.get(), stream->received.get(), length) == 0 ? 0 : 1;
  }

  const Testbed& testbed_;
  const Options& options_ = testbed_.options();
  const std::vector<size_t> sizes_ = SizesOf(options_);
  const std::string moved_along_ = testbed_.NewBuffer(sizes_.back(), /*on_device=*/true);
  TransferStream first_{testbed_, sizes_.back()};
  TransferStream second_{testbed_, sizes_.back()};
  std::vector<NamedEngine> engines_;
  uint32_t seed_ = 0;
  uint64_t wrong_ = 0;
};

// Measures under each scheduling policy that is allowed, on a thread whose policy ends with it.
Json UnderEachPolicy(const Options& options, Json& not_run, const std::function<Json()>& measure) {
  const auto run = [&] {
    const Pinned pinned(options.cpu);
    Json results = {{"normal", measure()}};
    if (const RealtimeResult fifo = RequestFifo(); fifo.granted) {
      results["fifo"] = measure();
    } else {
      not_run["fifo"] = fifo.message;
    }
    return results;
  };
  return std::async(std::launch::async, run).get();
}

}  // namespace

Json Transfer(const Options& options) {
  const Testbed testbed(options);
  TransferRig rig(testbed);
  Json report = testbed.Report({{"bytes", rig.sizes()}});
  Json not_run = Json::object();
  if (!testbed.on_gpu()) not_run["gpu"] = testbed.WhyNoKernels() + kStandIn;
  if (!testbed.runs_kernels()) not_run["kernel"] = testbed.WhyNoKernels();
  for (const std::string part : {"alone", "cpu", "memory", "hackbench"}) {
    if (!options.Runs(part)) continue;
    std::optional<ChildProcess> load;
    if (part != "alone") load.emplace(testbed.Helper({"load", "--part", part})).ReadLine();
    report["loads"][part] = UnderEachPolicy(options, not_run, [&] { return rig.OneStream(); });
    if (load && !load->Running()) throw std::runtime_error("the load " + part + " has ended early");
  }
  if (options.Runs("pairs"))
    report["pairs"] = UnderEachPolicy(options, not_run, [&] { return rig.TwoStreams(); });
  if (!not_run.empty()) report["not_run"] = not_run;
  report["wrong"] = rig.wrong();
  return report;
}

}  // namespace barlease::bench
