#include "clients/cpp/src/gpu_mapping.h"

#include "clients/cpp/src/fail.h"

namespace barlease::internal {
namespace {

const cuda::Driver& LoadOrThrow() {
  std::string problem;
  const cuda::Driver* driver = cuda::LoadDriver(problem);
  if (driver == nullptr) {
    Fail(grpc::UNIMPLEMENTED, "VIEW_UNSUPPORTED", "a GPU view needs CUDA in this process, but %s",
         problem);
  }
  return *driver;
}

cuda::Device FindByUuid(const cuda::Driver& driver, const std::string& wanted) {
  int count = 0;
  driver.cuDeviceGetCount(&count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cuda::Device device = 0;
    cuda::Uuid uuid{};
    if (driver.cuDeviceGet(&device, ordinal) == cuda::kSuccess &&
        driver.cuDeviceGetUuid(&uuid, device) == cuda::kSuccess &&
        cuda::FormatUuid(uuid) == wanted) {
      return device;
    }
  }
  Fail(grpc::UNIMPLEMENTED, "VIEW_UNSUPPORTED",
       "the buffer is on %s, which is not among the %d GPUs that this process sees; add it to "
       "CUDA_VISIBLE_DEVICES",
       wanted, count);
}

// Leaves the thread's current context as it found it.
class ScopedContext {
 public:
  ScopedContext(const cuda::Driver& driver, cuda::Context context)
      : driver_(driver), pushed_(driver.cuCtxPushCurrent(context) == cuda::kSuccess) {}
  ScopedContext(const ScopedContext&) = delete;
  ScopedContext& operator=(const ScopedContext&) = delete;
  ~ScopedContext() {
    cuda::Context popped = nullptr;
    if (pushed_) driver_.cuCtxPopCurrent(&popped);
  }

 private:
  const cuda::Driver& driver_;
  const bool pushed_;
};

}  // namespace

GpuMapping::GpuMapping(const v1::CudaAllocation& allocation, int fd) : driver_(LoadOrThrow()) {
  ChooseContext(FindByUuid(driver_, allocation.gpu_uuid()));
  const ScopedContext scope(driver_, context_);
  cuda::Handle handle = 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA takes the descriptor's number as a pointer.
  void* shareable = reinterpret_cast<void*>(static_cast<intptr_t>(fd));
  Check(driver_.cuMemImportFromShareableHandle(&handle, shareable, cuda::kPosixDescriptor),
        "import the buffer");
  imported_.emplace(driver_, device_, handle, allocation.size_bytes());
  Check(imported_->result(), "map the buffer");
  pointer_ = imported_->pointer() + allocation.lease_offset();
}

GpuMapping::GpuMapping(Mapping host, uint64_t lease_offset) : driver_(LoadOrThrow()) {
  ChooseContext(std::nullopt);
  const ScopedContext scope(driver_, context_);
  Check(driver_.cuMemHostRegister(host.data(), host.size(), cuda::kRegisterPortableAndMapped),
        "register host memory");
  const cuda::Result found = driver_.cuMemHostGetDevicePointer(&pointer_, host.data(), 0);
  if (found != cuda::kSuccess) driver_.cuMemHostUnregister(host.data());
  Check(found, "find the device pointer");
  pointer_ += lease_offset;
  registered_ = std::move(host);
}

// The thread's current context if it suits, or else the GPU's primary one, as the runtime uses.
void GpuMapping::ChooseContext(std::optional<cuda::Device> device) {
  if (driver_.cuCtxGetCurrent(&context_) == cuda::kSuccess && context_ != nullptr &&
      driver_.cuCtxGetDevice(&device_) == cuda::kSuccess && device.value_or(device_) == device_) {
    return;
  }
  device_ = device.value_or(0);
  Check(driver_.cuDevicePrimaryCtxRetain(&context_, device_), "create a context");
  primary_ = {context_, ReleaseContext{&driver_, device_}};
}

bool GpuMapping::Unmap() {
  const ScopedContext scope(driver_, context_);
  if (imported_ && imported_->Unmap() != cuda::kSuccess) return false;
  if (registered_ && driver_.cuMemHostUnregister(registered_.data()) != cuda::kSuccess)
    return false;
  imported_.reset();
  registered_.Reset();
  return true;
}

void GpuMapping::Check(cuda::Result result, const char* action) const {
  if (result == cuda::kSuccess) return;
  Fail(grpc::INTERNAL, "SYSTEM_ERROR", "cannot %s for a GPU view: %s; see nvidia-smi", action,
       driver_.Explain(result));
}

}  // namespace barlease::internal
