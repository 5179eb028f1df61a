#include "clients/cpp/control_plane/loop/cpu_model.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>

#include "clients/cpp/data_path/fail.h"

namespace barlease::internal::loop {
namespace {

// Calls `use` with a zero of that type.
void WithType(const NumberType& type, const auto& use) {
  const auto is = [&](Number number, auto zero) {
    if (type.number == number) use(zero);
  };
  is(Number::kInt8, int8_t{});
  is(Number::kUint8, uint8_t{});
  is(Number::kInt16, int16_t{});
  is(Number::kUint16, uint16_t{});
  is(Number::kInt32, int32_t{});
  is(Number::kHalf, _Float16{});
  is(Number::kFloat, float{});
  is(Number::kDouble, double{});
}

// It has several sums, so that the compiler may use vectors.
float Dot(const float* row, const std::vector<float>& values) {
  std::array<float, 16> sums{};
  size_t i = 0;
  for (; i + sums.size() <= values.size(); i += sums.size()) {
    for (size_t k = 0; k < sums.size(); ++k) sums[k] += row[i + k] * values[i + k];
  }
  for (; i < values.size(); ++i) sums[0] += row[i] * values[i];
  return std::reduce(sums.begin(), sums.end());
}

}  // namespace

float LoadValue(const NumberType& type, const std::byte* array, size_t index) {
  float value = 0;
  WithType(type, [&](auto typed) {
    std::memcpy(&typed, array + index * sizeof typed, sizeof typed);
    value = static_cast<float>(typed);
  });
  return value;
}

void StoreValue(const NumberType& type, std::byte* array, size_t index, float value) {
  WithType(type, [&]<class Type>(Type typed) {
    if constexpr (std::is_integral_v<Type>) {
      // No float is the largest int32.
      typed = static_cast<Type>(std::min<int64_t>(std::llrint(value), INT32_MAX));
    } else {
      typed = static_cast<Type>(value);
    }
    std::memcpy(array + index * sizeof typed, &typed, sizeof typed);
  });
}

CpuModel::CpuModel(const DenseModel& model, const StreamInfo& input)
    : input_type_(NumberTypeOf(input.description.element_type)),
      output_type_(NumberTypeOf(model.output_type)),
      fused_{{}, model.half, input_type_.name, output_type_.name, model.scaling} {
  layers_.reserve(model.layers.size());
  for (const DenseLayer& given : model.layers) {
    Layer& layer = layers_.emplace_back(Layer{given.outputs,
                                              {given.weights.begin(), given.weights.end()},
                                              {},
                                              {given.bias.begin(), given.bias.end()},
                                              given.activation});
    for (float& weight : layer.weights) {
      weight = Rounded(weight);
      if (model.half)
        layer.halves.push_back(std::bit_cast<uint16_t>(static_cast<_Float16>(weight)));
    }
    const auto finite = [](float value) { return std::isfinite(value); };
    if (!std::ranges::all_of(layer.weights, finite) || !std::ranges::all_of(layer.bias, finite)) {
      Fail(Reason::kBadRequest, "layer {} has a NaN or an infinity as {}; give finite weights",
           layers_.size() - 1, model.half ? "float16" : "float32");
    }
    const auto bytes = model.half ? std::as_bytes(std::span(layer.halves))
                                  : std::as_bytes(std::span(layer.weights));
    fused_.layers.push_back({given.inputs, given.outputs, bytes, layer.bias, given.activation});
  }
  if (Scaling& scaling = fused_.scaling; output_type_.number < Number::kHalf) {
    // No rounding may take an answer past a limit.
    scaling.lowest = std::ceil(scaling.lowest);
    scaling.highest = std::floor(scaling.highest);
  }
  CheckModel(fused_, input.frame_bytes);
}

StreamDescription CpuModel::answers() const {
  return {.element_type = output_type_.name, .shape = {layers_.back().outputs}};
}

bool CpuModel::HasShapeOf(const CpuModel& other) const {
  const auto same = [](const Layer& one, const Layer& two) {
    return one.outputs == two.outputs && one.activation == two.activation;
  };
  return answers() == other.answers() && fused_.half == other.fused_.half &&
         std::ranges::equal(layers_, other.layers_, same);
}

float CpuModel::Rounded(float value) const {
  return fused_.half ? static_cast<float>(static_cast<_Float16>(value)) : value;
}

float CpuModel::Answer(const std::byte* frame, std::byte* answer) {
  const Scaling& scaling = fused_.scaling;
  sums_.resize(fused_.layers.front().inputs);
  for (size_t i = 0; i < sums_.size(); ++i)
    sums_[i] = LoadValue(input_type_, frame, i) * scaling.input_scale;
  for (const Layer& layer : layers_) {
    std::swap(values_, sums_);
    for (float& value : values_) value = Rounded(value);
    sums_.resize(layer.outputs);
    for (size_t row = 0; row < sums_.size(); ++row) {
      const float sum = Dot(&layer.weights[row * values_.size()], values_);
      sums_[row] = Activate(layer.activation, sum + (layer.bias.empty() ? 0 : layer.bias[row]));
    }
  }
  float largest = 0;
  for (size_t i = 0; i < sums_.size(); ++i) {
    float value = sums_[i] * scaling.output_scale;
    largest = std::max(largest, std::abs(value));
    if (std::isnan(value) && output_type_.number < Number::kHalf) value = 0;
    value = std::clamp(value, scaling.lowest, scaling.highest);
    StoreValue(output_type_, answer, i,
               std::clamp(value, output_type_.lowest, output_type_.highest));
  }
  return largest;
}

}  // namespace barlease::internal::loop
