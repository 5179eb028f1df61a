#include "clients/cpp/src/mps.h"

#include <absl/strings/str_format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>

namespace barlease::internal {
namespace {

constexpr const char* kVariable = "CUDA_MPS_PIPE_DIRECTORY";

std::atomic<bool> settled = false;

// setenv may free the array that another thread's getenv is reading, so the old one is left alone.
void AddToEnvironment(const std::string& assignment) {
  static auto& text = *new std::string(assignment);
  static auto& entries = *new std::vector<char*>{text.data()};
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry)
    entries.push_back(*entry);
  entries.push_back(nullptr);
  __atomic_store_n(&environ, entries.data(), __ATOMIC_RELEASE);
}

}  // namespace

bool MpsIsSettled() { return settled; }

bool JoinMps(const std::vector<DeviceInfo>& devices, const std::string& device) {
  auto gpu = std::ranges::find_if(devices, [&](const DeviceInfo& d) {
    return d.kind == DeviceKind::kCuda && d.name == device;
  });
  if (gpu == devices.end()) gpu = std::ranges::find(devices, DeviceKind::kCuda, &DeviceInfo::kind);
  const std::string folder = gpu != devices.end() ? gpu->mps_pipe_directory : "";

  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  // NOLINTBEGIN(concurrency-mt-unsafe): we free nothing that it returns.
  if (!settled && !folder.empty() && std::getenv(kVariable) == nullptr) {
    AddToEnvironment(absl::StrFormat("%s=%s", kVariable, folder));
  }
  settled = true;
  const char* named = std::getenv(kVariable);
  // NOLINTEND(concurrency-mt-unsafe)
  return !folder.empty() && named != nullptr && folder == named;
}

std::string WarnOfStalls(const std::string& device, uint32_t other_loops, bool has_service,
                         std::optional<bool> under_mps) {
  if (under_mps.value_or(has_service) || (other_loops == 0 && !has_service)) return "";
  if (has_service) {
    return absl::StrFormat(
        "%s has an MPS service that this process is not under, so its resident kernel and the "
        "others there will stall each other for milliseconds at a time; call Session::JoinMps "
        "before the first CUDA call, and leave CUDA_MPS_PIPE_DIRECTORY unset",
        device);
  }
  return absl::StrFormat(
      "%d other process(es) have a resident loop on %s, and with no MPS the GPU runs them in "
      "turns: "
      "each will stall for milliseconds at a time; ask an admin to add the GPU to `mps` in the "
      "broker's config, and to start its service",
      other_loops, device);
}

}  // namespace barlease::internal
