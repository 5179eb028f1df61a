// What the library's own kernels need from CUDA. They come as PTX, which the driver compiles for
// the GPU at hand, so no build of the library needs nvcc.

#pragma once

#include <span>

#include "clients/cpp/data_path/cuda_context.h"

namespace barlease::internal {

// Loading one waits for the context's other kernels, and so does its end.
class Module {
 public:
  Module(std::shared_ptr<const CudaContext> context, const char* ptx);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  cuda::Function Find(const char* name) const;

 private:
  const std::shared_ptr<const CudaContext> context_;
  cuda::Module module_ = nullptr;
};

// GPU memory whose calls wait for one stream, and so never for a resident kernel.
class DeviceMemory {
 public:
  // It is zeroed.
  DeviceMemory(const Stream& stream, size_t size);
  DeviceMemory(const Stream& stream, std::span<const std::byte> contents);
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory();

  cuda::Pointer pointer() const { return pointer_; }
  template <class T>
  T* As() const {
    return reinterpret_cast<T*>(pointer_);  // NOLINT(performance-no-int-to-ptr)
  }
  void Read(std::span<std::byte> to) const;

 private:
  const Stream& stream_;
  cuda::Pointer pointer_ = 0;
};

struct Grid {
  unsigned blocks = 1;
  unsigned threads = 1;
  unsigned shared_bytes = 0;
};

// Queues a kernel that has `job` as its one parameter.
void LaunchWith(const Stream& stream, cuda::Function kernel, const Grid& grid, const void* job);
void Launch(const Stream& stream, cuda::Function kernel, const Grid& grid, const auto& job) {
  LaunchWith(stream, kernel, grid, &job);
}

// Queues a copy between any two places that CUDA can reach.
void QueueCopy(const Stream& stream, cuda::Pointer to, cuda::Pointer from, size_t size);

}  // namespace barlease::internal
