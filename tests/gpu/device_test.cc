#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iostream>

#include "tests/gpu/gpu_lab.h"

namespace barlease::testing {
namespace {

struct Footprint {
  uint64_t memory = 0;
  uint64_t bar1 = 0;
  size_t descriptors = 0;
  size_t stored = 0;
  bool operator==(const Footprint&) const = default;
};

std::ostream& operator<<(std::ostream& out, const Footprint& footprint) {
  return out << footprint.memory << " bytes of GPU memory, " << footprint.bar1 << " of BAR1, "
             << footprint.descriptors << " open and " << footprint.stored << " stored descriptors";
}

Footprint FootprintOf(GpuLab& lab) {
  const DeviceInfo gpu = lab.Gpu();
  const pid_t broker = lab.broker.process().pid();
  size_t descriptors = OpenFiles(broker).size() + OpenFiles(getpid()).size();
  for (const pid_t agent : ChildrenOf(broker)) descriptors += OpenFiles(agent).size();
  return {gpu.memory_used_bytes, gpu.aperture.value().used_bytes, descriptors,
          lab.StoredDescriptors()};
}

// The broker frees, and refills its driver clients, in the background.
Footprint SettledFootprintOf(GpuLab& lab) {
  // The lock against sleep comes and goes up to a second after the buffers do. The rest of what is
  // stored is the epoll sets, the GPU's node and one for each buffer.
  const size_t buffers = lab.session.Buffers().size();
  REQUIRE(
      Eventually([&] { return lab.StoredDescriptors() == (buffers == 0 ? 65 : 66 + buffers); }));
  Footprint last;
  int unchanged = 0;
  REQUIRE(Eventually([&] {
    const Footprint now = FootprintOf(lab);
    unchanged = now == std::exchange(last, now) ? unchanged + 1 : 0;
    return unchanged == 20;
  }));
  return last;
}

size_t NvidiaFilesOf(pid_t pid) {
  const std::vector<std::string> files = OpenFiles(pid);
  return std::count_if(files.begin(), files.end(),
                       [](auto& f) { return f.starts_with("/dev/nvidia"); });
}

TEST_CASE("10000 cycles leave GPU memory and BAR1 and descriptors where they began") {
  GpuLab lab;
  const auto cycle = [&](uint64_t i) {
    lab.session.CreateBuffer("adc", 2 * kMiB);
    Lease lease = lab.session.Acquire(
        {.buffer = "adc", .access = i % 2 == 0 ? Access::kWrite : Access::kRead});
    lease.PhysicalExtents();
    if (lease.Release() != LeaseState::kEnded) FAIL("cycle " << i << " left a quarantine");
    lab.session.DeleteBuffer("adc");
  };
  cycle(0);
  const Footprint before = SettledFootprintOf(lab);
  for (uint64_t i = 0; i < Setting("BARLEASE_CYCLES", 10'000); ++i) cycle(i);
  const Footprint after = SettledFootprintOf(lab);
  std::cout << "before: " << before << "\nafter:  " << after << "\n";
  CHECK(after == before);
  CHECK(before.bar1 != 0);
}

TEST_CASE("the broker counts BAR1 in the pages that the driver uses up") {
  GpuLab lab;
  constexpr uint64_t kWindows = 8;
  lab.session.CreateBuffer("adc", kWindows * 2 * kMiB);
  const uint64_t before = SettledFootprintOf(lab).bar1;
  // Read-only windows, as a large BAR1 has writable ones mapped all the time.
  std::vector<Lease> leases;
  leases.reserve(kWindows);
  for (uint64_t i = 0; i < kWindows; ++i) {
    leases.push_back(
        lab.session.Acquire({.buffer = "adc", .offset = (i * 256 + 3) * kPage, .length = 100}));
  }
  const Aperture aperture = lab.Gpu().aperture.value();
  CHECK(aperture.leased_bytes == kWindows * aperture.page_bytes);
  CHECK(aperture.used_bytes - before == aperture.leased_bytes);
  leases.clear();
  CHECK(lab.Gpu().aperture.value().leased_bytes == 0);
  CHECK(SettledFootprintOf(lab).bar1 == before);
}

TEST_CASE("a full GPU refuses a buffer and says what is free") {
  const GpuLab lab;
  const std::string before = lab.Snapshot();
  // All of its memory: the broker's own count allows that, and CUDA must refuse.
  const uint64_t size = lab.Gpu().memory_bytes / (2 * kMiB) * (2 * kMiB);
  CHECK_THAT(Outcome([&] { lab.session.CreateBuffer("all", size); }),
             Says("DEVICE_FULL") && Says(" free of "));
  CHECK(lab.Snapshot() == before);
  CHECK(lab.session.CreateBuffer("some", kMiB).footprint_bytes == lab.Gpu().granule_bytes);
}

TEST_CASE("a GPU that fails at start-up is listed with the reason and not replaced by host") {
  RequireGpu();
  const TemporaryFolder libraries;
  std::ofstream(libraries / "libcuda.so.1") << "no library";
  const Lab lab({.environment = {"LD_LIBRARY_PATH=" + libraries / ""}});
  const DeviceInfo gpu = lab.session.Devices().front();
  CHECK(gpu.state == DeviceState::kFailed);
  CHECK_THAT(gpu.problem, Says("libcuda.so.1"));
  for (const char* device : {"", "cuda:0"}) {
    CHECK_THAT(Outcome([&] { lab.session.CreateBuffer("adc", kPage, {.device = device}); }),
               Says("DEVICE_UNAVAILABLE") && Says("libcuda.so.1"));
  }
  CHECK(lab.session.CreateBuffer("adc", kPage, {.device = "host"}).device == "host");
}

TEST_CASE("a GPU that the config leaves out is never opened") {
  RequireGpu();
  Lab lab(HostOnly());
  CHECK(lab.session.Devices().size() == 1);
  CHECK(NvidiaFilesOf(lab.broker.process().pid()) == 0);
  CHECK(ChildrenOf(lab.broker.process().pid()).empty());
}

TEST_CASE("buffers and leases outlast a killed agent") {
  GpuLab lab;
  lab.session.CreateBuffer("adc", kPage);
  const Lease lease = lab.session.Acquire({.buffer = "adc", .access = Access::kWrite});
  lease.window().Write(0, "kept", 4);
  for (const pid_t agent : ChildrenOf(lab.broker.process().pid())) kill(agent, SIGKILL);
  CHECK(
      Eventually([&] { return Outcome([&] { lab.session.CreateBuffer("new", kPage); }) == "OK"; }));
  CHECK(lease.state() == LeaseState::kActive);
  CHECK(ReadText(lab.session.Acquire({.buffer = "adc"}).window(), 4) == "kept");
}

TEST_CASE("a drained broker holds nothing of the driver and can resume") {
  GpuLab lab;
  const pid_t broker = lab.broker.process().pid();
  lab.session.CreateBuffer("adc", kPage);
  Lease lease = lab.session.Acquire({.buffer = "adc", .access = Access::kWrite});
  lease.PhysicalExtents();
  for (const DeviceInfo& device : lab.session.Devices()) {
    if (device.kind == DeviceKind::kCuda) lab.session.DrainDevice(device.name, 0s);
  }
  CHECK(lab.Gpu().state == DeviceState::kDraining);
  lease.Release();
  CHECK(Eventually([&] { return lab.Gpu().state == DeviceState::kDrained; }));
  CHECK(Eventually([&] { return NvidiaFilesOf(broker) == 0 && ChildrenOf(broker).empty(); }));
  // The epoll sets, which hold nothing.
  CHECK(Eventually([&] { return lab.StoredDescriptors() == 64; }));

  CHECK(lab.session.ResumeDevice("cuda:0").state == DeviceState::kReady);
  CHECK(lab.session.CreateBuffer("adc", kPage).device == "cuda:0");
}

}  // namespace
}  // namespace barlease::testing
