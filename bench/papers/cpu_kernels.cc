// The kernels on a CPU: the GPU's rival in `loop`, and its stand-in on a host that has none.

#include <cstring>
#include <thread>

#include "barlease/channel.h"
#include "bench/papers/bare_loop.h"
#include "bench/papers/cpu_math.h"
#include "bench/papers/feedback.h"
#include "bench/papers/kernels.h"

namespace barlease::bench {
namespace {

Window ChannelAt(void* start, size_t offset, size_t frame_bytes) {
  return {static_cast<std::byte*>(start) + offset, ChannelBytes(frame_bytes, Format::kTagged),
          /*writable=*/true, /*write_combined=*/false};
}

void ServeGains(const GainJob& job) {
  const int inputs = job.shape.inputs;
  std::vector<int16_t> samples(inputs);
  const size_t bytes = samples.size() * sizeof(int16_t);
  ByteChannelReader reader(ChannelAt(job.samples, 0, bytes), bytes, Start::kLatest,
                           tokamak::SpinTime());
  tokamak::Currents currents;
  std::vector<ChannelWriter<tokamak::Currents>> writers;
  writers.reserve(job.shape.outputs / tokamak::kCoils);
  for (int i = 0; i < job.shape.outputs / tokamak::kCoils; ++i)
    writers.emplace_back(ChannelAt(job.currents, i * kAnswerStride, sizeof currents));
  while (reader.Read(samples.data(), tokamak::kPatience) == ReadStatus::kFrame) {
    const int8_t* gains = job.gains;
    for (auto& writer : writers) {
      ApplyGainsOnCpu(gains, samples.data(), inputs, currents.coil, tokamak::kCoils);
      writer.Write(currents);
      gains += tokamak::kCoils * inputs;
    }
  }
}

void ServeFeedback(void* input, void* output) {
  ChannelReader<Sensing> reader(ChannelAt(input, 0, sizeof(Sensing)), Start::kLatest,
                                tokamak::SpinTime());
  ChannelWriter<tokamak::Currents> writer(ChannelAt(output, 0, sizeof(tokamak::Currents)));
  CpuFeedback feedback;
  for (Sensing sensing; reader.Read(sensing, tokamak::kPatience) == ReadStatus::kFrame;)
    writer.Write(feedback.Answer(sensing));
}

template <Format kFormat>
void ServeBareLoop(const GainJob& job, uint64_t frames) {
  tokamak::Samples samples;
  tokamak::Currents currents;
  for (uint64_t number = 1; number <= frames; ++number) {
    if (!bare::Receive<kFormat>(samples, number, static_cast<uint64_t*>(job.samples))) return;
    ApplyGainsOnCpu(job.gains, samples.sensor, tokamak::kSensors, currents.coil, tokamak::kCoils);
    bare::Send<kFormat>(currents, number, static_cast<uint64_t*>(job.currents));
  }
}

class OnCpu final : public Kernels {
 public:
  std::shared_ptr<std::byte> AllocateOnDevice(size_t size) override { return AllocatePinned(size); }
  std::shared_ptr<std::byte> AllocatePinned(size_t size) override {
    const auto bytes = std::make_shared<std::vector<std::byte>>(size);
    return {bytes, bytes->data()};
  }
  void CopyIn(void* device, const void* host, size_t size) override {
    std::memcpy(device, host, size);
  }
  void CopyOut(void* host, const void* device, size_t size) override {
    std::memcpy(host, device, size);
  }
  void Add(const uint32_t* a, const uint32_t* b, uint32_t* c, uint32_t n) override {
    AddOnCpu(a, b, c, n);
  }
  void Multiply(const uint32_t* a, const uint32_t* b, uint32_t* c, uint32_t n) override {
    MultiplyOnCpu(a, b, c, n);
  }
  void ApplyGains(const GainJob& job) override {
    ApplyGainsOnCpu(job.gains, static_cast<const int16_t*>(job.samples), job.shape.inputs,
                    static_cast<int16_t*>(job.currents), job.shape.outputs);
  }
  void StartGains(const GainJob& job) override { resident_ = std::jthread(ServeGains, job); }
  void StartFeedback(void* sensing, void* currents) override {
    resident_ = std::jthread(ServeFeedback, sensing, currents);
  }
  void StartBareLoop(const GainJob& job, Format format, uint64_t frames) override {
    using enum Format;
    resident_ = std::jthread(format == kTagged ? ServeBareLoop<kTagged> : ServeBareLoop<kTrailer>,
                             job, frames);
  }
  std::function<void()> Record(const std::function<void()>& queue) override { return queue; }
  void Wait() override {
    if (resident_.joinable()) resident_.join();
  }
  void Close() override {}

 private:
  std::jthread resident_;
};

}  // namespace

std::unique_ptr<Kernels> CpuKernels() { return std::make_unique<OnCpu>(); }

}  // namespace barlease::bench
