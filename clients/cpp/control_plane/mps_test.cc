#include "clients/cpp/control_plane/mps.h"

#include <filesystem>
#include <fstream>

#include "common/launch/private_broker.h"
#include "tests/support/testing.h"

namespace barlease::internal {
namespace {

// A host with two GPUs of one model, which are both the tenant's.
struct TwoGpus {
  // The name of the GPU whose service the process would join, or "none".
  std::string Joins(const MpsRequest& request, const GpuChoice& choice = {}) const {
    const DeviceInfo* gpu = ChooseMpsGpu(devices, request, host, choice);
    return gpu != nullptr ? gpu->name : "none";
  }

  std::vector<HostGpu> host = {{"GPU-aa00", "H100"}, {"GPU-ab11", "H100"}};
  std::vector<DeviceInfo> devices = {
      {.name = "cuda:0", .kind = DeviceKind::kCuda, .uuid = "GPU-aa00"},
      {.name = "cuda:1", .kind = DeviceKind::kCuda, .uuid = "GPU-ab11"},
      {.name = "host"}};
};

TEST_CASE_METHOD(TwoGpus, "a process that chose one GPU joins only that GPU's MPS service") {
  for (const char* device : {"cuda:0", "cuda:1", "host"}) {
    CHECK(Joins({.views = {{device}}}, {"1"}) == "cuda:1");
    CHECK(Joins({.views = {{device}}}, {"GPU-ab"}) == "cuda:1");
    for (const char* other : {"", "2", "-1", "GPU-a", "MIG-ab11", "0,1"})
      CHECK(Joins({.views = {{device}}}, {other}) == "none");
  }
  CHECK(Joins({.named = ""}, {"1,0"}) == "cuda:1");
  CHECK(Joins({.named = "cuda:0"}, {"1,0"}) == "cuda:0");
  CHECK(Joins({.named = "cuda:0"}, {"1"}) == "none");
  devices.erase(devices.begin() + 1);
  CHECK(Joins({.views = {{"host"}}}, {"1"}) == "none");
  CHECK(Joins({.named = ""}, {"1"}) == "none");
}

TEST_CASE_METHOD(TwoGpus, "among GPUs of different models a number names one only in PCI order") {
  host[0].model = "T4";
  CHECK(Joins({.views = {{"cuda:1"}}}, {"1"}) == "none");
  CHECK(Joins({.views = {{"cuda:1"}}}, {"1", /*by_pci_address=*/true}) == "cuda:1");
  CHECK(Joins({.views = {{"cuda:1"}}}, {"GPU-ab11"}) == "cuda:1");
}

TEST_CASE_METHOD(TwoGpus, "a process that sees every GPU is narrowed only to that of its views") {
  CHECK(Joins({.views = {{"host"}, {"cuda:1"}}}) == "cuda:1");
  CHECK(Joins({.views = {{"cuda:0", 0}}}) == "cuda:0");
  CHECK(Joins({.views = {{"host"}}}) == "none");
  CHECK(Joins({.views = {{"cuda:0"}, {"cuda:1"}}}) == "none");
  CHECK(Joins({.views = {{"cuda:1", 0}}}) == "none");
  CHECK(Joins({.views = {{"cuda:1", 1}}}) == "none");
  CHECK(Joins({.named = ""}) == "cuda:0");
  CHECK(Joins({.named = "cuda:1"}) == "cuda:1");
  host.pop_back();
  CHECK(Joins({.views = {{"host"}}}) == "cuda:0");
}

TEST_CASE("a container counts only the GPUs that it has nodes for, by PCI address") {
  const TemporaryFolder root;
  std::filesystem::create_directory(root / "dev");
  const auto add = [&](const std::string& address, const std::string& minor, bool has_node) {
    const std::string folder = root / ("proc/driver/nvidia/gpus/" + address);
    std::filesystem::create_directories(folder);
    std::ofstream(folder + "/information")
        << "Model: \t\t NVIDIA H100\nGPU UUID: \t GPU-" << minor << "\nBus Location: \t " << address
        << "\nDevice Minor: \t " << minor << "\n";
    if (has_node) std::ofstream(root / ("dev/nvidia" + minor)).put('\n');
  };
  CHECK(ListHostGpus(root / "").empty());
  add("0000:b1:00.0", "0", true);
  add("0000:17:00.0", "1", false);
  add("0000:65:00.0", "2", true);
  CHECK(VisibleGpus(ListHostGpus(root / ""), {}) == std::vector<std::string>{"GPU-2", "GPU-0"});
}

}  // namespace
}  // namespace barlease::internal
