#include "common/cuda/driver.h"

#include <dlfcn.h>

#include <mutex>

namespace barlease::cuda {
namespace {

struct Loaded {
  Driver driver{};
  std::string problem;
};

Loaded Load() {
  Loaded loaded;
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    loaded.problem = "libcuda.so.1 cannot be loaded; install the NVIDIA driver's libraries";
    return loaded;
  }
  const auto find = [&]<class Function>(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(library, symbol));
    if (function == nullptr) {
      loaded.problem = std::string("libcuda.so.1 lacks ") + symbol + "; update the NVIDIA driver";
    }
  };
#define FIND(name, version) find(loaded.driver.name, #name version)
  FIND(cuInit, "");
  FIND(cuGetErrorString, "");
  FIND(cuDeviceGetCount, "");
  FIND(cuDeviceGet, "");
  FIND(cuDeviceGetUuid, "_v2");
  FIND(cuDeviceGetAttribute, "");
  FIND(cuDeviceTotalMem, "_v2");
  FIND(cuDevicePrimaryCtxRetain, "");
  FIND(cuDevicePrimaryCtxRelease, "_v2");
  FIND(cuDevicePrimaryCtxSetFlags, "_v2");
  FIND(cuCtxGetCurrent, "");
  FIND(cuCtxGetDevice, "");
  FIND(cuCtxPushCurrent, "_v2");
  FIND(cuCtxPopCurrent, "_v2");
  FIND(cuCtxSynchronize, "");
  FIND(cuMemGetInfo, "_v2");
  FIND(cuMemGetAllocationGranularity, "");
  FIND(cuMemCreate, "");
  FIND(cuMemRelease, "");
  FIND(cuMemExportToShareableHandle, "");
  FIND(cuMemImportFromShareableHandle, "");
  FIND(cuMemGetHandleForAddressRange, "");
  FIND(cuMemAddressReserve, "");
  FIND(cuMemAddressFree, "");
  FIND(cuMemMap, "");
  FIND(cuMemUnmap, "");
  FIND(cuMemSetAccess, "");
  FIND(cuMemAlloc, "_v2");
  FIND(cuMemFree, "_v2");
  FIND(cuMemAllocHost, "_v2");
  FIND(cuMemHostRegister, "_v2");
  FIND(cuMemHostUnregister, "");
  FIND(cuMemHostGetDevicePointer, "_v2");
  FIND(cuMemcpyHtoD, "_v2");
  FIND(cuMemcpyDtoH, "_v2");
  FIND(cuMemcpyHtoDAsync, "_v2");
  FIND(cuMemcpyDtoHAsync, "_v2");
  FIND(cuMemcpyAsync, "");
  FIND(cuMemFreeHost, "");
  FIND(cuMemGetAddressRange, "_v2");
  FIND(cuMemRetainAllocationHandle, "");
  FIND(cuMemGetAllocationPropertiesFromHandle, "");
  FIND(cuPointerGetAttributes, "");
  FIND(cuDeviceCanAccessPeer, "");
  FIND(cuStreamCreate, "");
  FIND(cuStreamDestroy, "_v2");
  FIND(cuStreamQuery, "");
  FIND(cuStreamSynchronize, "");
  FIND(cuEventCreate, "");
  FIND(cuEventDestroy, "_v2");
  FIND(cuEventRecord, "");
  FIND(cuEventQuery, "");
  FIND(cuThreadExchangeStreamCaptureMode, "");
  FIND(cuModuleLoadData, "");
  FIND(cuModuleUnload, "");
  FIND(cuModuleGetFunction, "");
  FIND(cuLaunchKernel, "");
#undef FIND
  if (!loaded.problem.empty()) return loaded;
  if (const Result result = loaded.driver.cuInit(0); result != kSuccess) {
    loaded.problem = "CUDA does not start: " + loaded.driver.Explain(result) +
                     "; see whether nvidia-smi works for this user";
  }
  return loaded;
}

}  // namespace

Result Driver::Import(Handle& handle, int fd) const {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA takes the descriptor's number as a pointer.
  void* shareable = reinterpret_cast<void*>(static_cast<intptr_t>(fd));
  return cuMemImportFromShareableHandle(&handle, shareable, kPosixDescriptor);
}

std::string Driver::Explain(Result result) const {
  const char* text = nullptr;
  cuGetErrorString(result, &text);
  return std::string(text != nullptr ? text : "unknown") + " (CUDA error " +
         std::to_string(result) + ")";
}

const Driver* LoadDriver(std::string& problem) {
  static std::mutex mutex;
  static Loaded& loaded = *new Loaded{.problem = "not tried yet"};
  const std::lock_guard lock(mutex);
  if (!loaded.problem.empty()) loaded = Load();
  problem = loaded.problem;
  return problem.empty() ? &loaded.driver : nullptr;
}

std::string FormatUuid(const Uuid& uuid) {
  std::string text = "GPU";
  for (size_t i = 0; i < uuid.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += {"0123456789abcdef"[uuid[i] >> 4], "0123456789abcdef"[uuid[i] & 0xf]};
  }
  return text;
}

MappedAllocation::MappedAllocation(const Driver& driver, Device device, Handle handle, size_t size)
    : driver_(driver), handle_(handle), size_(size) {
  result_ = driver.cuMemAddressReserve(&pointer_, size, 0, 0, 0);
  if (result_ != kSuccess) return;
  result_ = driver.cuMemMap(pointer_, size, 0, handle, 0);
  if (result_ != kSuccess) return;
  mapped_ = true;
  const AccessDescription access{.location = {.id = device}};
  result_ = driver.cuMemSetAccess(pointer_, size, &access, 1);
}

MappedAllocation::~MappedAllocation() {
  Unmap();
  if (pointer_ != 0) driver_.cuMemAddressFree(pointer_, size_);
  driver_.cuMemRelease(handle_);
}

Result MappedAllocation::Unmap() {
  const Result result = mapped_ ? driver_.cuMemUnmap(pointer_, size_) : kSuccess;
  if (result == kSuccess) mapped_ = false;
  return result;
}

}  // namespace barlease::cuda
