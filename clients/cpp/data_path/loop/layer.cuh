// The arithmetic of the fused way: a block's part of a dense layer, and the conversions at the two
// ends. protocol.h says how a layer is cut up.

#pragma once

#include "clients/cpp/data_path/loop/ports.cuh"

namespace barlease::internal::loop {

// The assembly here takes floats as their bits, as the linter knows no GPU's kinds of register.
__device__ inline uint16_t ToHalf(float value) {
  uint32_t bits = 0;
  asm("{ .reg .b16 h; cvt.rn.f16.f32 h, %1; mov.b32 %0, {h, h}; }"
      : "=r"(bits)
      : "r"(__float_as_uint(value)));
  return static_cast<uint16_t>(bits);
}

__device__ inline float FromHalf(uint32_t bits) {
  asm("{ .reg .b16 h, rest; mov.b32 {h, rest}, %0; cvt.f32.f16 %0, h; }" : "+r"(bits));
  return __uint_as_float(bits);
}

template <class T>
__device__ T& At(std::byte* array, unsigned index) {
  return reinterpret_cast<T*>(array)[index];
}

__device__ inline float LoadNumber(Number type, std::byte* array, unsigned index) {
  if (type == Number::kInt16) return At<int16_t>(array, index);
  if (type == Number::kFloat) return At<float>(array, index);
  if (type == Number::kUint16) return At<uint16_t>(array, index);
  if (type == Number::kHalf) return FromHalf(At<uint16_t>(array, index));
  if (type == Number::kUint8) return At<uint8_t>(array, index);
  if (type == Number::kInt8) return At<int8_t>(array, index);
  if (type == Number::kInt32) return static_cast<float>(At<int32_t>(array, index));
  return static_cast<float>(At<double>(array, index));
}

// Scales, limits and stores one of the answer's values. An integer type has 0 for a NaN.
__device__ inline void StoreOutput(Number type, const Scaling& scaling, std::byte* array,
                                   unsigned index, float value) {
  value *= scaling.output_scale;
  const bool is_nan = value != value;  // NOLINT(misc-redundant-expression)
  const float limited = fminf(fmaxf(is_nan ? 0 : value, scaling.lowest), scaling.highest);
  if (!is_nan) value = limited;
  const int whole = __float2int_rn(limited);
  if (type == Number::kFloat) {
    At<float>(array, index) = value;
  } else if (type == Number::kInt16 || type == Number::kUint16 || type == Number::kHalf) {
    At<uint16_t>(array, index) =
        type == Number::kHalf ? ToHalf(value) : static_cast<uint16_t>(whole);
  } else if (type == Number::kInt32) {
    At<int32_t>(array, index) = whole;
  } else if (type == Number::kDouble) {
    At<double>(array, index) = value;
  } else {
    At<uint8_t>(array, index) = static_cast<uint8_t>(whole);
  }
}

// Each row's sums over its slices. A row has room for at least four, and those with no warp stay 0.
struct alignas(16) PartialSums {
  float sums[4 * kWarps * kTileRows];
};

class LayerPart {
 public:
  __device__ LayerPart(const FusedJob& job, const Stage& stage, bool half, unsigned block,
                       unsigned warp)
      : half_(half),
        most_steps_(stage.steps),
        input_bytes_(stage.input_bytes),
        activation_(stage.activation),
        weights_(job.weights + stage.weights + size_t{2} * kThreads * block * stage.steps +
                 threadIdx.x) {
    if (stage.rows == 0) return;
    const unsigned first_step = warp / stage.tiles * stage.steps;
    offset_ = Held(first_step * kStepBytes + Lane() % 4 * 16);
    end_ = Held(min(input_bytes_, (first_step + stage.steps) * kStepBytes));
    slices_ = max(stage.slices, 4U);
    sum_index_ = (warp % stage.tiles * kTileRows + Lane() / 4) * slices_ + warp / stage.tiles;
    sum_index_ = Held(Lane() % 4 == 0 ? sum_index_ : kNoSum);
    first_row_ = block * stage.tiles * kTileRows;
    rows_ = min(stage.tiles * kTileRows, stage.rows - first_row_);
    if (threadIdx.x < rows_) bias_ = job.biases[stage.biases + first_row_ + threadIdx.x];
#pragma unroll
    for (unsigned i = 0; i < 2 * kStepsOnChip; ++i) {
      if (i < 2 * most_steps_) kept_[i] = weights_[size_t{i} * kThreads];
    }
  }

