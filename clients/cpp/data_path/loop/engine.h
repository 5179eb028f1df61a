// An *engine* is a model on the GPU, in one of the two ways.

#pragma once

#include <functional>

#include "clients/cpp/data_path/fail.h"
#include "clients/cpp/data_path/kernels.h"
#include "clients/cpp/data_path/loop/fused_plan.h"

namespace barlease::internal::loop {

// What one loop's engines share. It outlives them.
class Workshop {
 public:
  explicit Workshop(int ordinal) : context(std::make_shared<CudaContext>(ordinal)) {}

  // Loading stalls the loop, so all models of the same shapes share one module.
  const Module& Load(const std::string& ptx) {
    if (!module_) module_.emplace(context, (ptx_ = ptx).c_str());
    if (ptx != ptx_) {
      Fail(Reason::kBadSize,
           "the new model needs another kernel, as when its input_scale changes from or to 1; "
           "start a "
           "new loop for it");
    }
    return *module_;
  }

  const std::shared_ptr<const CudaContext> context;
  // For all work but the loop's own launches.
  const Stream stream{*context};

 private:
  std::string ptx_;
  std::optional<Module> module_;
};

class Engine {
 public:
  // Each call queues one launch (protocol.h). Destroy it before its engine, and after its launches.
  using Launcher = std::function<void(const Stream&)>;

  virtual ~Engine() = default;
  virtual Launcher Prepare(const Ports& ports, const GpuPlacement& placement) const = 0;
  virtual std::span<const StateJob> states() const { return {}; }
};

GpuSize SizeOf(const CudaContext& context);
// Each throws an error that says what to change in the model.
std::unique_ptr<Engine> MakeEngine(Workshop& workshop, const FusedModel& model);
std::unique_ptr<Engine> MakeEngine(Workshop& workshop, const GraphModel& model);

// Runs the graph with no kernel of ours. The frames and their answers lie back to back.
std::vector<std::byte> LaunchForEachFrame(const Stream& stream, const GraphModel& model,
                                          std::span<const std::byte> frames);

}  // namespace barlease::internal::loop
