// The three ways to copy between host memory and a lease's bytes, and the choice among them.
// barlease/copier.h has the contract. This part knows nothing of sessions or leases.

#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "clients/cpp/data_path/copier/choice.h"
#include "clients/cpp/data_path/copier/resident_kernel.h"

namespace barlease::internal {

// A lease's bytes, by each view that it has.
struct CopyTarget {
  size_t length = 0;
  bool writable = false;
  std::optional<Window> window = std::nullopt;
  std::optional<GpuView> gpu = std::nullopt;
};

struct CopyOrder {
  // Whether the bytes go from `host` to the target.
  bool write = false;
  size_t offset = 0;
  std::byte* host = nullptr;
  size_t length = 0;
};

// Carries out an order with this thread's own stores or loads, and returns once they have arrived.
void CopyByBar(const Window& window, const CopyOrder& order);

// Whether DMA beats this thread's own loads or stores through BAR1.
bool DmaIsFaster(const CopyOrder& order);

// One thread at a time may call it.
class CopyEngines {
 public:
  static constexpr size_t kCalibrationBytes = size_t{8} << 20;

  explicit CopyEngines(const CopyTarget& target, const Crossovers& crossovers = {});

  // The target must have a GPU view, on the doorbell's GPU.
  void AddKernel(Doorbell doorbell, Duration life);

  // Returns the engine that has the order. Done and Wait take that engine.
  Engine Start(const CopyOrder& order, Engine engine) { return Start(target_, order, engine); }
  bool Done(Engine engine, bool write);
  void Wait(Engine engine, bool write);

  // Times the engines on `scratch`, which has kCalibrationBytes and both views.
  void Calibrate(const CopyTarget& scratch);
  std::shared_ptr<std::byte> AllocatePinned(size_t size);

  Engines engines() const { return EnginesFor(target_); }
  const Crossovers& crossovers() const { return crossovers_; }
  const CopyTarget& target() const { return target_; }

 private:
  struct Allocation {
    std::weak_ptr<std::byte> alive;
    cuda::Pointer start = 0;
    size_t size = 0;

    bool Holds(cuda::Pointer host, size_t length) const {
      return host - start < size && length <= size - (host - start);
    }
  };

  Engines EnginesFor(const CopyTarget& target) const {
    return {target.window.has_value(), target.gpu.has_value(), kernel_ && kernel_->HasDoorbell()};
  }
  const Stream& StreamFor(bool write) const { return *streams_.at(write ? 1 : 0); }
  Engine Start(const CopyTarget& target, const CopyOrder& order, Engine engine);
  void CheckHas(Engines engines, Engine engine) const;
  void StartDma(const GpuView& view, const CopyOrder& order);
  // Where a kernel finds all of the order's host memory, or zero unless that is pinned.
  cuda::Pointer Reach(const CopyOrder& order) const;
  void CopyStaged(cuda::Pointer gpu, const CopyOrder& order);

  const CopyTarget target_;
  Crossovers crossovers_;
  std::shared_ptr<const CudaContext> context_;
  // One for reads and one for writes, as the GPU has a copy engine for each.
  std::array<std::optional<Stream>, 2> streams_;
  std::vector<Allocation> own_;
  std::shared_ptr<std::byte> staging_;
  std::optional<ResidentKernel> kernel_;
};

}  // namespace barlease::internal
