// The work of Kato's experiments, in one queue as on a CUDA stream. Failures throw.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>

#include "barlease/channel_layout.h"
#include "common/tokamak/plant.h"

namespace barlease::bench {

// The controller's matrices. The first two are the HBT-EP tokamak's.
struct GainShape {
  int inputs = 0;
  int outputs = 0;
};
inline constexpr std::array<GainShape, 5> kGainShapes = {
    {{96, 64}, {216, 64}, {256, 256}, {512, 512}, {1024, 1024}}};

// A resident controller answers on one tagged channel for each tokamak::Currents, this far apart.
inline constexpr size_t kAnswerStride = 256;

struct GainJob {
  GainShape shape;
  // The gains lie row by row.
  const int8_t* gains = nullptr;
  // These are arrays of int16_t, or for a resident controller its channels.
  void* samples = nullptr;
  void* currents = nullptr;
};

class Kernels {
 public:
  virtual ~Kernels() = default;

  // The two ends of a staged copy, as a program with no barlease would allocate them.
  virtual std::shared_ptr<std::byte> AllocateOnDevice(size_t size) = 0;
  virtual std::shared_ptr<std::byte> AllocatePinned(size_t size) = 0;
  virtual void CopyIn(void* device, const void* host, size_t size) = 0;
  virtual void CopyOut(void* host, const void* device, size_t size) = 0;

  // These two work on n × n matrices, modulo 2^32, with n even.
  virtual void Add(const uint32_t* a, const uint32_t* b, uint32_t* c, uint32_t n) = 0;
  virtual void Multiply(const uint32_t* a, const uint32_t* b, uint32_t* c, uint32_t n) = 0;
  virtual void ApplyGains(const GainJob& job) = 0;

  // These two stay until their input channel is closed, or silent for tokamak::kPatience.
  virtual void StartGains(const GainJob& /*job*/) {
    throw std::logic_error("on a GPU, a barlease::Loop serves the gains");
  }
  virtual void StartFeedback(void* sensing, void* currents) = 0;
  // The controller of bare_loop.h, for the tokamak's 96 × 64 gains. It answers `frames` frames, or
  // ends after tokamak::kPatience with none.
  virtual void StartBareLoop(const GainJob& job, Format format, uint64_t frames) = 0;

  // Returns a function that launches at once all that `queue` queues. On a GPU it uses a graph.
  virtual std::function<void()> Record(const std::function<void()>& queue) = 0;
  virtual void Wait() = 0;
  // Destroys the GPU's context. Nothing of it may be left.
  virtual void Close() = 0;
};

std::unique_ptr<Kernels> CpuKernels();
// This exists only in a build with nvcc.
std::unique_ptr<Kernels> CudaKernels(int ordinal);

}  // namespace barlease::bench
