// A libnvidia-ml.so.1 with one GPU, whose counter gains a joule with each reading.

#include <stdint.h>
#include <string.h>

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)

enum { kSuccess = 0, kUninitialized = 1, kNotFound = 6 };

static int initialized;
static uint64_t counter;

int nvmlInit_v2(void) {
  initialized = 1;
  return kSuccess;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* address, void** device) {
  if (!initialized) return kUninitialized;
  *device = &counter;
  return strcmp(address, "0000:17:00.0") == 0 ? kSuccess : kNotFound;
}

int nvmlDeviceGetTotalEnergyConsumption(void* device, uint64_t* millijoules) {
  *millijoules = *(uint64_t*)device += 1000;
  return kSuccess;
}

int nvmlDeviceGetBAR1MemoryInfo(void* device, uint64_t total_free_and_used[3]) {
  total_free_and_used[0] = 256 << 20;
  total_free_and_used[1] = 250 << 20;
  total_free_and_used[2] = 6 << 20;
  return device == &counter ? kSuccess : kNotFound;
}

// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
