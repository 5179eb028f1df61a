#include <future>

#include "barlease/raw_ring.h"
#include "tests/gpu/gpu_lab.h"
#include "tests/gpu/ring_kernel.h"
#include "tests/support/ring_frames.h"

namespace barlease::testing {
namespace {

#if BARLEASE_HAVE_CUDA

using enum RingStatus;

constexpr uint64_t kCapacity = 8192;
constexpr uint64_t kThreeSeconds = 3'000'000'000;
constexpr uint64_t kNearTheWrap = -(10 * kCapacity + kRingLine);

Lease NewPart(const GpuLab& lab, uint64_t length, const std::string& device) {
  const std::string name = "part" + std::to_string(lab.session.Buffers().size());
  lab.session.CreateBuffer(name, length, {.device = device});
  return lab.session.Acquire({.buffer = name,
                              .length = length,
                              .access = Access::kWrite,
                              .views = {View::kCpu, View::kGpu}});
}

struct LeasedRing {
  LeasedRing(const GpuLab& lab, const std::string& device, const std::string& index_device)
      : ring(NewPart(lab, RingBytes(kCapacity), device)),
        index(NewPart(lab, kRingIndexBytes, index_device)),
        on_gpu(MakeGpuRing(ring.gpu_view(), index.gpu_view())) {
    StartRingAt(ring.window(), index.window(), kNearTheWrap);
  }

  Lease ring;
  Lease index;
  GpuRing on_gpu;
};

void ShowEveryFrameComesBack(const LeasedRing& in, const LeasedRing& out) {
  constexpr uint64_t kFrames = 3000;
  RingProducer producer(in.ring.window(), in.index.window());
  RingConsumer consumer(out.ring.window(), out.index.window());
  LaunchRingEcho(in.on_gpu, out.on_gpu, kThreeSeconds);
  std::future<uint64_t> written = std::async(std::launch::async, [&] {
    const uint64_t end = WriteFrames(producer, 0, kFrames, 3s);
    producer.Close();
    return end;
  });
  const FramesRead read = ReadFrames(consumer, 0, 3s);
  CHECK(written.get() == kFrames);
  CHECK(AwaitRingKernel().last == kClosed);
  CHECK(read.last == kClosed);
  CHECK(read.end == kFrames);
  CHECK(read.wrong == 0);
}

void ShowAKernelEndsByItself(const LeasedRing& in, const LeasedRing& out) {
  const Window ring = in.ring.window();
  RingProducer producer(ring, in.index.window());
  RingConsumer consumer(out.ring.window(), out.index.window());
  const auto echo = [&] {
    ring.Flush();
    out.index.window().Flush();
    LaunchRingEcho(in.on_gpu, out.on_gpu, 1'000'000);
    return AwaitRingKernel();
  };
  REQUIRE(WriteFrames(producer, 0, 5, 0s) == 5);
  CHECK(echo().last == kTimedOut);
  CHECK(producer.Drain(1s) == kOk);

  // Its successor takes one more frame, and refuses the length of the next.
  REQUIRE(WriteFrames(producer, 5, 6, 0s) == 6);
  uint64_t head = 0;
  ring.Read(kCapacity, &head, sizeof head);
  REQUIRE(WriteFrames(producer, 6, 7, 0s) == 7);
  const uint64_t too_long = kCapacity;
  ring.Write(head % kCapacity, &too_long, sizeof too_long);
  const RingKernelResult result = echo();
  CHECK(result.last == kCorrupt);
  CHECK(result.taken == 1);
  const FramesRead read = ReadFrames(consumer, 0, 0s);
  CHECK((read.last == kClosed && read.end == 6 && read.wrong == 0));
}

// This thread stands in for the device: in step with the kernel, then a whole lap at once, then as
// fast as it can.
void ShowRawSamplesAreRightOrCounted(const Lease& ring, const Lease& progress, uint64_t length) {
  INFO(length << " bytes a read");
  const Window window = ring.window();
  RawRingPublisher publisher(window, length);
  const uint64_t start = publisher.head();
  const auto store = [&](uint64_t transfers) {
    std::vector<uint8_t> samples(transfers * length);
    for (size_t i = 0; i < samples.size(); ++i) samples[i] = RawSample(publisher.head() + i);
    const size_t first = std::min<size_t>(samples.size(), kCapacity - publisher.offset());
    window.Write(publisher.offset(), samples.data(), first);
    window.Write(0, samples.data() + first, samples.size() - first);
    publisher.Advance(samples.size());
  };
  const auto caught_up = [&] {
    return internal::AwaitRing(3s, [&] {
             const uint64_t position = internal::LoadRingWord(progress.window(), 0) - 1;
             return position == publisher.head() ? kOk : kTimedOut;
           }) == kOk;
  };
  const uint64_t not_begun = start;
  progress.window().Write(0, &not_begun, sizeof not_begun);
  LaunchRawCheck(MakeGpuRawRing(ring.gpu_view()), length,
                 progress.gpu_view().pointer.As<uint64_t>(), kThreeSeconds);
  for (int i = 0; i < 100 && caught_up(); ++i) store(1);
  CHECK(caught_up());
  store(kCapacity / length);
  CHECK(caught_up());
  for (int i = 0; i < 2000; ++i) store(1);
  publisher.Close();
  const RingKernelResult result = AwaitRingKernel();
  CHECK(result.last == kClosed);
  CHECK(result.wrong == 0);
  CHECK(result.taken >= 100);
  CHECK(result.overruns >= 1);
  CHECK(result.taken * length + result.lost_bytes == publisher.head() - start);
}

// One case, as a broker and a context take longer to start than all of this to run.
TEST_CASE("a kernel takes either side of a ring and reads a raw one", "[ring]") {
  const GpuLab lab;
  const LeasedRing in(lab, "cuda:0", "host");
  const LeasedRing out(lab, "host", "cuda:0");
  ShowEveryFrameComesBack(in, out);
  ShowAKernelEndsByItself(in, out);

  const Lease raw = NewPart(lab, RingBytes(kCapacity), "cuda:0");
  const Lease progress = NewPart(lab, kRingIndexBytes, "host");
  ShowRawSamplesAreRightOrCounted(raw, progress, 1024);
  ShowRawSamplesAreRightOrCounted(raw, progress, 250);
}

#else

TEST_CASE("kernels read and write rings", "[ring]") { Skip("it needs a build with nvcc"); }

#endif

}  // namespace
}  // namespace barlease::testing
