#include <bit>
#include <deque>

#include "clients/cpp/data_path/fail.h"
#include "clients/cpp/data_path/loop/engine.h"

namespace barlease::internal::loop {
namespace {

constexpr const char* kGraphPtx =
#include "clients/cpp/data_path/loop/graph_kernel_ptx.inc"
    ;

// The first release with WHILE nodes that take copies and fills.
constexpr int kOldestCuda = 12040;

const cuda::GraphCalls& Graphs() {
  static const cuda::GraphCalls calls;
  int version = 0;
  if (calls.cuDriverGetVersion != nullptr) calls.cuDriverGetVersion(&version);
  if (calls.missing() != nullptr || version < kOldestCuda) {
    Fail(
        Reason::kViewUnsupported,
        "the graph way needs CUDA 12.4, and this host's NVIDIA driver has {}.{}; update the driver "
        "to 550 or later, or give dense layers, which take the fused way",
        version / 1000, version % 1000 / 10);
  }
  return calls;
}

std::byte* Aligned(DevicePointer pointer, const char* name) {
  if (pointer.value == 0 || pointer.value % sizeof(Vector) != 0) {
    Fail(Reason::kBadRequest, "the graph's {} is at {}; give GPU memory at a multiple of 16", name,
         Hex(pointer.value));
  }
  return pointer.As<std::byte>();
}

void CheckAccepted(cuda::Result result) {
  if (result == cuda::kSuccess || result == cuda::kOutOfMemory)
    return CheckCuda(result, "prepare the loop's graph");
  Fail(
      Reason::kViewUnsupported,
      "CUDA refuses the model's graph in a loop: {}; it must be for the streams' GPU, and may have "
      "only kernels, copies and fills, with no allocation, event or call to the host",
      Cuda().Explain(result));
}

std::shared_ptr<cuda::OpaqueGraphExec> Instantiate(cuda::Graph graph) {
  cuda::GraphExec made = nullptr;
  CheckAccepted(Graphs().cuGraphInstantiate(&made, graph, 0));
  return {made, Graphs().cuGraphExecDestroy};
}

class GraphEngine final : public Engine {
 public:
  GraphEngine(Workshop& workshop, const GraphModel& model)
      : workshop_(workshop), model_(static_cast<cuda::Graph>(model.graph)) {
    if (model_ == nullptr) Fail(Reason::kBadRequest, "the graph is null; give a cudaGraph_t");
    if (model.state.size() > kMostStates) {
      Fail(Reason::kBadRequest, "the state has {} parts; join some, so that it has at most {}",
           model.state.size(), kMostStates);
    }
    job_.input = Aligned(model.input, "input");
    job_.output = Aligned(model.output, "output");
    for (const GraphState& state : model.state) {
      job_.states[job_.state_count++] = {
          Aligned(state.now, "state"),
          state.next.value == 0 ? nullptr : Aligned(state.next, "next state"),
          kept_.emplace_back(workshop.stream, state.bytes).As<std::byte>(), state.bytes};
    }
    const Module& module = workshop.Load(kGraphPtx);
    await_ = module.Find("BarleaseAwait");
    publish_ = module.Find("BarleasePublish");
  }

  std::span<const StateJob> states() const override { return {job_.states, job_.state_count}; }

  // A graph's nodes cannot choose their multiprocessors at a bearable cost.
  Launcher Prepare(const Ports& ports, const GpuPlacement& /*placement*/) const override {
    const CudaContext& context = *workshop_.context;
    const CudaContext::Scope scope(context);
    cuda::Graph whole = nullptr;
    CheckAccepted(calls_.cuGraphCreate(&whole, 0));
    const std::shared_ptr<cuda::OpaqueGraph> graph(whole, calls_.cuGraphDestroy);
    cuda::WhileNode loop{.context = context.get()};
    CheckAccepted(calls_.cuGraphConditionalHandleCreate(&loop.condition, whole, context.get(), 1,
                                                        cuda::kConditionIsReset));
    GraphJob job = job_;
    job.ports = ports;
    job.condition = loop.condition;
    std::array<cuda::GraphNode, 4> nodes{};
    CheckAccepted(calls_.cuGraphAddNode(&nodes[3], whole, nullptr, 0, &loop));

    void* parameter = &job;
    cuda::KernelNode kernel{await_, {1, 1, 1}, {kThreads, 1, 1}, 0, &parameter};
    cuda::Graph body = *loop.body;
    CheckAccepted(calls_.cuGraphAddKernelNode(nodes.data(), body, nullptr, 0, &kernel));
    CheckAccepted(calls_.cuGraphAddChildGraphNode(&nodes[1], body, nodes.data(), 1, model_));
    kernel.function = publish_;
    CheckAccepted(calls_.cuGraphAddKernelNode(&nodes[2], body, &nodes[1], 1, &kernel));

    const auto ready = Instantiate(whole);
    CheckAccepted(calls_.cuGraphUpload(ready.get(), workshop_.stream.get()));
    workshop_.stream.Wait();
    return [graph, ready, launch = calls_.cuGraphLaunch](const Stream& stream) {
      const CudaContext::Scope inner(stream.context());
      CheckCuda(launch(ready.get(), stream.get()), "launch the loop's graph");
    };
  }

 private:
  const cuda::GraphCalls& calls_ = Graphs();
  const Workshop& workshop_;
  // It is the caller's, and is used only until the loop has started or has been updated.
  const cuda::Graph model_;
  GraphJob job_{};
  std::deque<DeviceMemory> kept_;
  cuda::Function await_ = nullptr;
  cuda::Function publish_ = nullptr;
};

}  // namespace

std::unique_ptr<Engine> MakeEngine(Workshop& workshop, const GraphModel& model) {
  return std::make_unique<GraphEngine>(workshop, model);
}

std::vector<std::byte> LaunchForEachFrame(const Stream& stream, const GraphModel& model,
                                          std::span<const std::byte> frames) {
  const CudaContext::Scope scope(stream.context());
  const auto ready = Instantiate(static_cast<cuda::Graph>(model.graph));
  const size_t count = frames.size() / model.input_bytes;
  std::vector<std::byte> answers(count * model.output_bytes);
  for (size_t i = 0; i < count; ++i) {
    QueueCopy(stream, model.input.value,
              std::bit_cast<cuda::Pointer>(&frames[i * model.input_bytes]), model.input_bytes);
    CheckCuda(Graphs().cuGraphLaunch(ready.get(), stream.get()), "launch the model's graph");
    QueueCopy(stream, std::bit_cast<cuda::Pointer>(&answers[i * model.output_bytes]),
              model.output.value, model.output_bytes);
    for (const GraphState& state : model.state) {
      if (state.next.value != 0) QueueCopy(stream, state.now.value, state.next.value, state.bytes);
    }
    stream.Wait();
  }
  return answers;
}

}  // namespace barlease::internal::loop
