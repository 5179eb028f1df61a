#include "clients/cpp/data_path/own_memory.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <map>
#include <memory>
#include <mutex>

#include "clients/cpp/data_path/cuda_context.h"
#include "clients/cpp/data_path/fail.h"
#include "clients/cpp/data_path/lent_memory.h"
#include "common/posix/unix_socket.h"

namespace barlease::internal {
namespace {

[[noreturn]] void Refuse(DevicePointer pointer, const char* why) {
  Fail(Reason::kViewUnsupported,
       "the memory at {} cannot be shared, as {}; allocate it with cuMemCreate on a GPU, with "
       "requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, or create a buffer and "
       "compute in its GPU view",
       Hex(pointer.value), why);
}

// Whether the reservation of `start` has more memory mapped right at `end`. Allocators that grow a
// range so, as PyTorch's expandable segments do, lay objects across the seam.
bool GoesOnAt(cuda::Pointer start, cuda::Pointer end) {
  cuda::Handle next = 0;
  if (Cuda().cuMemRetainAllocationHandle(&next, DevicePointer{end}.As()) != cuda::kSuccess) {
    return false;
  }
  Cuda().cuMemRelease(next);
  const Reservation reserved = ReservationOf(start);
  return end < reserved.start + reserved.size;
}

void CheckIsNoPiece(cuda::Device device, cuda::Pointer start, uint64_t size) {
  size_t total = 0;
  CheckCuda(Cuda().cuDeviceTotalMem(&total, device), "ask the size of the GPU's memory");
  // A pool reserves addresses for all that it could ever hold, even while it has only one piece.
  if (ReservationOf(start).size < total && !GoesOnAt(start, start + size)) return;
  Fail(Reason::kViewUnsupported,
       "the allocation at {} has {} bytes, and seems to be one piece of a larger pool, like "
       "PyTorch's expandable segments, where a tensor can span pieces and share them with others; "
       "register the tensor itself, or, if the whole allocation is yours, its start with that size",
       Hex(start), size);
}

void CheckIsMeant(cuda::Pointer start, uint64_t found, std::optional<uint64_t> meant) {
  if (meant && *meant != found) {
    Fail(Reason::kBadSize,
         "the size is {}, but the allocation at {} has {} bytes, and a buffer is one whole "
         "allocation; allocate the memory with one cuMemCreate and give that size, or create a "
         "buffer and compute in its GPU view",
         *meant, Hex(start), found);
  }
  if (!meant && GoesOnAt(start, start + found)) {
    Fail(Reason::kBadSize,
         "the memory at {} is made of several allocations, and a buffer would have only the first "
         "{} bytes; give that as the size if you mean just those, or create a buffer and compute "
         "in its GPU view",
         Hex(start), found);
  }
}

// The allocations that this process has offered whole. Nothing shows when their buffers end.
class WholeAllocations {
 public:
  void Add(uint64_t start, uint64_t size) {
    const std::lock_guard lock(mutex_);
    sizes_[start] = size;
  }

  void CheckHasNoPartOf(uint64_t start, uint64_t size) {
    const std::lock_guard lock(mutex_);
    for (const auto& [whole, length] : sizes_) {
      if (start - whole >= length && whole - start >= size) continue;
      Fail(Reason::kBufferExists,
           "the memory at {} lies in the allocation at {}, which has been registered whole; lease "
           "that buffer, or if it is gone, register the allocation again",
           Hex(start), Hex(whole));
    }
  }

 private:
  std::mutex mutex_;
  std::map<uint64_t, uint64_t> sizes_;
};

}  // namespace

ExportedMemory OfDmaBuf(int fd) {
  ExportedMemory memory{.fd = UniqueFd(fcntl(fd, F_DUPFD_CLOEXEC, 0)), .device = "dma_buf"};
  struct stat file{};
  if (!memory.fd || fstat(memory.fd.get(), &file) != 0) {
    Fail(Reason::kBadRequest, "cannot use descriptor {} as a dma-buf: {}; pass one that is open",
         fd, ErrnoText(errno));
  }
  // The broker says what is wrong with a file that has no size.
  memory.size = std::max<uint64_t>(file.st_size, 1);
  return memory;
}

ExportedMemory ExportOwnMemory(DevicePointer pointer, std::optional<uint64_t> size,
                               const std::string& buffer, std::shared_ptr<void> owner,
                               bool refuse_pools) {
  const cuda::Driver& driver = Cuda();
  const BesideCapture beside_capture;
  cuda::Handle handle = 0;
  const bool created = driver.cuMemRetainAllocationHandle(&handle, pointer.As()) == cuda::kSuccess;
  const std::shared_ptr<void> release(nullptr, [&](void*) {
    if (created) driver.cuMemRelease(handle);
  });
  static auto* const whole_allocations = new WholeAllocations;
  if (owner || !created) {
    if (created) whole_allocations->CheckHasNoPartOf(pointer.value, size.value_or(0));
    UniqueFd dma_buf = LendAsDmaBuf(pointer, size.value_or(0), buffer, std::move(owner));
    return {std::move(dma_buf), size.value_or(0), "dma_buf"};
  }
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
  if (const cuda::Result result =
          driver.cuMemGetAddressRange(&start, &memory.size, pointer.value)) {
    Fail(Reason::kBadRequest,
         "CUDA does not give the size of the allocation at {}: {}; give its GPU access to it with "
         "cuMemSetAccess first",
         Hex(pointer.value), driver.Explain(result));
  }
  if (refuse_pools && (start != pointer.value || !size)) {
    CheckIsNoPiece(context.device(), start, memory.size);
  }
  if (start != pointer.value) {
    Fail(Reason::kBadRequest,
         "{} lies {} bytes into its allocation, which can only be shared whole; register {}, and "
         "lease from that offset",
         Hex(pointer.value), pointer.value - start, Hex(start));
  }
  CheckIsMeant(start, memory.size, size);
  CheckNotLent(pointer, memory.size);
  cuda::Uuid uuid{};
  CheckCuda(driver.cuDeviceGetUuid(&uuid, context.device()), "read the GPU's UUID");
  memory.device = cuda::FormatUuid(uuid);
  int fd = -1;
  CheckCuda(driver.cuMemExportToShareableHandle(&fd, handle, cuda::kPosixDescriptor, 0),
            "export the memory");
  memory.fd.Reset(fd);
  whole_allocations->Add(start, memory.size);
  return memory;
}

}  // namespace barlease::internal
