#include "tests/gpu/loop_kernel.h"

#include <cuda_runtime.h>

#include <stdexcept>

#include "barlease/meter.cuh"
#include "barlease/placement.cuh"

namespace barlease::testing {
namespace {

struct IntegratorMemory {
  alignas(16) float input;
  alignas(16) float output;
  alignas(16) float sum;
  unsigned multiprocessor;
};

__device__ unsigned test_claim;

__global__ void Integrate(IntegratorMemory* memory, float gain, bool in_place) {
  memory->output = memory->sum + gain * memory->input;
  if (in_place) memory->sum = memory->output;
}

__global__ void CountWherePlaced(IntegratorMemory* memory,
                                 const __grid_constant__ GpuPlacement placement, unsigned launch,
                                 GpuMeter page) {
  __shared__ KernelMeter meter;
  if (!TakePlace(placement, &test_claim, launch) || threadIdx.x != 0) return;
  memory->multiprocessor = internal::Multiprocessor();
  meter.Open(page);
  const uint64_t start = GpuNowNs();
  while (GpuNowNs() - start < 3000) {
  }
  meter.RecordLatency(GpuNowNs() - start);
  meter.CountWritten();
}

void Must(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

// It is in host memory, so that the tests need no copies.
IntegratorMemory* Memory() {
  static IntegratorMemory* const memory = [] {
    void* pinned = nullptr;
    Must(cudaMallocHost(&pinned, sizeof(IntegratorMemory)));
    return new (pinned) IntegratorMemory{};
  }();
  return memory;
}

}  // namespace

GraphModel IntegratorGraph(float gain, bool in_place) {
  IntegratorMemory* memory = Memory();
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  void* arguments[] = {static_cast<void*>(&memory), &gain, &in_place};
  Must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  Must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  Must(cudaLaunchKernel(Integrate, 1, 1, arguments, 0, stream));
  Must(cudaStreamEndCapture(stream, &graph));
  Must(cudaStreamDestroy(stream));
  const auto at = [](const float& value) {
    return DevicePointer{reinterpret_cast<uint64_t>(&value)};
  };
  const GraphState state{at(memory->sum), 4, in_place ? DevicePointer{} : at(memory->output)};
  return {graph, at(memory->input), 4, at(memory->output), 4, "float32", {1}, {state}};
}

void SetIntegratorsState(float value) { Memory()->sum = value; }

unsigned RunPlacedAndMetered(const GpuPlacement& placement, const GpuMeter& meter) {
  static unsigned launch = 0;
  ++launch;
  IntegratorMemory* memory = Memory();
  GpuPlacement where = placement;
  GpuMeter page = meter;
  void* arguments[] = {static_cast<void*>(&memory), &where, &launch, &page};
  Must(cudaLaunchKernel(CountWherePlaced, placement.blocks, 64, arguments));
  Must(cudaDeviceSynchronize());
  return memory->multiprocessor;
}

}  // namespace barlease::testing