  // The block's rows. Thread i finishes the row `first_row() + i`.
  __device__ unsigned first_row() const { return first_row_; }
  __device__ unsigned rows() const { return rows_; }

  // A barrier must come between this and Finish.
  __device__ void Multiply(const std::byte* input, PartialSums& partial) const {
    const Pair sums = half_ ? SumsOf<true>(input) : SumsOf<false>(input);
    if (sum_index_ == kNoSum) return;
    partial.sums[sum_index_] = sums.upper;
    partial.sums[sum_index_ + 8 * slices_] = sums.lower;
  }

  __device__ float Finish(const PartialSums& partial, unsigned row) const {
    const auto* fours = reinterpret_cast<const float4*>(partial.sums + size_t{row} * slices_);
    float sum = bias_;
#pragma unroll
    for (unsigned i = 0; i < kWarps / 4; ++i) {
      if (i != 0 && 4 * i >= slices_) break;
      const float4 four = fours[i];
      sum += (four.x + four.y) + (four.z + four.w);
    }
    return Activate(activation_, sum);
  }

 private:
  static constexpr unsigned kNoSum = UINT32_MAX;

  struct Pair {
    float upper;
    float lower;
  };

  // For floats these are two sums for each row. For halves they are a tensor core's fragment, in
  // which every column has the rows' whole sums.
  template <bool kHalf>
  __device__ static void Step(float (&sums)[4], const Vector& upper, const Vector& lower,
                              const Vector& input) {
#pragma unroll
    for (unsigned k = 0; k < 4; ++k) {
      if constexpr (kHalf) {
        uint32_t bits[4];
        memcpy(bits, sums, sizeof bits);
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
            "{%0, %1, %2, %3};"
            : "+r"(bits[0]), "+r"(bits[1]), "+r"(bits[2]), "+r"(bits[3])
            : "r"(upper.words[k]), "r"(lower.words[k]), "r"(input.words[k]));
        memcpy(sums, bits, sizeof bits);
      } else {
        sums[k % 2] += __uint_as_float(upper.words[k]) * __uint_as_float(input.words[k]);
        sums[2 + k % 2] += __uint_as_float(lower.words[k]) * __uint_as_float(input.words[k]);
      }
    }
  }

  template <bool kHalf>
  __device__ Pair SumsOf(const std::byte* input) const {
    // Whatever follows the input in memory may be a NaN, which a weight of zero would not cancel.
    const auto part = [&](unsigned step) {
      const unsigned at = offset_ + step * kStepBytes;
      return at < end_ ? *reinterpret_cast<const Vector*>(input + at) : Vector{};
    };
    float even[4] = {};
    float odd[4] = {};
#pragma unroll
    for (size_t step = 0; step < kStepsOnChip; step += 2) {
      if (step != 0 && step >= most_steps_) break;
      const Vector first = part(static_cast<unsigned>(step));
      const Vector second = part(static_cast<unsigned>(step + 1));
      Step<kHalf>(even, kept_[2 * step], kept_[2 * step + 1], first);
      Step<kHalf>(odd, kept_[2 * step + 2], kept_[2 * step + 3], second);
    }
#pragma unroll 1
    for (unsigned step = kStepsOnChip; step < most_steps_; ++step) {
      const Vector* pair = weights_ + size_t{2} * kThreads * step;
      Step<kHalf>(even, pair[0], pair[kThreads], part(step));
    }
    if constexpr (kHalf) return {even[0] + odd[0], even[2] + odd[2]};
    Pair sums{(even[0] + even[1]) + (odd[0] + odd[1]), (even[2] + even[3]) + (odd[2] + odd[3])};
#pragma unroll
    for (int lanes = 1; lanes < 4; lanes *= 2) {
      sums.upper += __shfl_xor_sync(kWholeWarp, sums.upper, lanes);
      sums.lower += __shfl_xor_sync(kWholeWarp, sums.lower, lanes);
    }
    return sums;
  }

  const bool half_;
  const unsigned most_steps_;
  const unsigned input_bytes_;
  const Activation activation_;
  const Vector* const weights_;
  // This lane's first bytes of the input, and the end of its warp's slice.
  unsigned offset_ = 0;
  unsigned end_ = 0;
  unsigned slices_ = 0;
  unsigned sum_index_ = 0;
  unsigned first_row_ = 0;
  unsigned rows_ = 0;
  float bias_ = 0;
  Vector kept_[2 * kStepsOnChip] = {};
};

}  // namespace barlease::internal::loop
