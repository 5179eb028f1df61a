// Two matrices in and one out, under each of Kato's schemes.

#pragma once

#include <array>

#include "bench/papers/processor.h"

namespace barlease::bench {

enum class Route {
  // In pinned host memory and in the GPU's, with a DMA copy between.
  kStaged,
  // In host memory, which the kernel reaches across PCIe.
  kHost,
  // In GPU memory, which the CPU reaches through a window.
  kWindow,
};

struct MatrixScheme {
  const char* name;
  Route in;
  Route out;
};

// The last is not the paper's: it puts each matrix where its reader is.
inline constexpr std::array<MatrixScheme, 5> kMatrixSchemes = {{
    {"h+d", Route::kStaged, Route::kStaged},
    {"hpin", Route::kHost, Route::kHost},
    {"dmap", Route::kWindow, Route::kWindow},
    {"dmaph", Route::kWindow, Route::kStaged},
    {"bar1-host", Route::kWindow, Route::kHost},
}};

inline size_t MatrixBytes(uint32_t side) { return sizeof(uint32_t) * side * side; }

// Runs take turns between two of these, so that a stale result is a wrong one.
struct MatrixProblem {
  MatrixProblem(bool multiplies, uint32_t side, uint32_t its_seed);

  bool multiply;
  uint32_t n;
  uint32_t seed;
  uint32_t checksum = 0;
};

struct MatrixPhases {
  Duration data_init{};
  Duration h_to_d{};
  Duration exec{};
  Duration d_to_h{};
  Duration data_read{};
};

class MatrixRig {
 public:
  MatrixRig(const Processor& processor, const MatrixScheme& scheme, uint32_t largest_side);

  // Times from the first element written to the last read, with one wait for the GPU.
  Duration Run(const MatrixProblem& problem);
  // Waits for the GPU after each phase, and times the phases apart.
  MatrixPhases RunInPhases(const MatrixProblem& problem);
  uint64_t wrong() const { return wrong_; }

 private:
  // The inputs or the result, where the CPU and the kernel each find them.
  struct Place {
    Place(const Processor& processor, Route route, size_t size);

    // A staged place has `pinned` and `on_device`, and any other has `region`.
    std::optional<Region> region;
    std::shared_ptr<std::byte> pinned;
    std::shared_ptr<std::byte> on_device;
    uint32_t* for_cpu = nullptr;
    uint32_t* for_kernel = nullptr;
  };

  void Fill(const MatrixProblem& problem);
  void Send(const MatrixProblem& problem);
  void Compute(const MatrixProblem& problem);
  void Fetch(const MatrixProblem& problem);
  void Check(const MatrixProblem& problem);

  const Processor& processor_;
  const MatrixScheme scheme_;
  const Place in_;
  const Place out_;
  // Rows that came through the window.
  std::vector<uint32_t> rows_;
  uint64_t wrong_ = 0;
};

}  // namespace barlease::bench
