#include <fstream>
#include <set>

#include "tests/gpu/gpu_lab.h"

namespace barlease::testing {
namespace {

constexpr uint64_t kGiB = 1024 * kMiB;

uint64_t Begin(const Extent& extent) { return static_cast<uint64_t>(extent.address); }

// From the kernel, not from the broker: the second memory resource.
Extent Bar1Of(const DeviceInfo& gpu) {
  std::ifstream resources("/sys/bus/pci/devices/" + gpu.pci_address + "/resource");
  constexpr uint64_t kMemoryResource = 0x200;
  int seen = 0;
  for (uint64_t first = 0, last = 0, flags = 0; resources >> std::hex >> first >> last >> flags;) {
    if ((flags & kMemoryResource) != 0 && ++seen == 2)
      return {PhysicalAddress{first}, last - first + 1};
  }
  throw std::runtime_error("no BAR1 in sysfs");
}

void CheckCover(const std::vector<Extent>& extents, uint64_t length, const Extent& bar) {
  uint64_t total = 0;
  for (const Extent& extent : extents) {
    CHECK(Begin(extent) >= Begin(bar));
    CHECK(Begin(extent) + extent.length <= Begin(bar) + bar.length);
    total += extent.length;
  }
  CHECK(total == length);
}

TEST_CASE("extents lie inside BAR1 and cover just the lease's bytes") {
  const GpuLab lab;
  const Extent bar = Bar1Of(lab.Gpu());
  CHECK(lab.Gpu().aperture.value().physical_address == bar.address);
  std::vector<Lease> leases;
  std::set<uint64_t> first_bytes;
  for (const char* name : {"a", "b", "c"}) {
    lab.session.CreateBuffer(name, 8 * kMiB);
    Lease& lease = leases.emplace_back(lab.session.Acquire(
        {.buffer = name, .offset = kMiB + 123, .length = 5 * kMiB + 1, .access = Access::kWrite}));
    const std::vector<Extent> extents = lease.PhysicalExtents();
    CheckCover(extents, 5 * kMiB + 1, bar);
    CHECK(Begin(extents.front()) % kPage == 123);
    CHECK(lease.PhysicalExtents() == extents);
    CHECK(first_bytes.insert(Begin(extents.front())).second);
  }
  for (Lease& lease : leases) CHECK(lease.Release() == LeaseState::kEnded);
}

TEST_CASE("a 1 GiB lease comes in at most 32 extents of at most 128 MiB") {
  const GpuLab lab;
  if (Bar1Of(lab.Gpu()).length < 4 * kGiB) Skip("it needs a large BAR1");
  lab.session.CreateBuffer("big", kGiB);
  Lease lease = lab.session.Acquire({.buffer = "big", .access = Access::kWrite, .views = {}});
  const std::vector<Extent> extents =
      lease.PhysicalExtents({.max_extents = 32, .max_extent_bytes = 128 * kMiB});
  CHECK(extents.size() >= 8);
  CHECK(extents.size() <= 32);
  for (const Extent& extent : extents) CHECK(extent.length <= 128 * kMiB);
  CheckCover(extents, kGiB, Bar1Of(lab.Gpu()));
  lease.Release();
}

TEST_CASE("a buffer in fragmented GPU memory has one address for each page") {
  const GpuLab lab;
  constexpr uint64_t kGranule = 2 * kMiB;
  for (int i = 0; i < 32; ++i) lab.session.CreateBuffer("hole" + std::to_string(i), kGranule);
  for (int i = 0; i < 32; i += 2) lab.session.DeleteBuffer("hole" + std::to_string(i));
  lab.session.CreateBuffer("scattered", 24 * kGranule);

  std::vector<Lease> leases;
  std::set<uint64_t> pages;
  for (const BufferInfo& buffer : lab.session.Buffers()) {
    Lease& lease = leases.emplace_back(lab.session.Acquire({.buffer = buffer.name, .views = {}}));
    for (const Extent& extent : lease.PhysicalExtents({.max_extent_bytes = 64 << 10})) {
      CHECK(pages.insert(Begin(extent)).second);
    }
  }
  CHECK(pages.size() == (16 + 24) * kGranule / (64 << 10));
  for (Lease& lease : leases) lease.Release();
}

TEST_CASE("DMA limits that cannot be met give out no address") {
  const GpuLab lab;
  lab.session.CreateBuffer("adc", 4 * kMiB);
  {
    Lease lease = lab.session.Acquire({.buffer = "adc", .access = Access::kWrite, .views = {}});
    CHECK_THAT(Outcome([&] { lease.PhysicalExtents({.address_mask = 0xffffff}); }),
               Says("DMA_LIMITS_UNMET"));
    CHECK(lab.Gpu().aperture.value().leased_bytes == 0);
  }
  CHECK(lab.session.Leases().empty());
}

TEST_CASE("a killed driver's BAR1 addresses pass to its successor across a restart") {
  GpuLab lab;
  lab.session.CreateBuffer("adc", 2 * kMiB);
  Puppet first(lab.broker);
  const uint64_t id = first.AskNumber("acquire adc 4096 4096 write");
  const uint64_t address = first.AskNumber("address");
  CHECK(first.Ask("write before") == "ok");
  CHECK(first.Ask("read 6") == "ok before");
  first.Signal(SIGKILL);
  REQUIRE(lab.BecomesQuarantined(id));
  lab.broker.Stop(SIGKILL);
  lab.broker.Start();

  Puppet second(lab.broker);
  CHECK_THAT(second.Ask("acquire adc 4096 4096 write"), Says("RANGE_QUARANTINED"));
  second.AskNumber("acquire adc 4096 4096 write take-over");
  CHECK(second.AskNumber("address") == address);
  CHECK(second.Ask("read 6") == "ok before");
  CHECK(second.Ask("release") == "ok ended");
}

}  // namespace
}  // namespace barlease::testing
