#include "barlease/ring.cuh"
#include "bench/cuda_launch.cuh"
#include "bench/ring_traffic.h"

namespace barlease::bench {
namespace {

__device__ RingTally ring_tally;

// Whether every byte is that of frame `number`. The whole block calls it, and gets one answer.
__device__ bool IsFrame(const RingFrame& frame, RingTraffic traffic, uint64_t number) {
  const uint64_t slice = RingTraffic::SliceOf(number);
  const uint64_t whole_chunks = frame.length() / sizeof(RingChunk);
  bool right = true;
  frame.ForEach([&](uint64_t i, RingChunk chunk) {
    // The plain case by itself, so that the check does not set the pace.
    if (i != 0 && i < whole_chunks) {
      right &= ((chunk.low ^ RingTraffic::PoolWord(slice + 2 * i)) |
                (chunk.high ^ RingTraffic::PoolWord(slice + 2 * i + 1))) == 0;
    } else {
      right &= RingTraffic::IsRight(number, frame.length(), 2 * i, chunk.low);
      right &= RingTraffic::IsRight(number, frame.length(), 2 * i + 1, chunk.high);
    }
  });
  return __syncthreads_and(right && frame.length() == traffic.LengthOf(number));
}

__global__ void __launch_bounds__(1024)
    CheckRing(GpuRing ring, RingTraffic traffic, uint64_t patience_ns) {
  BlockConsumer consumer(ring);
  RingFrame frame;
  RingTally tally;
  while ((tally.last = consumer.Next(frame, patience_ns)) == RingStatus::kOk) {
    // Trying the expected number first saves each frame a load that the others would wait for.
    if (IsFrame(frame, traffic, tally.expected)) {
      tally.Count(tally.expected, true);
    } else {
      const uint64_t number = frame.Load(0).low;
      tally.Count(number, IsFrame(frame, traffic, number));
    }
  }
  if (threadIdx.x == 0) ring_tally = tally;
}

}  // namespace

void UseRingGpu(int ordinal) { Require(cudaSetDevice(ordinal), "choosing the GPU"); }

void LaunchRingCheck(GpuRing ring, RingTraffic traffic, unsigned threads, uint64_t patience_ns) {
  Launch(CheckRing, 1, threads, nullptr, ring, traffic, patience_ns);
}

RingTally AwaitRingCheck() {
  Require(cudaDeviceSynchronize(), "running the ring's consumer");
  RingTally tally;
  Require(cudaMemcpyFromSymbol(&tally, ring_tally, sizeof tally), "fetching the ring's tally");
  return tally;
}

}  // namespace barlease::bench
