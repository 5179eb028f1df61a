#include "clients/cpp/data_path/loop/fused_plan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "barlease/channel_layout.h"
#include "clients/cpp/data_path/fail.h"

namespace barlease::internal::loop {
namespace {

// These multiprocessors are left for other work, even by the largest model.
constexpr unsigned kSpared = 2;

constexpr uint32_t PartsOf(uint64_t whole, uint64_t part) {
  return static_cast<uint32_t>((whole + part - 1) / part);
}
constexpr uint32_t InVectors(uint64_t bytes) { return PartsOf(bytes, sizeof(Vector)) * 16; }

uint32_t BlocksOf(const Stage& stage) {
  return stage.rows == 0 ? 1 : PartsOf(stage.rows, uint64_t{stage.tiles} * kTileRows);
}

// Gives each block as many tiles as it can have with at most `most_steps`.
Stage StageOf(const FusedLayer& layer, uint32_t value_bytes, uint32_t most_steps) {
  Stage stage{.input_bytes = InVectors(uint64_t{layer.inputs} * value_bytes),
              .rows = layer.outputs,
              .tiles = std::min(std::bit_ceil(PartsOf(layer.outputs, kTileRows)), kWarps),
              .activation = layer.activation};
  for (;; stage.tiles /= 2) {
    stage.slices = kWarps / stage.tiles;
    stage.steps = PartsOf(PartsOf(stage.input_bytes, kStepBytes), stage.slices);
    if (stage.steps <= most_steps || stage.tiles == 1) return stage;
  }
}

std::vector<Stage> StagesOf(const FusedModel& model, uint32_t most_steps) {
  const uint32_t value_bytes = model.half ? 2 : 4;
  std::vector<Stage> stages;
  for (const FusedLayer& layer : model.layers) {
    const bool is_last = &layer == &model.layers.back();
    // A trip through a mailbox takes longer than all the steps that fit on a chip.
    const Stage whole = StageOf(layer, value_bytes, kStepsOnChip);
    const bool at_an_end = is_last || stages.empty();
    stages.push_back(at_an_end && BlocksOf(whole) == 1 ? whole
                                                       : StageOf(layer, value_bytes, most_steps));
    stages.back().sends_halves = model.half && !is_last ? 1 : 0;
  }
  if (BlocksOf(stages.back()) > 1)
    stages.push_back({.input_bytes = InVectors(uint64_t{stages.back().rows} * sizeof(float))});
  if (BlocksOf(stages.front()) > 1)
    stages.insert(stages.begin(), {.input_bytes = stages.front().input_bytes});
  return stages;
}

uint32_t BlocksOf(const std::vector<Stage>& stages) {
  uint32_t blocks = 0;
  for (const Stage& stage : stages) blocks += BlocksOf(stage);
  return blocks;
}

// Few steps are quickest, but only a small model may spread out for that.
std::optional<std::vector<Stage>> ChooseStages(const FusedModel& model, unsigned multiprocessors) {
  if (auto spread = StagesOf(model, kStepsOnChip / 2); BlocksOf(spread) <= multiprocessors / 8)
    return spread;
  for (uint32_t steps = kStepsOnChip; steps <= 1024; steps *= 2) {
    if (auto stages = StagesOf(model, steps); BlocksOf(stages) + kSpared <= multiprocessors)
      return stages;
  }
  return std::nullopt;
}

// Calls `use` with each layer and its stage.
void ForEachLayer(const FusedModel& model, const FusedJob& job, const auto& use) {
  auto layer = model.layers.begin();
  for (const Stage& stage : std::span(job.stages, job.stage_count)) {
    if (stage.rows != 0) use(*layer++, stage);
  }
}

}  // namespace

const NumberType* FindNumberType(const std::string& element_type) {
  constexpr float kAny = std::numeric_limits<float>::infinity();
  static constexpr std::array<NumberType, 8> kTypes = {
      {{"int8", Number::kInt8, 1, -128, 127},
       {"uint8", Number::kUint8, 1, 0, 255},
       {"int16", Number::kInt16, 2, -32768, 32767},
       {"uint16", Number::kUint16, 2, 0, 65535},
       {"int32", Number::kInt32, 4, -0x1p31F, 0x1p31F},
       {"float16", Number::kHalf, 2, -65504, 65504},
       {"float32", Number::kFloat, 4, -kAny, kAny},
       {"float64", Number::kDouble, 8, -kAny, kAny}}};
  for (const NumberType& type : kTypes) {
    if (element_type == type.name) return &type;
  }
  return nullptr;
}

const NumberType& NumberTypeOf(const std::string& element_type) {
  if (const NumberType* type = FindNumberType(element_type)) return *type;
  Fail(Reason::kViewUnsupported,
       "dense layers cannot take or give frames of {}; use int8, uint8, int16, uint16, int32, "
       "float16, float32 or float64",
       element_type);
}

void CheckModel(const FusedModel& model, uint64_t input_frame_bytes) {
  if (model.layers.empty()) Fail(Reason::kBadRequest, "the model has no layers; give at least one");
  NumberTypeOf(model.output_type);
  uint64_t values = input_frame_bytes / NumberTypeOf(model.input_type).bytes;
  for (size_t i = 0; i < model.layers.size(); ++i) {
    const FusedLayer& layer = model.layers[i];
    if (layer.inputs != values) {
      Fail(Reason::kBadSize, "layer {} takes {} values, and {} {}; make the two agree", i,
           layer.inputs, i == 0 ? "the input's frames have" : "the layer before gives", values);
    }
    values = layer.outputs;
    const uint64_t weights = layer.weights.size() / (model.half ? 2 : 4);
    if (values == 0 || weights != values * layer.inputs ||
        (!layer.bias.empty() && layer.bias.size() != values)) {
      Fail(Reason::kBadSize,
           "layer {} has {} weights and {} biases; give {} rows of {} weights, and a bias for "
           "each row or none",
           i, weights, layer.bias.size(), values, layer.inputs);
    }
    if (layer.activation > Activation::kElu)
      Fail(Reason::kBadRequest, "layer {} has an unknown activation; give one of the constants", i);
  }
  const Scaling& scaling = model.scaling;
  const NumberType& in = NumberTypeOf(model.input_type);
  if (model.half && in.number < Number::kHalf &&
      in.highest * std::abs(scaling.input_scale) > 65504) {
    Fail(Reason::kBadRequest,
         "samples of {} can be too large for float16; give a smaller input_scale, or use float32",
         in.name);
  }
  if (!std::isfinite(scaling.input_scale) || !std::isfinite(scaling.output_scale) ||
      !(scaling.lowest <= scaling.highest))
    Fail(Reason::kBadRequest,
         "the scales must be finite, and the lower limit must come first, with a value of the "
         "output's type between the two");
}

std::optional<FusedPlan> PlanFor(const FusedModel& model, const GpuSize& gpu) {
  const auto too_long = [&](const FusedLayer& layer) {
    return std::max(layer.inputs, layer.outputs) > gpu.shared_bytes;
  };
  if (model.layers.size() > kMostLayers || std::ranges::any_of(model.layers, too_long)) return {};
  std::optional<std::vector<Stage>> stages = ChooseStages(model, gpu.multiprocessors);
  if (!stages) return {};

  const NumberType& in = NumberTypeOf(model.input_type);
  const NumberType& out = NumberTypeOf(model.output_type);
  FusedPlan plan;
  FusedJob& job = plan.job;
  Shape& shape = plan.shape;
  shape.half = model.half ? 1 : 0;
  shape.inputs = model.layers.front().inputs;
  shape.outputs = model.layers.back().outputs;
  shape.input_type = in.number;
  shape.output_type = out.number;
  job.scaling = model.scaling;
  for (float* limit : {&job.scaling.lowest, &job.scaling.highest})
    *limit = std::clamp(*limit, out.lowest, out.highest);

  uint32_t longest_input = 0;
  for (Stage& stage : *stages) {
    stage.first_block = shape.blocks;
    stage.weights = static_cast<uint32_t>(plan.weight_vectors);
    stage.biases = static_cast<uint32_t>(plan.biases);
    stage.inbox = static_cast<uint32_t>(plan.mailbox_words);
    shape.blocks += BlocksOf(stage);
    plan.weight_vectors += size_t{2} * kThreads * stage.steps * BlocksOf(stage);
    plan.biases += stage.rows;
    // No two mailboxes share a cache line.
    plan.mailbox_words += StreamGeometry::Whole(stage.input_bytes / 4, 16);
    plan.on_chip = plan.on_chip && stage.steps <= kStepsOnChip;
    longest_input = std::max(longest_input, stage.input_bytes);
    stage.outbox = static_cast<uint32_t>(plan.mailbox_words);
    if (&stage != &stages->back()) stage.output_bytes = (&stage + 1)->input_bytes;
    job.stages[job.stage_count++] = stage;
  }
  shape.first = stages->front();
  shape.last = stages->back();

  const uint32_t frame_bytes = shape.inputs * in.bytes;
  const bool as_it_comes = in.number == (model.half ? Number::kHalf : Number::kFloat) &&
                           job.scaling.input_scale == 1 && frame_bytes % sizeof(Vector) == 0;
  shape.frame_offset = as_it_comes ? 0 : longest_input;
  shape.answer_offset =
      std::max(longest_input, shape.frame_offset +
                                  InVectors(std::max<uint64_t>(frame_bytes, kLongestTaggedFrame)));
  job.shared_bytes =
      kKernelsOwnBytes + shape.answer_offset + InVectors(uint64_t{shape.outputs} * out.bytes);
  // The kernel has a few bytes of static shared memory too.
  if (job.shared_bytes + 64 > gpu.shared_bytes) return {};
  return plan;
}

std::string Bake(std::string ptx, const Shape& shape) {
  const auto words = std::bit_cast<std::array<uint32_t, sizeof(Shape) / 4>>(shape);
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string mark = std::to_string(kBakedWord + i);
    for (size_t at = 0; (at = ptx.find(mark, at)) != std::string::npos;)
      ptx.replace(at, mark.size(), std::to_string(words[i]));
  }
  return ptx;
}

