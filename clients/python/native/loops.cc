// A loop on the GPU. No call holds the GIL while it waits.

#include <nanobind/stl/array.h>
#include <nanobind/stl/tuple.h>

#include <bit>
#include <deque>

#include "clients/cpp/data_path/loop/gpu_loop.h"
#include "clients/python/native/writing.h"

namespace barlease::python {
namespace {

using internal::loop::GpuLoop;

// It keeps the arrays that its layers refer to.
struct HeldModel {
  using Layer = std::tuple<uint32_t, uint32_t, nb::object, nb::object, uint32_t>;

  HeldModel(const std::vector<Layer>& layers, bool half, std::string input_type,
            std::string output_type, std::array<float, 4> scaling)
      : model{{},
              half,
              std::move(input_type),
              std::move(output_type),
              std::bit_cast<Scaling>(scaling)} {
    for (const auto& [inputs, outputs, given_weights, given_bias, activation] : layers) {
      const Bytes& weights = held.emplace_back(given_weights, /*writable=*/false);
      const Bytes& bias = held.emplace_back(given_bias, /*writable=*/false);
      model.layers.push_back(
          {inputs,
           outputs,
           {weights.data(), weights.size()},
           {reinterpret_cast<const float*>(bias.data()), bias.size() / sizeof(float)},
           static_cast<Activation>(activation)});
    }
  }
  HeldModel(const HeldModel&) = delete;
  HeldModel& operator=(const HeldModel&) = delete;

  std::deque<Bytes> held;
  internal::loop::FusedModel model;
};

// Only Close ends it. Waiting for the GPU is not for a destructor, which may run in a forked child
// or as the interpreter ends.
struct OwnLoop {
  explicit OwnLoop(int ordinal) {
    const WithoutGil without_gil;
    loop = new GpuLoop(ordinal);
  }
  void Close() {
    const GpuLoop* closed = std::exchange(loop, nullptr);
    const WithoutGil without_gil;
    delete closed;
  }

  GpuLoop* loop = nullptr;
};

void LoadGraph(OwnLoop& own, uintptr_t graph, uint64_t input, uint64_t output,
               const std::vector<std::array<uint64_t, 3>>& state) {
  GraphModel model{.graph = std::bit_cast<void*>(graph), .input = {input}, .output = {output}};
  for (const auto& [now, bytes, next] : state) model.state.push_back({{now}, bytes, {next}});
  own.loop->Load(model);
}

nb::bytes TryFrames(OwnLoop& own, nb::handle data, uint64_t frame_bytes, uint64_t answer_bytes) {
  const Bytes frames(data, /*writable=*/false);
  std::vector<std::byte> answers;
  {
    const WithoutGil without_gil;
    answers = own.loop->Try({frames.data(), frames.size()}, frame_bytes, answer_bytes);
  }
  return nb::bytes(answers.data(), answers.size());
}

void StartLoop(OwnLoop& own, const GpuView& input, const StreamGeometry& geometry,
               const GpuView& report, const GpuView& output, Writing& writer,
               const GpuMeter& meter) {
  // The limit must be that of today's readers before a kernel loads it.
  writer.Use(0, /*write=*/true, [](auto& side) { return side.Relay(); });
  const internal::loop::LoopSides sides{
      .input = {.data = input.view().pointer.As<std::byte>(),
                .geometry = geometry,
                .ordered = input.view().peer_writes_ordered,
                .report = report.view().pointer.As<uint64_t>()},
      .output = {output.view().pointer.As<std::byte>(), writer->slots().geometry},
      .written = writer->written(),
      .meter = meter};
  const WithoutGil without_gil;
  own.loop->Start(sides);
}

// Returns how the input's writer had gone when that ended the loop, or else "live".
std::string Serve(OwnLoop& own, Writing& writer, const CpuView& input,
                  const internal::StreamPages& pages, bool had_writer) {
  GpuLoop& loop = *own.loop;
  const uint64_t first = writer->written();
  WriterState seen = WriterState::kLive;
  // As a long copy, it runs without the GIL, and holds up the window's unmapping until it is done.
  writer.Use(SIZE_MAX, /*write=*/true, [&](auto& side) {
    side.RelayWhile([&] {
      const WriterState state = pages.board().State();
      had_writer = had_writer || state == WriterState::kLive || side.written() != first;
      if (had_writer && seen == WriterState::kLive) seen = state;
      if (seen != WriterState::kLive || input.retiring() || writer.data().retiring()) loop.Stop();
      return !loop.ended();
    });
    return side.Relay();
  });
  loop.AwaitEnd({});
  return WordFor(seen);
}

}  // namespace

void BindLoops(nb::module_& module) {
  const nb::call_guard<WithoutGil> without_gil;
  nb::class_<HeldModel>(module, "FusedModel")
      .def(nb::init<const std::vector<HeldModel::Layer>&, bool, std::string, std::string,
                    std::array<float, 4>>());
  const auto fits_on_chip = [](const OwnLoop& own, const HeldModel& held) {
    const auto plan = PlanFor(held.model, own.loop->size());
    return plan && plan->on_chip;
  };
  nb::class_<OwnLoop>(module, "GpuLoop")
      .def(nb::init<int>())
      .def("fits_on_chip", fits_on_chip)
      .def(
          "load_fused", [](OwnLoop& own, const HeldModel& held) { own.loop->Load(held.model); },
          without_gil)
      .def("load_graph", LoadGraph, without_gil)
      .def("try_frames", TryFrames)
      .def("start", StartLoop)
      .def("serve", Serve)
      .def(
          "update", [](OwnLoop& own) { return own.loop->Update(); }, without_gil)
      .def("stop",
           [](OwnLoop& own) {
             if (own.loop != nullptr) own.loop->Stop();
           })
      .def("close", &OwnLoop::Close);
  const auto new_stream = [](int ordinal) {
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): it lasts as long as the process.
    return std::bit_cast<uintptr_t>(
        (new internal::Stream(*new internal::CudaContext(ordinal)))->get());
  };
  module.def("new_cuda_stream", new_stream, without_gil);
}

}  // namespace barlease::python
