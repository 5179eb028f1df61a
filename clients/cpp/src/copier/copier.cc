#include "barlease/copier.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "clients/cpp/src/copier/choice.h"
#include "clients/cpp/src/copier/resident_kernel.h"
#include "clients/cpp/src/fail.h"
#include "clients/cpp/src/lease_impl.h"

namespace barlease {
namespace {

using internal::CheckCuda;
using internal::Cuda;
using internal::CudaContext;
using internal::Fail;
using internal::copy_protocol::kUnit;
using internal::copy_protocol::kValueMask;

constexpr size_t kStagingBytes = size_t{256} << 10;
// Asking CUDA is quicker than searching more.
constexpr size_t kRememberedAllocations = 16;
constexpr size_t kCalibrationBytes = size_t{8} << 20;

}  // namespace

namespace internal {

// A lease's bytes, by each view that it has.
struct Target {
  explicit Target(const Lease& lease)
      : length(lease.info().length), writable(lease.info().access != Access::kRead) {
    if (lease.info().views.contains(View::kCpu)) window = lease.window();
    if (lease.info().views.contains(View::kGpu)) gpu = lease.gpu_view();
  }

  size_t length;
  bool writable;
  std::optional<Window> window;
  std::optional<GpuView> gpu;
};

}  // namespace internal

namespace {

using internal::Target;

struct Order {
  bool write = false;
  size_t offset = 0;
  std::byte* host = nullptr;
  size_t length = 0;
};

Order Writing(size_t offset, const void* from, size_t length) {
  return {true, offset, static_cast<std::byte*>(const_cast<void*>(from)), length};
}

Order Reading(size_t offset, void* to, size_t length) {
  return {false, offset, static_cast<std::byte*>(to), length};
}

}  // namespace

class __attribute__((visibility("hidden"))) Copier::Impl {
 public:
  Impl(Session session, const Lease& lease, std::shared_ptr<const internal::LeaseStatus> status,
       const CopyOptions& options)
      : session_(std::move(session)),
        status_(std::move(status)),
        device_(lease.info().device),
        target_(lease),
        crossovers_(options.crossovers) {
    if (!target_.window && !target_.gpu) {
      Fail(grpc::INVALID_ARGUMENT, "BAD_REQUEST",
           "lease %d has no view to copy through; map its CPU view, its GPU view or both",
           lease.info().id);
    }
    if (options.resident_kernel && (options.kernel_life <= Duration::zero() ||
                                    options.kernel_life > std::chrono::seconds(1))) {
      Fail(grpc::INVALID_ARGUMENT, "BAD_REQUEST",
           "kernel_life is %d ns; give more than zero, and at most a second",
           options.kernel_life.count());
    }
    if (!target_.gpu) return;
    context_ = std::make_shared<const CudaContext>(target_.gpu->ordinal);
    for (auto& stream : streams_) stream.emplace(*context_);
    if (!options.resident_kernel || device_ == "host") return;
    staging_ = AllocatePinned(kStagingBytes + kUnit);
    const CudaContext::Scope scope(*context_);
    kernel_.emplace(session_, device_, context_, options.kernel_life);
  }

  // Returns the engine that has it.
  Engine Start(const Order& order, Engine engine) {
    status_->CheckReserved();
    return Start(target_, order, engine);
  }

  bool Done(Engine engine, bool write) {
    return engine == Engine::kBar ||
           (engine == Engine::kKernel ? kernel_->Done() : StreamFor(write).Idle());
  }

  void Wait(Engine engine, bool write) {
    if (engine == Engine::kKernel) kernel_->Wait();
    if (engine == Engine::kDma) StreamFor(write).Wait();
  }

  Crossovers Calibrate() {
    const internal::Engines engines = EnginesFor(target_);
    if (!engines.dma || (!engines.bar && !engines.kernel) || device_ == "host") return crossovers_;
    const CudaContext::Scope scope(*context_);
    const internal::Scratch scratch(session_, device_, context_->device(), kCalibrationBytes,
                                    /*resident_loop=*/false);
    const Target target(scratch.lease());
    const std::shared_ptr<std::byte> host = AllocatePinned(kCalibrationBytes);
    std::memset(host.get(), 0, kCalibrationBytes);
    for (const bool write : {true, false}) {
      Crossover& crossover = write ? crossovers_.write : crossovers_.read;
      crossover = internal::FindCrossover(
          engines, crossover, kCalibrationBytes, [&](Engine engine, size_t length) {
            std::array<Duration, 15> times{};
            for (Duration& time : times) {
              const auto start = std::chrono::steady_clock::now();
              Wait(Start(target, {write, 0, host.get(), length}, engine), write);
              time = std::chrono::steady_clock::now() - start;
            }
            std::ranges::sort(times);
            return times[times.size() / 2];
          });
    }
    return crossovers_;
  }

