#include "clients/cpp/control_plane/mps.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <string_view>

namespace barlease::internal {
namespace {

constexpr const char* kPipeVariable = "CUDA_MPS_PIPE_DIRECTORY";
constexpr const char* kVisibleVariable = "CUDA_VISIBLE_DEVICES";

std::atomic<bool> settled = false;

std::optional<std::string> Variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we free nothing.
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

// setenv may free the array that another thread's getenv is reading, so the old one is left alone.
// It is called at most once in a process.
void PointCudaAt(const DeviceInfo& gpu) {
  static auto& pipe = *new std::string(absl::StrCat(kPipeVariable, "=", gpu.mps_pipe_directory));
  static auto& visible = *new std::string(absl::StrCat(kVisibleVariable, "=", gpu.uuid));
  static auto& entries = *new std::vector<char*>{pipe.data()};
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    // The service numbers GPUs in its own way, but a UUID means the same there.
    const bool is_choice =
        std::string_view(*entry).starts_with(absl::StrCat(kVisibleVariable, "="));
    entries.push_back(is_choice ? visible.data() : *entry);
  }
  entries.push_back(nullptr);
  __atomic_store_n(&environ, entries.data(), __ATOMIC_RELEASE);
}

const DeviceInfo* FindGpu(const std::vector<DeviceInfo>& devices, std::string DeviceInfo::* field,
                          const std::string& value) {
  const auto found = std::ranges::find_if(devices, [&](const DeviceInfo& device) {
    return device.kind == DeviceKind::kCuda && !value.empty() && device.*field == value;
  });
  return found != devices.end() ? &*found : nullptr;
}

}  // namespace

const DeviceInfo* ChooseMpsGpu(const std::vector<DeviceInfo>& devices, const MpsRequest& request,
                               const std::vector<HostGpu>& host, const GpuChoice& choice) {
  const std::vector<std::string> visible = VisibleGpus(host, choice);
  const DeviceInfo* first =
      visible.empty() ? nullptr : FindGpu(devices, &DeviceInfo::uuid, visible.front());
  if (request.named) {
    const DeviceInfo* named = FindGpu(devices, &DeviceInfo::name, *request.named);
    if (choice.visible) {
      if (named == nullptr) return first;
      return std::ranges::count(visible, named->uuid) != 0 ? named : nullptr;
    }
    if (named != nullptr) return named;
    const auto any = std::ranges::find(devices, DeviceKind::kCuda, &DeviceInfo::kind);
    return any != devices.end() ? &*any : nullptr;
  }

  // A process that sees one GPU loses none.
  if (visible.size() == 1) return first;
  if (choice.visible) return nullptr;
  // Otherwise its views must be of one GPU's buffers, and for that GPU's kernels.
  const DeviceInfo* gpu = nullptr;
  for (const MpsRequest::ViewOn& view : request.views) {
    const DeviceInfo* owner = FindGpu(devices, &DeviceInfo::name, view.device);
    if (owner == nullptr) continue;
    if (gpu != nullptr && gpu != owner) return nullptr;
    gpu = owner;
  }
  const bool ordinals_hold = std::ranges::all_of(request.views, [&](const auto& view) {
    return !view.ordinal || (*view.ordinal == 0 && gpu == first);
  });
  return ordinals_hold ? gpu : nullptr;
}

bool MpsIsSettled() { return settled; }

bool JoinMps(const std::vector<DeviceInfo>& devices, const MpsRequest& request) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const DeviceInfo* gpu =
      ChooseMpsGpu(devices, request, ListHostGpus(),
                   {Variable(kVisibleVariable), Variable("CUDA_DEVICE_ORDER") == "PCI_BUS_ID"});
  const bool has_service = gpu != nullptr && !gpu->mps_pipe_directory.empty();
  if (!settled && has_service && !Variable(kPipeVariable)) PointCudaAt(*gpu);
  settled = true;
  return has_service && Variable(kPipeVariable) == gpu->mps_pipe_directory;
}

std::string WarnOfStalls(const DeviceInfo& device, uint32_t other_loops,
                         std::optional<bool> under_mps) {
  const bool has_service = !device.mps_pipe_directory.empty();
  const bool pointed = has_service && Variable(kPipeVariable) == device.mps_pipe_directory;
  if (under_mps.value_or(has_service && (pointed || !settled)) ||
      (other_loops == 0 && !has_service)) {
    return "";
  }
  if (has_service) {
    return absl::StrFormat(
        "%s has an MPS service that this process is not under, so its resident kernel and the "
        "others there will stall each other for milliseconds at a time; call Session::JoinMps "
        "before the first CUDA call, leave %s unset, and leave %s unset or set it to %s",
        device.name, kPipeVariable, kVisibleVariable, device.uuid);
  }
  return absl::StrFormat(
      "%d other process(es) have a resident loop on %s, and with no MPS the GPU runs them in "
      "turns: each will stall for milliseconds at a time; ask an admin to add the GPU to `mps` in "
      "the broker's config, and to start its service",
      other_loops, device.name);
}

}  // namespace barlease::internal
