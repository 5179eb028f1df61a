#include "barlease/loop.h"

#include <array>
#include <bit>

#include "clients/cpp/c_api/handles.h"

struct barlease_loop : barlease::Loop {
  using Loop::Loop;
};

namespace barlease::c {

static DenseModel ReadModel(const barlease_dense_model_t* given) {
  const barlease_dense_model_t& in = Options(NotNull(given, "model"), "the model");
  DenseModel out{.half = in.half};
  for (const barlease_dense_layer_t& layer : Items(in.layers, in.layer_count, "layers")) {
    out.layers.push_back({layer.inputs,
                          layer.outputs,
                          {NotNull(layer.weights, "weights"), size_t{layer.inputs} * layer.outputs},
                          {layer.bias, layer.bias == nullptr ? 0 : layer.outputs},
                          static_cast<Activation>(Number(layer.activation))});
  }
  if (in.output_type != nullptr) out.output_type = in.output_type;
  if (in.lowest != 0 || in.highest != 0) out.scaling = {.lowest = in.lowest, .highest = in.highest};
  if (in.input_scale != 0) out.scaling.input_scale = in.input_scale;
  if (in.output_scale != 0) out.scaling.output_scale = in.output_scale;
  return out;
}

static GraphModel ReadModel(const barlease_graph_model_t* given) {
  const barlease_graph_model_t& in = Options(NotNull(given, "model"), "the model");
  const auto on_gpu = [](void* pointer) { return DevicePointer{std::bit_cast<uint64_t>(pointer)}; };
  GraphModel out{in.graph,
                 on_gpu(in.input),
                 in.input_bytes,
                 on_gpu(in.output),
                 in.output_bytes,
                 NotNull(in.output_type, "output_type"),
                 ReadShape(in.output_shape, in.output_dimensions)};
  for (const barlease_graph_state_t& part : Items(in.state, in.state_count, "state"))
    out.state.push_back({on_gpu(part.now), part.bytes, on_gpu(part.next)});
  return out;
}

static barlease_loop* NewLoop(barlease_session_t* session, const auto* model, const char* input,
                              const char* output, const barlease_loop_options_t* given) {
  const barlease_loop_options_t& in = Options(given, "options");
  const LoopOptions options{in.device != nullptr ? in.device : "host",
                            in.transient,
                            OptionalDuration(in.patience, "patience"),
                            OptionalDuration(in.deadline, "deadline"),
                            OptionalDuration(in.wait, "wait").value_or(Duration{}),
                            in.on_gpu};
  return new barlease_loop(SessionOf(session), ReadModel(model), NotNull(input, "input"),
                           NotNull(output, "output"), options);
}

}  // namespace barlease::c

barlease_status_t barlease_run_dense(barlease_session_t* session,
                                     const barlease_dense_model_t* model, const char* input,
                                     const char* output, const barlease_loop_options_t* options,
                                     barlease_loop_t** loop) {
  return c::CallInto(loop, "loop",
                     [&] { return c::NewLoop(session, model, input, output, options); });
}

barlease_status_t barlease_run_graph(barlease_session_t* session,
                                     const barlease_graph_model_t* model, const char* input,
                                     const char* output, const barlease_loop_options_t* options,
                                     barlease_loop_t** loop) {
  return c::CallInto(loop, "loop",
                     [&] { return c::NewLoop(session, model, input, output, options); });
}

barlease_status_t barlease_loop_update_dense(barlease_loop_t* loop,
                                             const barlease_dense_model_t* model) {
  return c::Call([&] { c::NotNull(loop, "loop")->Update(c::ReadModel(model)); });
}

barlease_status_t barlease_loop_update_graph(barlease_loop_t* loop,
                                             const barlease_graph_model_t* model) {
  return c::Call([&] { c::NotNull(loop, "loop")->Update(c::ReadModel(model)); });
}

barlease_status_t barlease_loop_info(const barlease_loop_t* loop, barlease_loop_info_t* info) {
  return c::CallInto(info, "info", [&] {
    constexpr std::array kWays = {"fused", "graph", "cpu"};
    return barlease_loop_info_t{kWays.at(static_cast<size_t>(c::NotNull(loop, "loop")->way())),
                                loop->answered(), loop->missed()};
  });
}

barlease_status_t barlease_loop_wait(const barlease_loop_t* loop, barlease_duration_t timeout) {
  return c::Call([&] {
    return c::StreamOutcome(c::NotNull(loop, "loop")->Wait(barlease::Duration(timeout)));
  });
}

barlease_status_t barlease_loop_close(barlease_loop_t* loop) {
  return c::Call([&] { c::NotNull(loop, "loop")->Close(); });
}

void barlease_loop_free(barlease_loop_t* loop) { delete loop; }
