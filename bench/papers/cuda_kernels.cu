#include "bench/cuda_launch.cuh"
#include "bench/papers/control_kernels.cuh"
#include "bench/papers/kernels.h"
#include "bench/papers/matrix_kernels.cuh"

namespace barlease::bench {
namespace {

constexpr uint64_t kPatienceNs = std::chrono::nanoseconds(tokamak::kPatience).count();

class OnGpu final : public Kernels {
 public:
  explicit OnGpu(int ordinal) {
    Require(cudaSetDevice(ordinal), "choosing the GPU");
    Require(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "creating a stream");
    // CUDA would load these at their first launch, and `matrix` would count that as execution.
    cudaFuncAttributes ignored;
    Require(cudaFuncGetAttributes(&ignored, AddMatrices), "loading a kernel");
    Require(cudaFuncGetAttributes(&ignored, MultiplyMatrices), "loading a kernel");
  }
  OnGpu(const OnGpu&) = delete;
  OnGpu& operator=(const OnGpu&) = delete;
  ~OnGpu() override {
    if (stream_ != nullptr) cudaStreamDestroy(stream_);
  }

  std::shared_ptr<std::byte> AllocateOnDevice(size_t size) override {
    void* memory = nullptr;
    Require(cudaMalloc(&memory, size), "allocating GPU memory");
    return {static_cast<std::byte*>(memory), cudaFree};
  }
  std::shared_ptr<std::byte> AllocatePinned(size_t size) override {
    void* memory = nullptr;
    Require(cudaMallocHost(&memory, size), "allocating pinned memory");
    return {static_cast<std::byte*>(memory), cudaFreeHost};
  }
  void CopyIn(void* device, const void* host, size_t size) override {
    Require(cudaMemcpyAsync(device, host, size, cudaMemcpyHostToDevice, stream_), "copying in");
  }
  void CopyOut(void* host, const void* device, size_t size) override {
    Require(cudaMemcpyAsync(host, device, size, cudaMemcpyDeviceToHost, stream_), "copying out");
  }

  void Add(const uint32_t* a, const uint32_t* b, uint32_t* c, uint32_t n) override {
    const unsigned fours = n * n / 4;
    Launch(AddMatrices, (fours + kMatrixThreads - 1) / kMatrixThreads, kMatrixThreads, stream_,
           reinterpret_cast<const uint4*>(a), reinterpret_cast<const uint4*>(b),
           reinterpret_cast<uint4*>(c), fours);
  }
  void Multiply(const uint32_t* a, const uint32_t* b, uint32_t* c, uint32_t n) override {
    const unsigned tiles = (n + kTile - 1) / kTile;
    Launch(MultiplyMatrices, dim3(tiles, tiles), kMatrixThreads, stream_, a, b, c, n);
  }

  void ApplyGains(const GainJob& job) override { LaunchGains(job); }
  void StartFeedback(void* sensing, void* currents) override {
    Launch(FeedBack, 1, 32, stream_, sensing, currents, kPatienceNs);
  }
  void StartBareLoop(const GainJob& job, Format format, uint64_t frames) override {
    Launch(format == Format::kTagged ? BareLoop<Format::kTagged> : BareLoop<Format::kTrailer>, 1,
           GainRows<tokamak::kSensors>::kThreads, stream_, job, frames, kPatienceNs);
  }

  std::function<void()> Record(const std::function<void()>& queue) override {
    cudaGraph_t graph = nullptr;
    Require(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal), "recording a graph");
    queue();
    Require(cudaStreamEndCapture(stream_, &graph), "recording a graph");
    cudaGraphExec_t made = nullptr;
    const cudaError_t result = cudaGraphInstantiate(&made, graph);
    cudaGraphDestroy(graph);
    Require(result, "instantiating a graph");
    return [this, ready = std::shared_ptr<CUgraphExec_st>(made, cudaGraphExecDestroy)] {
      Require(cudaGraphLaunch(ready.get(), stream_), "launching a graph");
    };
  }
  void Wait() override { Require(cudaStreamSynchronize(stream_), "running the queued work"); }
  void Close() override {
    stream_ = nullptr;
    Require(cudaDeviceReset(), "destroying the context");
  }

 private:
  template <size_t kShape = 0>
  void LaunchGains(const GainJob& job) {
    if constexpr (kShape == kGainShapes.size()) {
      throw std::invalid_argument("no kernel is built for that many inputs");
    } else {
      constexpr int kInputs = kGainShapes[kShape].inputs;
      constexpr unsigned kThreads = GainRows<kInputs>::kThreads;
      const unsigned blocks = job.shape.outputs / tokamak::kCoils;
      if (job.shape.inputs != kInputs) {
        LaunchGains<kShape + 1>(job);
      } else {
        Launch(ApplyGainsOnce<kInputs>, blocks, kThreads, stream_, job);
      }
    }
  }

  cudaStream_t stream_ = nullptr;
};

}  // namespace

std::unique_ptr<Kernels> CudaKernels(int ordinal) { return std::make_unique<OnGpu>(ordinal); }

}  // namespace barlease::bench