std::vector<Vector> PackWeights(const FusedModel& model, const FusedPlan& plan) {
  std::vector<Vector> packed(plan.weight_vectors);
  ForEachLayer(model, plan.job, [&](const FusedLayer& layer, const Stage& stage) {
    const size_t row_bytes = layer.weights.size() / layer.outputs;
    for (size_t row = 0; row < layer.outputs; ++row) {
      const size_t tile = row / kTileRows;
      for (size_t at = 0; at < row_bytes; at += sizeof(Vector)) {
        const size_t step = at / kStepBytes;
        const size_t warp = step / stage.steps * stage.tiles + tile % stage.tiles;
        const size_t thread = 32 * warp + row % 8 * 4 + at % kStepBytes / sizeof(Vector);
        const size_t pair = tile / stage.tiles * stage.steps + step % stage.steps;
        std::memcpy(&packed[stage.weights + (2 * pair + row / 8 % 2) * kThreads + thread],
                    &layer.weights[row * row_bytes + at], std::min(sizeof(Vector), row_bytes - at));
      }
    }
  });
  return packed;
}

std::vector<float> PackBiases(const FusedModel& model, const FusedPlan& plan) {
  std::vector<float> packed(plan.biases);
  ForEachLayer(model, plan.job, [&](const FusedLayer& layer, const Stage& stage) {
    std::ranges::copy(layer.bias, packed.begin() + stage.biases);
  });
  return packed;
}

}  // namespace barlease::internal::loop
