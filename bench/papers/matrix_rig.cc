#include "bench/papers/matrix_rig.h"

#include <sys/mman.h>

#include "bench/papers/cpu_math.h"

namespace barlease::bench {
namespace {

size_t MatrixBytes(uint32_t side) { return sizeof(uint32_t) * side * side; }

Region AllocateFor(const Processor& processor, Route route, size_t size) {
  return route == Route::kStaged ? processor.AllocateWithNoWindow(size)
                                 : processor.Allocate(size, /*own=*/route == Route::kWindow);
}

// Pinned memory comes with its pages, so a window's are charged to the allocation too.
void FaultIn(const Window& window) { madvise(window.data(), window.size(), MADV_POPULATE_WRITE); }

}  // namespace

MatrixProblem::MatrixProblem(bool multiplies, uint32_t side, uint32_t its_seed)
    : multiply(multiplies), n(side), seed(its_seed) {
  std::vector<uint32_t> both(2 * size_t{n} * n);
  FillWords(both.data(), both.size(), seed);
  const uint32_t* a = both.data();
  const uint32_t* b = a + both.size() / 2;
  checksum =
      multiply ? ChecksumOfProduct(a, b, n) : ChecksumRows(a, n, 0, n) + ChecksumRows(b, n, 0, n);
}

MatrixRig::MatrixRig(const Processor& processor, const MatrixScheme& scheme, uint32_t largest_side)
    : processor_(processor),
      scheme_(scheme),
      in_(AllocateFor(processor, scheme.in, 2 * MatrixBytes(largest_side))),
      out_(AllocateFor(processor, scheme.out, MatrixBytes(largest_side))),
      // Few enough to stay in the first-level cache.
      rows_(std::max<size_t>(largest_side, 4096)) {
  const size_t bytes = MatrixBytes(largest_side);
  if (scheme.in == Route::kStaged) staged_in_ = processor->AllocatePinned(2 * bytes);
  if (scheme.out == Route::kStaged) staged_out_ = processor->AllocatePinned(bytes);
  if (scheme.in == Route::kHost) FaultIn(in_.window());
  if (scheme.out == Route::kHost) FaultIn(out_.window());
}

Duration MatrixRig::Run(const MatrixProblem& problem) {
  return Time([&] {
    Fill(problem);
    Send(problem);
    Compute(problem);
    Fetch(problem);
    processor_->Wait();
    Check(problem);
  });
}

MatrixPhases MatrixRig::RunInPhases(const MatrixProblem& problem) {
  const auto awaited = [&](void (MatrixRig::*phase)(const MatrixProblem&)) {
    return Time([&] {
      (this->*phase)(problem);
      processor_->Wait();
    });
  };
  return {.data_init = Time([&] { Fill(problem); }),
          .h_to_d = staged_in_ ? awaited(&MatrixRig::Send) : Duration(),
          .exec = awaited(&MatrixRig::Compute),
          .d_to_h = staged_out_ ? awaited(&MatrixRig::Fetch) : Duration(),
          .data_read = Time([&] { Check(problem); })};
}

// Straight into the memory that the scheme gives, with no copy by the CPU.
void MatrixRig::Fill(const MatrixProblem& problem) {
  std::byte* const to = staged_in_ ? staged_in_.get() : in_.window().data();
  FillWords(reinterpret_cast<uint32_t*>(to), 2 * problem.bytes() / sizeof(uint32_t), problem.seed);
  if (scheme_.in == Route::kWindow) in_.window().Flush();
}

void MatrixRig::Send(const MatrixProblem& problem) {
  if (staged_in_) processor_->CopyIn(in_.As(), staged_in_.get(), 2 * problem.bytes());
}

void MatrixRig::Compute(const MatrixProblem& problem) {
  const auto* a = in_.As<uint32_t>();
  const uint32_t* b = a + size_t{problem.n} * problem.n;
  problem.multiply ? processor_->Multiply(a, b, out_.As<uint32_t>(), problem.n)
                   : processor_->Add(a, b, out_.As<uint32_t>(), problem.n);
}

void MatrixRig::Fetch(const MatrixProblem& problem) {
  if (staged_out_) processor_->CopyOut(staged_out_.get(), out_.As(), problem.bytes());
}

// Reading the result is taking its checksum.
void MatrixRig::Check(const MatrixProblem& problem) {
  const uint32_t n = problem.n;
  uint32_t checksum = 0;
  if (scheme_.out == Route::kWindow) {
    for (uint32_t row = 0; row < n;) {
      const uint32_t rows = std::min(n - row, static_cast<uint32_t>(rows_.size()) / n);
      out_.window().Read(sizeof(uint32_t) * row * n, rows_.data(), sizeof(uint32_t) * rows * n);
      checksum += ChecksumRows(rows_.data(), n, row, rows);
      row += rows;
    }
  } else {
    const std::byte* from = staged_out_ ? staged_out_.get() : out_.window().data();
    checksum = ChecksumRows(reinterpret_cast<const uint32_t*>(from), n, 0, n);
  }
  wrong_ += checksum == problem.checksum ? 0 : 1;
}

}  // namespace barlease::bench
