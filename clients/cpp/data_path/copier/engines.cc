#include "clients/cpp/data_path/copier/engines.h"

#include <algorithm>
#include <cstring>

#include "clients/cpp/data_path/fail.h"

namespace barlease::internal {
namespace {

constexpr size_t kStagingBytes = size_t{256} << 10;
// Asking CUDA about an address is quicker than searching more allocations than this.
constexpr size_t kRememberedAllocations = 16;

}  // namespace

void CopyByBar(const Window& window, const CopyOrder& order) {
  if (!order.write) {
    window.Read(order.offset, order.host, order.length);
    return;
  }
  window.Write(order.offset, order.host, order.length);
  if (window.write_combined()) window.Flush();
}

bool DmaIsFaster(const CopyOrder& order) {
  constexpr Crossovers kCrossovers;
  return ChooseEngine({.bar = true, .dma = true},
                      order.write ? kCrossovers.write : kCrossovers.read,
                      order.length) == Engine::kDma;
}

CopyEngines::CopyEngines(const CopyTarget& target, const Crossovers& crossovers)
    : target_(target), crossovers_(crossovers) {
  if (!target_.gpu) return;
  context_ = std::make_shared<const CudaContext>(target_.gpu->ordinal);
  for (auto& stream : streams_) stream.emplace(*context_);
}

void CopyEngines::AddKernel(Doorbell doorbell, Duration life) {
  staging_ = AllocatePinned(kStagingBytes + copy_protocol::kUnit);
  kernel_.emplace(std::move(doorbell), context_, life);
}

bool CopyEngines::Done(Engine engine, bool write) {
  return engine == Engine::kBar ||
         (engine == Engine::kKernel ? kernel_->Done() : StreamFor(write).Idle());
}

void CopyEngines::Wait(Engine engine, bool write) {
  if (engine == Engine::kKernel) kernel_->Wait();
  if (engine == Engine::kDma) StreamFor(write).Wait();
}

void CopyEngines::Calibrate(const CopyTarget& scratch) {
  const std::shared_ptr<std::byte> host = AllocatePinned(kCalibrationBytes);
  std::memset(host.get(), 0, kCalibrationBytes);
  for (const bool write : {true, false}) {
    Crossover& crossover = write ? crossovers_.write : crossovers_.read;
    crossover =
        FindCrossover(engines(), crossover, kCalibrationBytes, [&](Engine engine, size_t length) {
          std::array<Duration, 15> times{};
          for (Duration& time : times) {
            const auto start = std::chrono::steady_clock::now();
            Wait(Start(scratch, {write, 0, host.get(), length}, engine), write);
            time = std::chrono::steady_clock::now() - start;
          }
          std::ranges::sort(times);
          return times[times.size() / 2];
        });
  }
}

std::shared_ptr<std::byte> CopyEngines::AllocatePinned(size_t size) {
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

Engine CopyEngines::Start(const CopyTarget& target, const CopyOrder& order, Engine engine) {
  Window(nullptr, target.length, target.writable, false)
      .Check(order.offset, order.length, order.write);
  Engines engines = EnginesFor(target);
  const bool automatic = engine == Engine::kAuto;
  const Crossover& crossover = order.write ? crossovers_.write : crossovers_.read;
  if (!automatic) {
    CheckHas(engines, engine);
  } else if (target.window && !target.window->write_combined()) {
    engine = Engine::kBar;
  } else {
    engine = ChooseEngine(engines, crossover, order.length);
  }
  if (order.length == 0) return Engine::kBar;

  if (engine == Engine::kKernel) {
    const cuda::Pointer gpu = target.gpu->pointer.value + order.offset;
    if (const cuda::Pointer host = Reach(order);
        host != 0 && (host - gpu) % copy_protocol::kUnit == 0) {
      order.write ? kernel_->Start(host, gpu, order.length)
                  : kernel_->Start(gpu, host, order.length);
      return engine;
    }
    if (!automatic || order.length <= kStagingBytes) {
      CopyStaged(gpu, order);
      return engine;
    }
    engines.kernel = false;
    engine = ChooseEngine(engines, crossover, order.length);
  }
  engine == Engine::kBar ? CopyByBar(*target.window, order) : StartDma(*target.gpu, order);
  return engine;
}

void CopyEngines::CheckHas(Engines engines, Engine engine) const {
  if (engine == Engine::kBar ? engines.bar : engine == Engine::kDma ? engines.dma : engines.kernel)
    return;
  if (engine == Engine::kKernel && kernel_) kernel_->CheckDoorbell();
  Fail(Reason::kViewUnsupported, "this copier lacks that engine; make it {}",
       engine == Engine::kBar ? "from a lease with a CPU view"
       : engine == Engine::kDma
           ? "from a lease with a GPU view"
           : "with resident_kernel, from a lease with a GPU view of a GPU's buffer");
}

void CopyEngines::StartDma(const GpuView& view, const CopyOrder& order) {
  const CudaContext::Scope scope(*context_);
  const cuda::Pointer gpu = view.pointer.value + order.offset;
  const cuda::Stream stream = StreamFor(order.write).get();
  CheckCuda(order.write ? Cuda().cuMemcpyHtoDAsync(gpu, order.host, order.length, stream)
                        : Cuda().cuMemcpyDtoHAsync(order.host, gpu, order.length, stream),
            "start a copy");
}

cuda::Pointer CopyEngines::Reach(const CopyOrder& order) const {
  const auto host = reinterpret_cast<cuda::Pointer>(order.host);
  for (const Allocation& own : own_) {
    if (own.Holds(host, order.length) && !own.alive.expired() &&
        host + order.length <= copy_protocol::kValueMask)
      return host;
  }
  // CUDA is asked each time about memory that is not ours, since that may have been freed and
  // its address used again.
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
  return pinned && pointer + order.length <= copy_protocol::kValueMask ? pointer : 0;
}

void CopyEngines::CopyStaged(cuda::Pointer gpu, const CopyOrder& order) {
  std::byte* const stage = staging_.get() + gpu % copy_protocol::kUnit;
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

}  // namespace barlease::internal
