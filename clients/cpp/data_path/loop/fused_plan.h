// Cuts a stack of dense layers up for the fused kernel (protocol.h). It needs no GPU.

#pragma once

#include <optional>

#include "barlease/models.h"
#include "clients/cpp/data_path/loop/protocol.h"

namespace barlease::internal::loop {

// As a DenseLayer, but its weights are halves already if the model's are.
struct FusedLayer {
  uint32_t inputs = 0;
  uint32_t outputs = 0;
  std::span<const std::byte> weights;
  std::span<const float> bias;
  Activation activation = Activation::kNone;
};

struct FusedModel {
  std::vector<FusedLayer> layers;
  bool half = false;
  std::string input_type;
  std::string output_type;
  Scaling scaling;
};

struct NumberType {
  const char* name;
  Number number;
  uint32_t bytes;
  float lowest;
  float highest;
};

// For a type that dense models do not convert, the first is null, and the second throws.
const NumberType* FindNumberType(const std::string& element_type);
const NumberType& NumberTypeOf(const std::string& element_type);

// Throws unless the layers fit each other and the input's frames, and the scaling makes sense.
void CheckModel(const FusedModel& model, uint64_t input_frame_bytes);

struct GpuSize {
  unsigned multiprocessors = 0;
  // The most that one block can have.
  unsigned shared_bytes = 0;
};

struct FusedPlan {
  // It lacks its pointers, its placement and its ports.
  FusedJob job{};
  Shape shape{};
  size_t weight_vectors = 0;
  size_t biases = 0;
  size_t mailbox_words = 0;
  // Whether every weight stays in a register.
  bool on_chip = true;
};

// Absent if the model has too many layers or too long a one for that GPU.
std::optional<FusedPlan> PlanFor(const FusedModel& model, const GpuSize& gpu);

// Returns the fused kernel's PTX for that shape.
std::string Bake(std::string ptx, const Shape& shape);

// These two give the arrays of FusedJob.
std::vector<Vector> PackWeights(const FusedModel& model, const FusedPlan& plan);
std::vector<float> PackBiases(const FusedModel& model, const FusedPlan& plan);

}  // namespace barlease::internal::loop
