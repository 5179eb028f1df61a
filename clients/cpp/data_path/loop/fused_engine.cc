#include "clients/cpp/data_path/fail.h"
#include "clients/cpp/data_path/loop/engine.h"

namespace barlease::internal::loop {
namespace {

constexpr const char* kFusedPtx =
#include "clients/cpp/data_path/loop/fused_kernel_ptx.inc"
    ;

class FusedEngine final : public Engine {
 public:
  FusedEngine(Workshop& workshop, const FusedModel& model, const FusedPlan& plan)
      : workshop_(workshop),
        plan_(plan),
        weights_(Upload(PackWeights(model, plan))),
        biases_(Upload(PackBiases(model, plan))) {
    const std::string ptx = Bake(kFusedPtx, plan.shape);
    kernel_ = workshop.Load(ptx).Find("BarleaseFused");
    const CudaContext::Scope scope(*workshop.context);
    CheckCuda(Cuda().cuFuncSetAttribute(kernel_, cuda::kFunctionMostSharedBytes,
                                        static_cast<int>(plan.job.shared_bytes)),
              "give the fused kernel its shared memory");
  }

  Launcher Prepare(const Ports& ports, const GpuPlacement& placement) const override {
    const auto memory = std::make_shared<const DeviceMemory>(
        workshop_.stream, sizeof(Team) + plan_.mailbox_words * sizeof(uint64_t));
    FusedJob job = plan_.job;
    job.ports = ports;
    job.placement = placement;
    job.team = memory->As<Team>();
    job.mailboxes = reinterpret_cast<uint64_t*>(job.team + 1);
    job.weights = weights_.As<Vector>();
    job.biases = biases_.As<float>();
    const Grid grid{std::max(placement.blocks, plan_.shape.blocks), kThreads, job.shared_bytes};
    return [kernel = kernel_, grid, job, memory](const Stream& stream) mutable {
      ++job.launch;
      Launch(stream, kernel, grid, job);
    };
  }

 private:
  DeviceMemory Upload(const auto& values) const {
    return {workshop_.stream, std::as_bytes(std::span(values))};
  }

  const Workshop& workshop_;
  const FusedPlan plan_;
  const DeviceMemory weights_;
  const DeviceMemory biases_;
  cuda::Function kernel_ = nullptr;
};

}  // namespace

GpuSize SizeOf(const CudaContext& context) {
  return {static_cast<unsigned>(context.Attribute(cuda::kAttributeMultiprocessors)),
          static_cast<unsigned>(context.Attribute(cuda::kAttributeMostSharedBytes))};
}

std::unique_ptr<Engine> MakeEngine(Workshop& workshop, const FusedModel& model) {
  const GpuSize gpu = SizeOf(*workshop.context);
  const std::optional<FusedPlan> plan = PlanFor(model, gpu);
  if (!plan) {
    Fail(
        Reason::kViewUnsupported,
        "the model is too large for the fused way, which takes {} layers at most, on this GPU's {} "
        "multiprocessors with {} KiB each for a layer's values; run it as a graph",
        kMostLayers, gpu.multiprocessors, gpu.shared_bytes >> 10);
  }
  return std::make_unique<FusedEngine>(workshop, model, *plan);
}

}  // namespace barlease::internal::loop
