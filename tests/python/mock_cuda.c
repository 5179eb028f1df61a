// A libcuda.so.1 with one GPU that is ordinary memory, for the mock GPU's broker.
// It is compiled against the toolkit's cuda.h, so its names and layouts are the driver's own.
//
// It refuses what the driver would: a call with no context, memory that is not mapped.

#include <cuda.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// NOLINTBEGIN(readability-*, performance-no-int-to-ptr, misc-unused-parameters)

// A test's stream is a pointer to this. It queues work by raising `queued`, and runs it by raising
// `finished`.
struct CUstream_st {
  atomic_long queued;
  atomic_long finished;
};

struct CUevent_st {
  CUstream stream;
  long mark;
};

// For the tests to read.
atomic_long mock_mappings;
atomic_long mock_copied_bytes;
atomic_long mock_synchronizations;
// For them to set.
atomic_long mock_faulted;

static _Thread_local int depth;

static CUresult in_context(void) {
  if (mock_faulted) return CUDA_ERROR_ILLEGAL_ADDRESS;
  return depth > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

static CUresult valid_if(int condition) {
  return condition ? in_context() : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuInit(unsigned flags) { return CUDA_SUCCESS; }
CUresult cuGetErrorString(CUresult error, const char** text) {
  *text = "the mock says no";
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetCount(int* count) {
  *count = 1;
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  for (char i = 0; i < 16; ++i) uuid->bytes[(int)i] = i;
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  *value = 0;
  return CUDA_SUCCESS;
}
CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  *can = 0;
  return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  *context = (CUcontext)&mock_faulted;
  return device == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  *device = 0;
  return in_context();
}
CUresult cuCtxPushCurrent(CUcontext context) {
  if (context != (CUcontext)&mock_faulted) return CUDA_ERROR_INVALID_CONTEXT;
  ++depth;
  return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent(CUcontext* context) {
  --depth;
  return CUDA_SUCCESS;
}
CUresult cuCtxSynchronize(void) {
  ++mock_synchronizations;
  return in_context();
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* handle, void* fd,
                                        CUmemAllocationHandleType type) {
  const int copy = dup((int)(intptr_t)fd);
  *handle = copy;
  return valid_if(copy >= 0 && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
}
CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return close((int)handle) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuMemAddressReserve(CUdeviceptr* start, size_t size, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags) {
  *start = (CUdeviceptr)mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return in_context();
}
CUresult cuMemAddressFree(CUdeviceptr start, size_t size) {
  return valid_if(munmap((void*)start, size) == 0);
}
CUresult cuMemMap(CUdeviceptr start, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
  ++mock_mappings;
  return valid_if(mmap((void*)start, size, PROT_NONE, MAP_SHARED | MAP_FIXED, (int)handle, 0) !=
                  MAP_FAILED);
}
CUresult cuMemSetAccess(CUdeviceptr start, size_t size, const CUmemAccessDesc* access,
                        size_t count) {
  return valid_if(access->location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
                  access->location.id == 0 && access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE &&
                  mprotect((void*)start, size, PROT_READ | PROT_WRITE) == 0);
}
CUresult cuMemUnmap(CUdeviceptr start, size_t size) {
  if (mock_faulted) return in_context();
  --mock_mappings;
  return valid_if(mmap((void*)start, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
                       0) != MAP_FAILED);
}

CUresult cuMemHostRegister(void* start, size_t size, unsigned flags) {
  ++mock_mappings;
  return valid_if(flags == (CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP));
}
CUresult cuMemHostUnregister(void* start) {
  --mock_mappings;
  return in_context();
}
CUresult cuMemHostGetDevicePointer(CUdeviceptr* pointer, void* start, unsigned flags) {
  *pointer = (CUdeviceptr)start;
  return in_context();
}

// It has one exportable allocation, of 2 MiB at 2 MiB, whose descriptor is not NVIDIA's.
enum { kOwn = 2 << 20 };
CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address) {
  if ((uintptr_t)address / kOwn != 1) return CUDA_ERROR_INVALID_VALUE;
  *handle = dup(STDERR_FILENO);
  return CUDA_SUCCESS;
}
CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* properties,
                                                CUmemGenericAllocationHandle handle) {
  *properties =
      (CUmemAllocationProp){.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                            .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
  return CUDA_SUCCESS;
}
CUresult cuMemGetAddressRange(CUdeviceptr* start, size_t* size, CUdeviceptr pointer) {
  *start = *size = kOwn;
  return in_context();
}
CUresult cuMemExportToShareableHandle(void* fd, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long flags) {
  *(int*)fd = dup((int)handle);
  return in_context();
}

CUresult cuMemAlloc(CUdeviceptr* pointer, size_t size) {
  *pointer = (CUdeviceptr)malloc(size);
  return in_context();
}
CUresult cuMemFree(CUdeviceptr pointer) {
  free((void*)pointer);
  return in_context();
}
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  memcpy((void*)to, (void*)from, size);
  mock_copied_bytes += (long)size;
  return valid_if(stream != NULL);
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  *stream = calloc(1, sizeof **stream);
  return valid_if(flags == CU_STREAM_NON_BLOCKING);
}
CUresult cuStreamSynchronize(CUstream stream) { return in_context(); }
CUresult cuEventCreate(CUevent* event, unsigned flags) {
  *event = calloc(1, sizeof **event);
  return valid_if(flags == CU_EVENT_DISABLE_TIMING);
}
CUresult cuEventRecord(CUevent event, CUstream stream) {
  *event = (struct CUevent_st){stream, stream ? stream->queued : 0};
  return in_context();
}
CUresult cuEventQuery(CUevent event) {
  return !event->stream || event->stream->finished >= event->mark ? CUDA_SUCCESS
                                                                  : CUDA_ERROR_NOT_READY;
}
CUresult cuEventDestroy(CUevent event) {
  free(event);
  return in_context();
}

// NOLINTEND(readability-*, performance-no-int-to-ptr, misc-unused-parameters)
