// The part of CUDA's driver API that barlease calls, loaded at run time.
//
// It is declared here so that a build with no toolkit still serves GPUs. Where there is a toolkit,
// driver_test.cc checks the layouts and constants against cuda.h.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

namespace barlease::cuda {

using Result = int;
using Device = int;
using Context = struct OpaqueContext*;
using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using Pointer = uint64_t;
using Handle = uint64_t;
using Uuid = std::array<unsigned char, 16>;

inline constexpr Result kSuccess = 0;
inline constexpr Result kOutOfMemory = 2;
inline constexpr Result kNotReady = 600;
inline constexpr int kPosixDescriptor = 1;
inline constexpr int kAllocationPinned = 1;
inline constexpr int kLocationDevice = 1;
inline constexpr int kAccessReadWrite = 3;
inline constexpr int kAttributePosixDescriptors = 103;
inline constexpr int kAttributeRdmaWithVirtualMemory = 110;
inline constexpr int kAttributeWritesOrdering = 118;
inline constexpr int kWritesOrderedForOwner = 100;
inline constexpr int kAttributeDmaBuf = 124;
inline constexpr int kAttributeMps = 133;
inline constexpr int kDmaBufDescriptor = 1;
inline constexpr int kCaptureRelaxed = 2;
inline constexpr int kPointerMemoryType = 2;
inline constexpr int kPointerOnDevice = 3;
inline constexpr int kPointerRangeStart = 11;
inline constexpr int kPointerRangeSize = 12;
inline constexpr unsigned kMemoryOfHost = 1;
inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr unsigned kEventWithoutTiming = 2;
inline constexpr unsigned kRegisterPortableAndMapped = 3;
inline constexpr unsigned kScheduleBlockingSync = 4;

struct Location {
  int type = kLocationDevice;
  Device id = 0;
};

struct AllocationProperties {
  int type = kAllocationPinned;
  int handle_types = kPosixDescriptor;
  Location location;
  void* win32_metadata = nullptr;
  unsigned char compression = 0;
  unsigned char rdma_capable = 0;
  std::array<unsigned char, 6> reserved{};
};

struct AccessDescription {
  Location location;
  int flags = kAccessReadWrite;
};

// Each member has the name of the symbol that it is loaded from, less any version suffix.
// NOLINTBEGIN(readability-identifier-naming)
struct Driver {
  Result (*cuInit)(unsigned);
  Result (*cuGetErrorString)(Result, const char**);
  Result (*cuDeviceGetCount)(int*);
  Result (*cuDeviceGet)(Device*, int);
  Result (*cuDeviceGetUuid)(Uuid*, Device);
  Result (*cuDeviceGetAttribute)(int*, int, Device);
  Result (*cuDeviceTotalMem)(size_t*, Device);
  Result (*cuDevicePrimaryCtxRetain)(Context*, Device);
  Result (*cuDevicePrimaryCtxRelease)(Device);
  Result (*cuDevicePrimaryCtxSetFlags)(Device, unsigned);
  Result (*cuCtxGetCurrent)(Context*);
  Result (*cuCtxGetDevice)(Device*);
  Result (*cuCtxPushCurrent)(Context);
  Result (*cuCtxPopCurrent)(Context*);
  Result (*cuCtxSynchronize)();
  Result (*cuMemGetInfo)(size_t*, size_t*);
  Result (*cuMemGetAllocationGranularity)(size_t*, const AllocationProperties*, int);
  Result (*cuMemCreate)(Handle*, size_t, const AllocationProperties*, uint64_t);
  Result (*cuMemRelease)(Handle);
  Result (*cuMemExportToShareableHandle)(void*, Handle, int, uint64_t);
  Result (*cuMemImportFromShareableHandle)(Handle*, void*, int);
  Result (*cuMemGetHandleForAddressRange)(void*, Pointer, size_t, int, uint64_t);
  Result (*cuMemAddressReserve)(Pointer*, size_t, size_t, Pointer, uint64_t);
  Result (*cuMemAddressFree)(Pointer, size_t);
  Result (*cuMemMap)(Pointer, size_t, size_t, Handle, uint64_t);
  Result (*cuMemUnmap)(Pointer, size_t);
  Result (*cuMemSetAccess)(Pointer, size_t, const AccessDescription*, size_t);
  Result (*cuMemAlloc)(Pointer*, size_t);
  Result (*cuMemFree)(Pointer);
  Result (*cuMemAllocHost)(void**, size_t);
  Result (*cuMemHostRegister)(void*, size_t, unsigned);
  Result (*cuMemHostUnregister)(void*);
  Result (*cuMemHostGetDevicePointer)(Pointer*, void*, unsigned);
  Result (*cuMemcpyHtoD)(Pointer, const void*, size_t);
  Result (*cuMemcpyDtoH)(void*, Pointer, size_t);
  Result (*cuMemcpyHtoDAsync)(Pointer, const void*, size_t, Stream);
  Result (*cuMemcpyDtoHAsync)(void*, Pointer, size_t, Stream);
  Result (*cuMemcpyAsync)(Pointer, Pointer, size_t, Stream);
  Result (*cuMemFreeHost)(void*);
  Result (*cuMemGetAddressRange)(Pointer*, size_t*, Pointer);
  Result (*cuMemRetainAllocationHandle)(Handle*, void*);
  Result (*cuMemGetAllocationPropertiesFromHandle)(AllocationProperties*, Handle);
  Result (*cuPointerGetAttributes)(unsigned, int*, void**, Pointer);
  Result (*cuDeviceCanAccessPeer)(int*, Device, Device);
  Result (*cuStreamCreate)(Stream*, unsigned);
  Result (*cuStreamDestroy)(Stream);
  Result (*cuStreamQuery)(Stream);
  Result (*cuStreamSynchronize)(Stream);
  Result (*cuEventCreate)(Event*, unsigned);
  Result (*cuEventDestroy)(Event);
  Result (*cuEventRecord)(Event, Stream);
  Result (*cuEventQuery)(Event);
  Result (*cuThreadExchangeStreamCaptureMode)(int*);
  Result (*cuModuleLoadData)(Module*, const void*);
  Result (*cuModuleUnload)(Module);
  Result (*cuModuleGetFunction)(Function*, Module, const char*);
  Result (*cuLaunchKernel)(Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                           unsigned, Stream, void**, void**);

  // The allocation that `fd` was exported for.
  Result Import(Handle& handle, int fd) const;
  // "out of memory (CUDA error 2)".
  std::string Explain(Result result) const;
};
// NOLINTEND(readability-identifier-naming)

// Loads libcuda and calls cuInit, unless that has succeeded before. Null on failure, with the cause in `problem`.
const Driver* LoadDriver(std::string& problem);

// "GPU-" and the usual 8-4-4-4-12 digits.
std::string FormatUuid(const Uuid& uuid);

// An allocation mapped into this process, for reads and writes by one GPU.
class MappedAllocation {
 public:
  // Takes `handle` over. See result().
  MappedAllocation(const Driver& driver, Device device, Handle handle, size_t size);
  MappedAllocation(const MappedAllocation&) = delete;
  MappedAllocation& operator=(const MappedAllocation&) = delete;
  ~MappedAllocation();

  // Whether the mapping was made.
  Result result() const { return result_; }
  Handle handle() const { return handle_; }
  Pointer pointer() const { return pointer_; }
  Result Unmap();

 private:
  const Driver& driver_;
  Handle handle_;
  size_t size_;
  Pointer pointer_ = 0;
  bool mapped_ = false;
  Result result_;
};

}  // namespace barlease::cuda
