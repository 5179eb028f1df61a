#include "clients/cpp/src/own_memory.h"

#include <absl/cleanup/cleanup.h>

#include <array>

#include "clients/cpp/src/cuda_context.h"
#include "clients/cpp/src/fail.h"

namespace barlease::internal {
namespace {

[[noreturn]] void Refuse(DevicePointer pointer, const char* why) {
  Fail(grpc::UNIMPLEMENTED, "VIEW_UNSUPPORTED",
       "the memory at %#x cannot be shared, as %s; allocate it with cuMemCreate on a GPU, with "
       "requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, or create a buffer and "
       "compute in its GPU view",
       pointer.value, why);
}

// Whether the address range that `start` was reserved in has more memory mapped right at `end`.
// Allocators that grow a range so, as PyTorch's expandable segments do, lay objects across the
// seam.
bool GoesOnAt(cuda::Pointer start, cuda::Pointer end) {
  cuda::Handle next = 0;
  if (Cuda().cuMemRetainAllocationHandle(&next, DevicePointer{end}.As()) != cuda::kSuccess) {
    return false;
  }
  Cuda().cuMemRelease(next);
  cuda::Pointer reserved = 0;
  size_t reserved_size = 0;
  std::array names = {cuda::kPointerRangeStart, cuda::kPointerRangeSize};
  std::array<void*, 2> values = {&reserved, &reserved_size};
  CheckCuda(Cuda().cuPointerGetAttributes(names.size(), names.data(), values.data(), start),
            "ask for the memory's address range");
  return end < reserved + reserved_size;
}

void CheckIsMeant(cuda::Pointer start, uint64_t found, std::optional<uint64_t> meant) {
  if (meant && *meant != found) {
    Fail(grpc::INVALID_ARGUMENT, "BAD_SIZE",
         "the size is %d bytes, but the allocation at %#x has %d, and a buffer is one whole "
         "allocation; allocate the memory with one cuMemCreate and give that size, or create a "
         "buffer and compute in its GPU view",
         *meant, start, found);
  }
  if (!meant && GoesOnAt(start, start + found)) {
    Fail(grpc::INVALID_ARGUMENT, "BAD_SIZE",
         "the memory at %#x is made of several allocations, and a buffer would have only the first "
         "%d bytes; give that as the size if you mean just those, or create a buffer and compute "
         "in its GPU view",
         start, found);
  }
}

}  // namespace

ExportedMemory ExportOwnMemory(DevicePointer pointer, std::optional<uint64_t> size) {
  const cuda::Driver& driver = Cuda();
  const BesideCapture beside_capture;
  cuda::Handle handle = 0;
  if (driver.cuMemRetainAllocationHandle(&handle, pointer.As()) != cuda::kSuccess) {
    Refuse(pointer,
           "it is not from cuMemCreate, as that of cudaMalloc and of most allocators is not");
  }
  const absl::Cleanup release = [&] { driver.cuMemRelease(handle); };
  cuda::AllocationProperties properties;
  CheckCuda(driver.cuMemGetAllocationPropertiesFromHandle(&properties, handle),
            "look at the memory");
  if (properties.location.type != cuda::kLocationDevice) Refuse(pointer, "it is on no GPU");
  if ((properties.handle_types & cuda::kPosixDescriptor) == 0)
    Refuse(pointer, "it was not made exportable");

  const CudaContext context(properties.location.id);
  const CudaContext::Scope scope(context);
  ExportedMemory memory;
  cuda::Pointer start = 0;
  CheckCuda(driver.cuMemGetAddressRange(&start, &memory.size, pointer.value),
            "ask the memory's size");
  if (start != pointer.value) {
    Fail(grpc::INVALID_ARGUMENT, "BAD_REQUEST",
         "%#x lies %d bytes into its allocation, which can only be shared whole; register %#x, and "
         "lease from that offset",
         pointer.value, pointer.value - start, start);
  }
  CheckIsMeant(start, memory.size, size);
  cuda::Uuid uuid{};
  CheckCuda(driver.cuDeviceGetUuid(&uuid, context.device()), "read the GPU's UUID");
  memory.gpu_uuid = cuda::FormatUuid(uuid);
  int fd = -1;
  CheckCuda(driver.cuMemExportToShareableHandle(&fd, handle, cuda::kPosixDescriptor, 0),
            "export the memory");
  memory.fd.Reset(fd);
  return memory;
}

}  // namespace barlease::internal