  std::shared_ptr<std::byte> AllocatePinned(size_t size) {
    if (context_) {
      std::shared_ptr<std::byte> memory = internal::AllocatePinned(context_, size);
      std::erase_if(own_, [](const Allocation& own) { return own.alive.expired(); });
      if (own_.size() < kRememberedAllocations)
        own_.push_back({memory, reinterpret_cast<cuda::Pointer>(memory.get()), size});
      return memory;
    }
    const auto bytes = std::make_shared<std::vector<std::byte>>(size);
    return {bytes, bytes->data()};
  }

 private:
  struct Allocation {
    std::weak_ptr<std::byte> alive;
    cuda::Pointer start = 0;
    size_t size = 0;

    bool Holds(cuda::Pointer host, size_t length) const {
      return host - start < size && length <= size - (host - start);
    }
  };

  internal::Engines EnginesFor(const Target& target) const {
    return {target.window.has_value(), target.gpu.has_value(), kernel_ && kernel_->HasDoorbell()};
  }
  const internal::Stream& StreamFor(bool write) const { return *streams_.at(write ? 1 : 0); }

  Engine Start(const Target& target, const Order& order, Engine engine) {
    Window(nullptr, target.length, target.writable, false)
        .Check(order.offset, order.length, order.write);
    internal::Engines engines = EnginesFor(target);
    const bool chosen = engine == Engine::kAuto;
    const Crossover& crossover = order.write ? crossovers_.write : crossovers_.read;
    if (!chosen) {
      CheckHas(engines, engine);
    } else if (target.window && !target.window->write_combined()) {
      engine = Engine::kBar;
    } else {
      engine = internal::ChooseEngine(engines, crossover, order.length);
    }
    if (order.length == 0) return Engine::kBar;

    if (engine == Engine::kKernel) {
      const cuda::Pointer gpu = target.gpu->pointer.value + order.offset;
      if (const cuda::Pointer host = Reach(order); host != 0 && (host - gpu) % kUnit == 0) {
        order.write ? kernel_->Start(host, gpu, order.length)
                    : kernel_->Start(gpu, host, order.length);
        return engine;
      }
      if (!chosen || order.length <= kStagingBytes) {
        CopyStaged(gpu, order);
        return engine;
      }
      engines.kernel = false;
      engine = internal::ChooseEngine(engines, crossover, order.length);
    }
    engine == Engine::kBar ? CopyByBar(*target.window, order) : StartDma(*target.gpu, order);
    return engine;
  }

  void CheckHas(internal::Engines engines, Engine engine) const {
    if (engine == Engine::kBar   ? engines.bar
        : engine == Engine::kDma ? engines.dma
                                 : engines.kernel)
      return;
    if (engine == Engine::kKernel && kernel_) {
      Fail(grpc::FAILED_PRECONDITION, "LEASE_LOST",
           "the resident kernel has lost the lease on its doorbell; make a new Copier, or use "
           "another engine");
    }
    Fail(grpc::UNIMPLEMENTED, "VIEW_UNSUPPORTED", "this copier lacks that engine; make it %s",
         engine == Engine::kBar ? "from a lease with a CPU view"
         : engine == Engine::kDma
             ? "from a lease with a GPU view"
             : "with resident_kernel, from a lease with a GPU view of a GPU's buffer");
  }

  static void CopyByBar(const Window& window, const Order& order) {
    if (!order.write) {
      window.Read(order.offset, order.host, order.length);
      return;
    }
    window.Write(order.offset, order.host, order.length);
    if (window.write_combined()) window.Flush();
  }

  void StartDma(const GpuView& view, const Order& order) {
    const CudaContext::Scope scope(*context_);
    const cuda::Pointer gpu = view.pointer.value + order.offset;
    const cuda::Stream stream = StreamFor(order.write).get();
    CheckCuda(order.write ? Cuda().cuMemcpyHtoDAsync(gpu, order.host, order.length, stream)
                          : Cuda().cuMemcpyDtoHAsync(order.host, gpu, order.length, stream),
              "start a copy");
  }

