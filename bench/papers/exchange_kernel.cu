#include <algorithm>
#include <array>

#include "barlease/space.cuh"
#include "bench/cuda_launch.cuh"
#include "bench/papers/exchange.h"

namespace barlease::bench {
namespace {

class BlockLink : public SpaceBlock {
 public:
  __device__ explicit BlockLink(const Space& space) : SpaceBlock(space), rank_(space.rank) {}

  __device__ uint32_t rank() const { return rank_; }
  __device__ static uint32_t thread() { return threadIdx.x; }
  __device__ static uint32_t threads() { return blockDim.x; }
  __device__ static uint64_t NowNs() { return internal::NowNs(); }
  __device__ static bool All(bool value) { return __syncthreads_and(value); }
  __device__ bool Wait(uint32_t from, uint32_t signal, uint64_t value) const {
    return SpaceBlock::Wait(from, signal, value, kCommPatienceNs) == SpaceStatus::kOk;
  }
  __device__ bool Barrier() const {
    return SpaceBlock::Barrier(kCommPatienceNs) == SpaceStatus::kOk;
  }

 private:
  const uint32_t rank_;
};

constexpr uint64_t kMostThreads = 1024;

__device__ CommOutcome outcomes[kSpaceSignals];

__global__ void __launch_bounds__(kMostThreads)
    RunExchange(const __grid_constant__ Space space, CommOrder order) {
  const BlockLink link(space);
  const CommOutcome outcome = Exchange<BlockLink>(link, order, blockIdx.x, gridDim.x).Run();
  if (threadIdx.x == 0) outcomes[blockIdx.x] = outcome;
}

}  // namespace

CommOutcome ExchangeOnGpu(const SpaceMember& member, const CommOrder& order) {
  Require(cudaSetDevice(member.ordinal()), "choosing the GPU");
  Require(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync), "choosing how to wait");
  const auto blocks =
      static_cast<unsigned>(std::clamp<uint64_t>(order.bytes >> 14, 1, kSpaceSignals));
  const auto threads =
      static_cast<unsigned>(std::clamp<uint64_t>(order.bytes / blocks / 16, 32, kMostThreads));
  Launch(RunExchange, blocks, threads, nullptr, member.space(), order);
  Require(cudaDeviceSynchronize(), "running a rank's kernel");
  std::array<CommOutcome, kSpaceSignals> parts;
  Require(cudaMemcpyFromSymbol(parts.data(), outcomes, sizeof parts), "fetching the outcome");
  CommOutcome whole = parts[0];
  for (unsigned i = 1; i < blocks; ++i) {
    whole = {std::max(whole.nanoseconds, parts[i].nanoseconds), whole.right && parts[i].right,
             whole.answered && parts[i].answered};
  }
  return whole;
}

}  // namespace barlease::bench
