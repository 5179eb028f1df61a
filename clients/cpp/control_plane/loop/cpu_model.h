// A dense model on the CPU: the CPU way, and the ordinary way against which the fused one is
// checked.

#pragma once

#include "barlease/stream_info.h"
#include "clients/cpp/data_path/loop/fused_plan.h"

namespace barlease::internal::loop {

float LoadValue(const NumberType& type, const std::byte* array, size_t index);
// An integer is rounded, and must be within its type's range.
void StoreValue(const NumberType& type, std::byte* array, size_t index, float value);

class CpuModel {
 public:
  // It copies the weights. Throws unless the model suits that stream.
  CpuModel(const DenseModel& model, const StreamInfo& input);
  CpuModel(const CpuModel&) = delete;
  CpuModel& operator=(const CpuModel&) = delete;

  // The same model, for the fused way. It refers to this object's weights.
  const FusedModel& fused() const { return fused_; }
  StreamDescription answers() const;
  bool HasShapeOf(const CpuModel& other) const;
  uint64_t answer_bytes() const { return uint64_t{layers_.back().outputs} * output_type_.bytes; }

  // Returns the largest magnitude among the answer's values, before they were limited.
  float Answer(const std::byte* frame, std::byte* answer);

 private:
  struct Layer {
    uint32_t outputs;
    std::vector<float> weights;
    std::vector<uint16_t> halves;
    std::vector<float> bias;
    Activation activation;
  };

  float Rounded(float value) const;

  const NumberType& input_type_;
  const NumberType& output_type_;
  std::vector<Layer> layers_;
  FusedModel fused_;
  std::vector<float> values_;
  std::vector<float> sums_;
};

}  // namespace barlease::internal::loop
