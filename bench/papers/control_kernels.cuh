// The kernels of `loop`'s baselines, and the controller of `plasma`.

#pragma once

#include <cuda_runtime.h>

#include "barlease/channel.cuh"
#include "bench/papers/feedback.h"
#include "bench/papers/kernels.h"

namespace barlease::bench {

template <int kInputs>
struct alignas(16) Inputs {
  int16_t values[kInputs];
};

// A thread's part of the 64 rows that its block has. It stays in registers.
template <int kInputs>
class GainRows {
  static constexpr int kVectors = kInputs / 8;
  static constexpr int kThreadsPerRow = kInputs <= 128 ? 2 : kInputs <= 256 ? 4 : 8;
  static constexpr int kEach = (kVectors + kThreadsPerRow - 1) / kThreadsPerRow;

 public:
  static constexpr int kThreads = tokamak::kCoils * kThreadsPerRow;

  __device__ explicit GainRows(const int8_t* gains) {
    const auto* row =
        reinterpret_cast<const int2*>(gains) + (blockIdx.x * tokamak::kCoils + row_) * kVectors;
#pragma unroll
    for (int i = 0; i < kEach; ++i) gains_[i] = Has(i) ? row[Vector(i)] : int2{0, 0};
  }

  __device__ void Apply(const Inputs<kInputs>& samples, tokamak::Currents& currents) const {
    const auto* vectors = reinterpret_cast<const int4*>(samples.values);
    // Two sums, so that each multiply-add need not wait for the last.
    int even = 0;
    int odd = 0;
#pragma unroll
    for (int i = 0; i < kEach; ++i) {
      const int4 eight = vectors[Has(i) ? Vector(i) : 0];
      even = __dp2a_hi(eight.y, gains_[i].x, __dp2a_lo(eight.x, gains_[i].x, even));
      odd = __dp2a_hi(eight.w, gains_[i].y, __dp2a_lo(eight.z, gains_[i].y, odd));
    }
    int sum = even + odd;
#pragma unroll
    for (int step = 1; step < kThreadsPerRow; step *= 2) sum += __shfl_xor_sync(~0U, sum, step);
    if (part_ == 0) currents.coil[row_] = tokamak::Scale(sum);
  }

 private:
  __device__ int Vector(int i) const { return i * kThreadsPerRow + part_; }
  __device__ bool Has(int i) const {
    return kVectors % kThreadsPerRow == 0 || Vector(i) < kVectors;
  }

  const int row_ = static_cast<int>(threadIdx.x) / kThreadsPerRow;
  const int part_ = static_cast<int>(threadIdx.x) % kThreadsPerRow;
  int2 gains_[kEach];
};

template <int kInputs>
__global__ void __launch_bounds__(GainRows<kInputs>::kThreads) ApplyGainsOnce(GainJob job) {
  GainRows<kInputs>(job.gains).Apply(*static_cast<const Inputs<kInputs>*>(job.samples),
                                     static_cast<tokamak::Currents*>(job.currents)[blockIdx.x]);
}

// The GPU's side of bare_loop.h. The first warp reads and the second writes, a word to each lane.
template <Format kFormat>
__global__ void __launch_bounds__(GainRows<tokamak::kSensors>::kThreads)
    BareLoop(GainJob job, uint64_t frames, uint64_t patience_ns) {
  constexpr bool kTagged = kFormat == Format::kTagged;
  constexpr unsigned kValuesEach = kTagged ? 3 : 4;
  constexpr unsigned kWordsIn = tokamak::kSensors / kValuesEach;
  // Tagged currents are padded to whole cache lines.
  constexpr unsigned kWordsOut = kTagged ? 24 : tokamak::kCoils / kValuesEach;
  __shared__ Inputs<tokamak::kSensors> samples;
  __shared__ tokamak::Currents currents;
  const GainRows<tokamak::kSensors> rows(job.gains);
  const auto* in = static_cast<const volatile uint64_t*>(job.samples);
  auto* out = static_cast<volatile uint64_t*>(job.currents);
  const unsigned lane = threadIdx.x % 32;
  // From the shuffle, the compiler knows that a branch on this keeps each warp together.
  const unsigned warp = __shfl_sync(~0U, threadIdx.x / 32, 0);

  const auto receive = [&](uint64_t number) {
    const uint64_t start = internal::NowNs();
    uint64_t word = 0;
    for (unsigned looks = 1;; ++looks) {
      word = in[kTagged ? lane : kWordsIn];
      if (__all_sync(~0U, kTagged ? word >> 48 == (number & 0xffff) : word == number)) break;
      if (looks % 64 == 0 && __any_sync(~0U, internal::NowNs() - start > patience_ns)) return false;
    }
    if (lane >= kWordsIn) return true;
    // This load is issued only once the number has come, and is not served from L1.
    if (!kTagged) word = in[lane];
    for (unsigned k = 0; k < kValuesEach; ++k)
      samples.values[kValuesEach * lane + k] = static_cast<int16_t>(word >> (16 * k));
    return true;
  };
  for (uint64_t number = 1; number <= frames; ++number) {
    if (!__syncthreads_and(warp != 0 || receive(number))) return;
    rows.Apply(samples, currents);
    // The currents are whole before they are written, and the samples used before the next come.
    __syncthreads();
    if (warp != 1) continue;
    uint64_t word = kTagged ? number << 48 : 0;
    for (unsigned k = 0; k < kValuesEach; ++k) {
      const unsigned coil = kValuesEach * lane + k;
      if (coil < tokamak::kCoils)
        word |= uint64_t{static_cast<uint16_t>(currents.coil[coil])} << (16 * k);
    }
    if (lane < kWordsOut) out[lane] = word;
    if (kTagged) continue;
    // Every lane's currents reach the host before their number.
    __syncwarp();
    if (lane == 0) {
      internal::FenceSystem();
      out[kWordsOut] = number;
    }
  }
}

// One warp.
static __global__ void FeedBack(void* input, void* output, uint64_t patience_ns) {
  constexpr int kSensorsEach = tokamak::kSensors / 32;
  constexpr int kCoilsEach = tokamak::kCoils / 32;
  __shared__ Sensing sensing;
  __shared__ tokamak::Currents currents;
  const int lane = static_cast<int>(threadIdx.x);
  Phasor sensors[kSensorsEach];
  Phasor coils[kCoilsEach];
  for (int i = 0; i < kSensorsEach; ++i)
    sensors[i] = Phasor::Towards(32 * i + lane, tokamak::kSensors);
  for (int i = 0; i < kCoilsEach; ++i) coils[i] = Phasor::Towards(32 * i + lane, tokamak::kCoils);
  WarpReader<Sensing> reader(input, Start::kLatest);
  WarpWriter<tokamak::Currents> writer(output);
  ModeTracker tracker;
  while (reader.Read(sensing, patience_ns) == ReadStatus::kFrame) {
    Phasor mode;
    for (int i = 0; i < kSensorsEach; ++i)
      mode.AddReading(sensing.samples.sensor[32 * i + lane], sensors[i], tokamak::kSensors);
    for (int step = 16; step != 0; step /= 2) {
      mode.x += __shfl_xor_sync(~0U, mode.x, step);
      mode.y += __shfl_xor_sync(~0U, mode.y, step);
    }
    const Phasor field = tracker.Step(mode, sensing);
    for (int i = 0; i < kCoilsEach; ++i)
      currents.coil[32 * i + lane] = field.CountsTowards(coils[i]);
    writer.Write(currents);
  }
}

}  // namespace barlease::bench
