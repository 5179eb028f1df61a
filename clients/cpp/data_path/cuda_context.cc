#include "clients/cpp/data_path/cuda_context.h"

#include <algorithm>
#include <array>

#include "clients/cpp/data_path/fail.h"

namespace barlease::internal {

const cuda::Driver& Cuda() {
  static const cuda::Driver& loaded = []() -> const cuda::Driver& {
    std::string problem;
    const cuda::Driver* driver = cuda::LoadDriver(problem);
    if (driver == nullptr) {
      Fail(Reason::kViewUnsupported,
           "a GPU view needs CUDA in this process, as does registering memory, but {}", problem);
    }
    return *driver;
  }();
  return loaded;
}

void CheckCuda(cuda::Result result, const char* action) {
  if (result == cuda::kSuccess) return;
  Fail(Reason::kSystemError, "cannot {}: {}; see nvidia-smi", action, Cuda().Explain(result));
}

CudaContext::CudaContext(std::optional<cuda::Device> device) {
  const cuda::Driver& driver = Cuda();
  if (!always_primary && driver.cuCtxGetCurrent(&context_) == cuda::kSuccess &&
      context_ != nullptr && driver.cuCtxGetDevice(&device_) == cuda::kSuccess &&
      device.value_or(device_) == device_) {
    return;
  }
  device_ = device.value_or(0);
  const BesideCapture beside_capture;
  CheckCuda(driver.cuDevicePrimaryCtxRetain(&context_, device_), "create a CUDA context");
  retained_ = !always_primary;
}

CudaContext::~CudaContext() {
  if (!retained_) return;
  const BesideCapture beside_capture;
  Cuda().cuDevicePrimaryCtxRelease(device_);
}

int CudaContext::Attribute(int attribute) const {
  int value = 0;
  return Cuda().cuDeviceGetAttribute(&value, attribute, device_) == cuda::kSuccess ? value : 0;
}

CudaContext::Scope::Scope(const CudaContext& context)
    : pushed_(Cuda().cuCtxPushCurrent(context.context_) == cuda::kSuccess) {}

CudaContext::Scope::~Scope() {
  cuda::Context popped = nullptr;
  if (pushed_) Cuda().cuCtxPopCurrent(&popped);
}

Reservation ReservationOf(cuda::Pointer pointer) {
  Reservation reserved;
  std::array names = {cuda::kPointerRangeStart, cuda::kPointerRangeSize};
  std::array<void*, 2> values = {&reserved.start, &reserved.size};
  CheckCuda(Cuda().cuPointerGetAttributes(names.size(), names.data(), values.data(), pointer),
            "ask for the memory's address range");
  return reserved;
}

std::shared_ptr<std::byte> AllocatePinned(const std::shared_ptr<const CudaContext>& context,
                                          size_t size) {
  const CudaContext::Scope scope(*context);
  void* memory = nullptr;
  CheckCuda(Cuda().cuMemAllocHost(&memory, std::max<size_t>(size, 1)), "pin host memory");
  return {static_cast<std::byte*>(memory), [context](std::byte* pinned) {
            const CudaContext::Scope inner(*context);
            Cuda().cuMemFreeHost(pinned);
          }};
}

Stream::Stream(const CudaContext& context, bool urgent) : context_(context) {
  const CudaContext::Scope scope(context_);
  // CUDA takes a priority beyond its range for the highest.
  CheckCuda(
      Cuda().cuStreamCreateWithPriority(&stream_, cuda::kStreamNonBlocking, urgent ? -100 : 0),
      "create a CUDA stream");
}

Stream::~Stream() {
  const CudaContext::Scope scope(context_);
  Cuda().cuStreamSynchronize(stream_);
  Cuda().cuStreamDestroy(stream_);
}

bool Stream::Idle() const {
  const CudaContext::Scope scope(context_);
  const cuda::Result result = Cuda().cuStreamQuery(stream_);
  if (result == cuda::kNotReady) return false;
  CheckCuda(result, "finish the work on the GPU");
  return true;
}

void Stream::Wait() const {
  const CudaContext::Scope scope(context_);
  CheckCuda(Cuda().cuStreamSynchronize(stream_), "finish the work on the GPU");
}

}  // namespace barlease::internal
