// What a dense model (models.h) does besides its products, on a CPU and on a GPU alike.

#pragma once

#include <cmath>
#include <cstdint>

#include "barlease/anywhere.h"

namespace barlease {

// What a dense layer does to each of its sums. They are PyTorch's, with its default parameters.
enum class Activation : uint32_t { kNone, kRelu, kLeakyRelu, kTanh, kSigmoid, kGelu, kSilu, kElu };

// How a dense model meets the types of its streams. Each input is multiplied by `input_scale`. Each
// output is multiplied by `output_scale`, and kept within the limits and within its type's range.
// An integer is rounded to the nearest, and is 0 for a NaN.
struct Scaling {
  float input_scale = 1;
  float output_scale = 1;
  float lowest = -INFINITY;
  float highest = INFINITY;
};

namespace internal {

BARLEASE_ANYWHERE inline float Activate(Activation activation, float x) {
  if (activation <= Activation::kRelu) return activation == Activation::kRelu && x < 0 ? 0 : x;
  if (activation == Activation::kLeakyRelu) return x < 0 ? 0.01F * x : x;
  if (activation == Activation::kTanh) return tanhf(x);
  if (activation == Activation::kGelu) return 0.5F * x * (1 + erff(x * 0.70710678F));
  if (activation == Activation::kElu) return x < 0 ? expm1f(x) : x;
  return (activation == Activation::kSilu ? x : 1) / (1 + expf(-x));
}

}  // namespace internal
}  // namespace barlease
