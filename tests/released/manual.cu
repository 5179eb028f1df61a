// The kernels of docs/{channels,rings,spaces}.md. They only have to compile.

#include <cstdint>

struct Samples { int16_t sensor[96]; };
struct Currents { int16_t coil[64]; };
struct Edge { float cell[32]; };
constexpr uint64_t kSteps = 10;
template <class... Data> __device__ void Compute(const Data&...) {}
template <class... Data> __device__ void Use(const Data&...) {}
template <class... Data> __device__ void Absorb(const Data&...) {}

#include <barlease/channel.cuh>

__global__ void Control(void* input, void* output) {  // one warp
  __shared__ Samples samples;
  __shared__ Currents currents;
  barlease::WarpReader<Samples> reader(input);
  barlease::WarpWriter<Currents> writer(output);
  while (reader.Read(samples, /*timeout_ns=*/1'000'000'000) == barlease::ReadStatus::kFrame) {
    Compute(samples, currents);
    writer.Write(currents);
  }
  writer.Close();
}

#include <barlease/ring.cuh>

// The host passes barlease::MakeGpuRing(ring.gpu_view(), index.gpu_view()).
__global__ void Consume(barlease::GpuRing ring) {  // one block, of any size
  barlease::BlockConsumer consumer(ring);
  barlease::RingFrame frame;
  while (consumer.Next(frame, /*timeout_ns=*/1'000'000'000) == barlease::RingStatus::kOk) {
    frame.ForEach([&](uint64_t i, barlease::RingChunk chunk) { Use(i, chunk); });  // 16 bytes each
  }
}

#include <barlease/space.cuh>

__global__ void Solve(barlease::Space space) {
  constexpr uint64_t kSecond = 1'000'000'000;
  __shared__ Edge edge;
  const barlease::SpaceBlock block(space);
  const uint32_t right = (space.rank + 1) % space.ranks;
  const uint32_t left = (space.rank + space.ranks - 1) % space.ranks;
  if (block.InBarrier() && block.Barrier(kSecond) != barlease::SpaceStatus::kOk) return;
  for (uint64_t step = block.BarriersPassed() + 1; step <= kSteps; ++step) {
    Compute(edge);
    block.PutWithSignal(right, /*offset=*/0, &edge, sizeof edge, /*signal=*/0, step);
    if (block.Wait(left, /*signal=*/0, step, kSecond) != barlease::SpaceStatus::kOk) return;
    Absorb(block.From(left));
    if (block.Barrier(kSecond) != barlease::SpaceStatus::kOk) return;  // the slot is free again
  }
}
