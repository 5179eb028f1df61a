// Copies between host memory and a lease, each by the engine that is fastest for its size:
//
//   barlease::Copier copier(session, lease);
//   copier.Write(0, samples, sizeof samples);
//   copier.Read(4096, results, sizeof results);
//
// docs/copies.md describes the engines.

#pragma once

#include <cstddef>
#include <memory>

#include "barlease/session.h"

namespace barlease {

enum class Engine {
  kAuto,
  // This thread's stores and loads. It needs the lease's CPU view.
  kBar,
  // The GPU's copy engines. It needs the lease's GPU view.
  kDma,
  // A resident kernel behind a doorbell. It needs the GPU view, and CopyOptions::resident_kernel.
  kKernel,
};

// The longest copies, in bytes, for which one engine beats another.
struct Crossover {
  size_t bar_over_kernel = 0;
  size_t bar_over_dma = 0;
  size_t kernel_over_dma = 0;
  bool operator==(const Crossover&) const = default;
};

// The defaults suit a GPU on PCIe 5.
struct Crossovers {
  Crossover write = {size_t{32} << 10, size_t{128} << 10, size_t{2} << 20};
  Crossover read = {size_t{1} << 10, size_t{4} << 10, size_t{2} << 20};
  bool operator==(const Crossovers&) const = default;
};

struct CopyOptions {
  // It takes a granule of the tenant's GPU memory, and counts as a resident loop.
  bool resident_kernel = false;
  // How long the kernel stays after a launch, and so the longest that it holds up a
  // cudaDeviceSynchronize or a cudaFree. The next copy launches it again. At most a second.
  Duration kernel_life = std::chrono::milliseconds(20);
  Crossovers crossovers = {};
};

// One thread at a time may call it. It uses the views that the lease has when it is made, and must
// be destroyed before those are unmapped. It works in the thread's CUDA context if that is on the
// lease's GPU, and else in the primary one, on streams of its own. It disturbs no graph capture.
class BARLEASE_API Copier {
 private:
  class Impl;

 public:
  // A copy under way. Its host memory must stay, untouched, until it is done. The destructor waits.
  // It must not outlive its Copier.
  class BARLEASE_API Pending {
   public:
    Pending(Pending&& other) noexcept;
    Pending& operator=(Pending&& other) noexcept;
    ~Pending();

    Engine engine() const { return engine_; }
    bool Done();
    void Wait();

   private:
    friend class Copier;
    Pending(Impl* impl, Engine engine, bool write) : impl_(impl), engine_(engine), write_(write) {}

    // Null once it is done.
    Impl* impl_;
    Engine engine_;
    bool write_;
  };

  Copier(const Session& session, const Lease& lease, const CopyOptions& options = {});
  Copier(Copier&& other) noexcept;
  Copier& operator=(Copier&& other) noexcept;
  ~Copier();

  // These return once the bytes have arrived: any kernel launched afterwards sees those written.
  // They are in no order with the caller's kernels. Every copy throws LeaseLostError once the range
  // may have a new holder.
  void Write(size_t offset, const void* from, size_t length, Engine engine = Engine::kAuto);
  void Read(size_t offset, void* to, size_t length, Engine engine = Engine::kAuto);

  // Copies on different engines overlap, and are in no order. One by kBar is done when this
  // returns, so start it last. So may be one whose host memory is not pinned.
  [[nodiscard]] Pending StartWrite(size_t offset, const void* from, size_t length,
                                   Engine engine = Engine::kAuto);
  [[nodiscard]] Pending StartRead(size_t offset, void* to, size_t length,
                                  Engine engine = Engine::kAuto);

  // Times the engines on this host, for some tens of milliseconds, and goes by that from then on.
  // It uses a buffer of its own, of 8 MiB, never the lease. The result can be kept for next time.
  Crossovers Calibrate();

  // Host memory that the GPU reaches directly, as from cudaMallocHost. With no GPU view it is
  // ordinary memory.
  std::shared_ptr<std::byte> AllocatePinned(size_t size);

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace barlease
