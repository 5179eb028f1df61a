// The two kinds of model that a Loop (loop.h) runs.

#pragma once

#include <span>
#include <string>
#include <vector>

#include "barlease/dense_math.h"
#include "barlease/types.h"

namespace barlease {

struct DenseLayer {
  uint32_t inputs = 0;
  uint32_t outputs = 0;
  // One row for each output.
  std::span<const float> weights;
  // It is empty, or has a value for each output.
  std::span<const float> bias = {};
  Activation activation = Activation::kNone;
};

// A gain matrix, or a stack of dense layers. The loop copies the weights.
struct DenseModel {
  std::vector<DenseLayer> layers;
  // Whether the weights, the inputs and the values between layers are rounded to float16. Sums are
  // float32 either way.
  bool half = false;
  // The streams' types can be int8, uint8, int16, uint16, int32, float16, float32 or float64.
  std::string output_type = "float32";
  Scaling scaling = {};
};

// GPU memory in which a graph keeps something from one frame to the next.
struct GraphState {
  DevicePointer now;
  uint64_t bytes = 0;
  // If it is given, the graph writes the next state here, and the loop copies that to `now` once
  // the answer is out. Otherwise the graph changes `now` itself.
  DevicePointer next = {};
};

// A CUDA graph that turns a frame into its answer. It may have kernels, and copies and fills of GPU
// memory. The loop takes a copy of the graph, but its memory must stay. Each pointer is a multiple
// of 16.
struct GraphModel {
  // A cudaGraph_t.
  void* graph = nullptr;
  // The loop puts each frame here, in the input stream's own type.
  DevicePointer input;
  uint64_t input_bytes = 0;
  // It takes the answer from here.
  DevicePointer output;
  uint64_t output_bytes = 0;
  std::string output_type;
  std::vector<uint64_t> output_shape;
  // List all such memory, as the loop runs the graph on other frames too, and then restores it.
  std::vector<GraphState> state = {};
};

}  // namespace barlease