  // Where a kernel finds all of the order's host memory; zero unless it is pinned. Of memory that
  // is not ours CUDA is asked each time, since it may have been freed and its address used again.
  cuda::Pointer Reach(const Order& order) const {
    const auto host = reinterpret_cast<cuda::Pointer>(order.host);
    for (const Allocation& own : own_) {
      if (own.Holds(host, order.length) && !own.alive.expired() &&
          host + order.length <= kValueMask)
        return host;
    }
    const CudaContext::Scope scope(*context_);
    unsigned type = 0;
    cuda::Pointer pointer = 0;
    Allocation range;
    std::array names = {cuda::kPointerMemoryType, cuda::kPointerOnDevice, cuda::kPointerRangeStart,
                        cuda::kPointerRangeSize};
    std::array<void*, 4> values = {&type, &pointer, &range.start, &range.size};
    const bool pinned = Cuda().cuPointerGetAttributes(names.size(), names.data(), values.data(),
                                                      host) == cuda::kSuccess &&
                        type == cuda::kMemoryOfHost && range.Holds(host, order.length);
    return pinned && pointer + order.length <= kValueMask ? pointer : 0;
  }

  void CopyStaged(cuda::Pointer gpu, const Order& order) {
    std::byte* const stage = staging_.get() + gpu % kUnit;
    const auto staged = reinterpret_cast<cuda::Pointer>(stage);
    for (size_t done = 0; done < order.length; done += kStagingBytes) {
      const size_t length = std::min(kStagingBytes, order.length - done);
      if (order.write) std::memcpy(stage, order.host + done, length);
      order.write ? kernel_->Start(staged, gpu + done, length)
                  : kernel_->Start(gpu + done, staged, length);
      kernel_->Wait();
      if (!order.write) std::memcpy(order.host + done, stage, length);
    }
  }

  const Session session_;
  const std::shared_ptr<const internal::LeaseStatus> status_;
  const std::string device_;
  const Target target_;
  Crossovers crossovers_;
  std::shared_ptr<const CudaContext> context_;
  // For reads and for writes, which have a copy engine each.
  std::array<std::optional<internal::Stream>, 2> streams_;
  std::vector<Allocation> own_;
  std::shared_ptr<std::byte> staging_;
  std::optional<internal::ResidentKernel> kernel_;
};

Copier::Pending::Pending(Pending&& other) noexcept
    : impl_(std::exchange(other.impl_, nullptr)), engine_(other.engine_), write_(other.write_) {}

Copier::Pending& Copier::Pending::operator=(Pending&& other) noexcept {
  Pending taken(std::move(other));
  std::swap(impl_, taken.impl_);
  std::swap(engine_, taken.engine_);
  std::swap(write_, taken.write_);
  return *this;
}

Copier::Pending::~Pending() {
  try {
    Wait();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // A context that has failed copies no more.
  }
}

bool Copier::Pending::Done() {
  if (impl_ != nullptr && impl_->Done(engine_, write_)) impl_ = nullptr;
  return impl_ == nullptr;
}

void Copier::Pending::Wait() {
  if (impl_ != nullptr) std::exchange(impl_, nullptr)->Wait(engine_, write_);
}

Copier::Copier(const Session& session, const Lease& lease, const CopyOptions& options)
    : impl_(std::make_unique<Impl>(session, lease, lease.impl_->status(), options)) {}
Copier::Copier(Copier&& other) noexcept = default;
Copier& Copier::operator=(Copier&& other) noexcept = default;
Copier::~Copier() = default;

void Copier::Write(size_t offset, const void* from, size_t length, Engine engine) {
  impl_->Wait(impl_->Start(Writing(offset, from, length), engine), /*write=*/true);
}

void Copier::Read(size_t offset, void* to, size_t length, Engine engine) {
  impl_->Wait(impl_->Start(Reading(offset, to, length), engine), /*write=*/false);
}

Copier::Pending Copier::StartWrite(size_t offset, const void* from, size_t length, Engine engine) {
  return {impl_.get(), impl_->Start(Writing(offset, from, length), engine), /*write=*/true};
}

Copier::Pending Copier::StartRead(size_t offset, void* to, size_t length, Engine engine) {
  return {impl_.get(), impl_->Start(Reading(offset, to, length), engine), /*write=*/false};
}

Crossovers Copier::Calibrate() { return impl_->Calibrate(); }

std::shared_ptr<std::byte> Copier::AllocatePinned(size_t size) {
  return impl_->AllocatePinned(size);
}

}  // namespace barlease
