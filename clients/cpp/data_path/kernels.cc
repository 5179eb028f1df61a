#include "clients/cpp/data_path/kernels.h"

#include <vector>

namespace barlease::internal {

Module::Module(std::shared_ptr<const CudaContext> context, const char* ptx)
    : context_(std::move(context)) {
  const CudaContext::Scope scope(*context_);
  CheckCuda(Cuda().cuModuleLoadData(&module_, ptx), "load barlease's kernels");
}

Module::~Module() {
  const CudaContext::Scope scope(*context_);
  Cuda().cuModuleUnload(module_);
}

cuda::Function Module::Find(const char* name) const {
  const CudaContext::Scope scope(*context_);
  cuda::Function function = nullptr;
  CheckCuda(Cuda().cuModuleGetFunction(&function, module_, name), "find one of barlease's kernels");
  return function;
}

DeviceMemory::DeviceMemory(const Stream& stream, size_t size)
    : DeviceMemory(stream, std::vector<std::byte>(size)) {}

DeviceMemory::DeviceMemory(const Stream& stream, std::span<const std::byte> contents)
    : stream_(stream) {
  const CudaContext::Scope scope(stream.context());
  CheckCuda(Cuda().cuMemAllocAsync(&pointer_, contents.size() + 1, stream.get()),
            "allocate GPU memory");
  cuda::Result result =
      Cuda().cuMemcpyHtoDAsync(pointer_, contents.data(), contents.size(), stream.get());
  if (result == cuda::kSuccess) result = Cuda().cuStreamSynchronize(stream.get());
  if (result != cuda::kSuccess) Cuda().cuMemFreeAsync(pointer_, stream.get());
  CheckCuda(result, "fill GPU memory");
}

DeviceMemory::~DeviceMemory() {
  const CudaContext::Scope scope(stream_.context());
  Cuda().cuMemFreeAsync(pointer_, stream_.get());
}

void DeviceMemory::Read(std::span<std::byte> to) const {
  const CudaContext::Scope scope(stream_.context());
  CheckCuda(Cuda().cuMemcpyDtoHAsync(to.data(), pointer_, to.size(), stream_.get()),
            "read GPU memory");
  stream_.Wait();
}

void LaunchWith(const Stream& stream, cuda::Function kernel, const Grid& grid, const void* job) {
  const CudaContext::Scope scope(stream.context());
  void* parameter = const_cast<void*>(job);
  CheckCuda(Cuda().cuLaunchKernel(kernel, grid.blocks, 1, 1, grid.threads, 1, 1, grid.shared_bytes,
                                  stream.get(), &parameter, nullptr),
            "launch one of barlease's kernels");
}

void QueueCopy(const Stream& stream, cuda::Pointer to, cuda::Pointer from, size_t size) {
  const CudaContext::Scope scope(stream.context());
  CheckCuda(Cuda().cuMemcpyAsync(to, from, size, stream.get()), "copy GPU memory");
}

}  // namespace barlease::internal
