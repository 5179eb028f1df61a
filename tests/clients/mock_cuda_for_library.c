// The calls that libbarlease needs of tests/python/mock_cuda.c, and the Python package does not.

#include <cuda.h>
#include <stdlib.h>

// NOLINTBEGIN(readability-*, performance-no-int-to-ptr, misc-unused-parameters)

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return ordinal == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}
CUresult cuDevicePrimaryCtxRelease(CUdevice device) { return CUDA_SUCCESS; }
CUresult cuCtxGetCurrent(CUcontext* context) {
  CUdevice device;
  *context = NULL;
  return cuCtxGetDevice(&device) == CUDA_SUCCESS ? cuDevicePrimaryCtxRetain(context, device)
                                                 : CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void** memory, size_t size) {
  return cuMemAlloc((CUdeviceptr*)memory, size);
}
CUresult cuMemFreeHost(void* memory) { return cuMemFree((CUdeviceptr)memory); }
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return cuMemcpyAsync(to, (CUdeviceptr)from, size, stream);
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return cuMemcpyAsync((CUdeviceptr)to, from, size, stream);
}
CUresult cuStreamQuery(CUstream stream) { return cuStreamSynchronize(stream); }
CUresult cuStreamDestroy(CUstream stream) {
  free(stream);
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr pointer) {
  CUresult result = CUDA_SUCCESS;
  for (unsigned i = 0; i < count && result == CUDA_SUCCESS; ++i)
    result = cuPointerGetAttribute(values[i], attributes[i], pointer);
  return result;
}

// The library only looks these up, as no test here creates memory or launches a kernel.
#define UNSUPPORTED(symbol)                      \
  CUresult mock_##symbol(void) __asm__(#symbol); \
  CUresult mock_##symbol(void) { return CUDA_ERROR_NOT_SUPPORTED; }
UNSUPPORTED(cuDevicePrimaryCtxSetFlags_v2)
UNSUPPORTED(cuLaunchKernel)
UNSUPPORTED(cuMemCreate)
UNSUPPORTED(cuMemGetAllocationGranularity)
UNSUPPORTED(cuMemGetHandleForAddressRange)
UNSUPPORTED(cuMemGetInfo_v2)
UNSUPPORTED(cuMemcpyDtoH_v2)
UNSUPPORTED(cuMemcpyHtoD_v2)
UNSUPPORTED(cuModuleGetFunction)
UNSUPPORTED(cuModuleLoadData)
UNSUPPORTED(cuModuleUnload)

// NOLINTEND(readability-*, performance-no-int-to-ptr, misc-unused-parameters)
