#include "common/cuda/driver.h"

#include <dlfcn.h>

#include <cstdlib>
#include <mutex>
#include <optional>

namespace barlease::cuda {
namespace {

// Returns why the driver cannot be used, or an empty string.
std::string Load(std::optional<Driver>& driver) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    return "libcuda.so.1 cannot be loaded; install the NVIDIA driver's libraries";
  if (const char* missing = driver.emplace(library).missing())
    return std::string("libcuda.so.1 lacks ") + missing + "; update the NVIDIA driver";
  const Result result = driver->cuInit(0);
  if (result == kSuccess) return "";
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
      visible != nullptr && result == kNoDevice) {
    return std::string("CUDA does not start, as CUDA_VISIBLE_DEVICES is \"") + visible +
           "\" and so hides every GPU; unset it, or name the GPU there";
  }
  return "CUDA does not start: " + driver->Explain(result) +
         "; see whether nvidia-smi works for this user";
}

}  // namespace

Library::Symbol Library::Find(const char* name) {
  void* address = dlsym(handle_, name);
  if (address == nullptr) missing_ = name;
  return {address};
}

GraphCalls::GraphCalls() : Library(dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL)) {}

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
  static std::optional<Driver> driver;
  const std::lock_guard lock(mutex);
  problem = driver ? "" : Load(driver);
  if (!problem.empty()) driver.reset();
  return driver ? &*driver : nullptr;
}

bool HasStarted() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (library == nullptr) return false;
  // This call fails until cuInit has been called.
  const Driver driver(library);
  int count = 0;
  const bool started = driver.missing() == nullptr && driver.cuDeviceGetCount(&count) == kSuccess;
  dlclose(library);
  return started;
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
