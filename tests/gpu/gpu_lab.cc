#include "tests/gpu/gpu_lab.h"

#include <unistd.h>

#include <random>

namespace barlease::testing {
namespace {

void Use(const cuda::Driver& driver, int ordinal) {
  cuda::Context context = nullptr;
  REQUIRE(driver.cuDevicePrimaryCtxRetain(&context, ordinal) == cuda::kSuccess);
  REQUIRE(driver.cuCtxPushCurrent(context) == cuda::kSuccess);
}

}  // namespace

const cuda::Driver& RequireGpu() {
  if (access("/dev/nvidiactl", F_OK) != 0) Skip("it needs an NVIDIA GPU");
  std::string problem;
  const cuda::Driver* driver = cuda::LoadDriver(problem);
  if (driver == nullptr) throw std::runtime_error(problem);
  return *driver;
}

std::vector<uint8_t> CopyOut(const GpuView& view) {
  const cuda::Driver& driver = RequireGpu();
  Use(driver, view.ordinal);
  std::vector<uint8_t> bytes(view.length);
  REQUIRE(driver.cuMemcpyDtoH(bytes.data(), view.pointer.value, bytes.size()) == cuda::kSuccess);
  return bytes;
}

void CopyIn(const GpuView& view, const std::vector<uint8_t>& bytes) {
  const cuda::Driver& driver = RequireGpu();
  Use(driver, view.ordinal);
  REQUIRE(driver.cuMemcpyHtoD(view.pointer.value, bytes.data(), bytes.size()) == cuda::kSuccess);
  REQUIRE(driver.cuCtxSynchronize() == cuda::kSuccess);
}

std::vector<uint8_t> RandomBytes(size_t count) {
  static std::mt19937 random(std::random_device{}());
  std::vector<uint8_t> bytes(count);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
  return bytes;
}

}  // namespace barlease::testing
