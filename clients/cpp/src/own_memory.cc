#include "clients/cpp/src/own_memory.h"

#include <absl/cleanup/cleanup.h>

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

}  // namespace

ExportedMemory ExportOwnMemory(DevicePointer pointer) {
  const cuda::Driver& driver = Cuda();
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
