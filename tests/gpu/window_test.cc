#include <absl/strings/str_cat.h>
#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "common/posix/mapping.h"
#include "tests/gpu/gpu_lab.h"
#include "tests/support/raw_client.h"

namespace barlease::testing {
namespace {

TEST_CASE("a window and CUDA see the same bytes at odd offsets and lengths") {
  const GpuLab lab;
  constexpr uint64_t kSize = 6 * kMiB + 5;
  for (const char* device : {"cuda:0", "host"}) {
    lab.session.CreateBuffer("adc", kSize, {.device = device});
    Lease whole = lab.session.Acquire({.buffer = "adc", .views = {View::kGpu}});
    std::vector<uint8_t> expected(kSize);
    const std::vector<std::pair<uint64_t, uint64_t>> ranges = {{0, 1},
                                                               {1, 63},
                                                               {4095, 2},
                                                               {4097, 12345},
                                                               {2 * kMiB - 3, 7},
                                                               {65537, kMiB},
                                                               {0, kSize},
                                                               {kMiB + 1, 4 * kMiB},
                                                               {kSize - 1, 1}};
    for (const auto& [offset, length] : ranges) {
      INFO(device << " " << offset << "+" << length);
      const Lease lease = lab.session.Acquire({.buffer = "adc",
                                               .offset = offset,
                                               .length = length,
                                               .access = Access::kWrite,
                                               .views = {View::kCpu, View::kGpu}});
      CHECK(lease.window().write_combined() == (lease.info().device != "host"));
      std::vector<uint8_t> bytes = RandomBytes(length);
      lease.window().Write(0, bytes.data(), length);
      lease.window().Flush();
      std::copy(bytes.begin(), bytes.end(), expected.begin() + static_cast<ptrdiff_t>(offset));
      CHECK((CopyOut(whole.gpu_view()) == expected));

      bytes = RandomBytes(length);
      CopyIn(lease.gpu_view(), bytes);
      std::copy(bytes.begin(), bytes.end(), expected.begin() + static_cast<ptrdiff_t>(offset));
      const Lease reader =
          lab.session.Acquire({.buffer = "adc", .offset = offset, .length = length});
      std::vector<uint8_t> seen(length);
      reader.window().Read(0, seen.data(), length);
      CHECK((seen == bytes));
    }
    CHECK(whole.Release() == LeaseState::kEnded);
    lab.session.DeleteBuffer("adc");
    CHECK(lab.session.Buffers().empty());
  }
}

TEST_CASE("a new GPU buffer reads as zeros after a dirty one was deleted") {
  const GpuLab lab;
  constexpr uint64_t kSize = 20 * kMiB;
  for (int round = 0; round < 3; ++round) {
    CHECK(lab.session.CreateBuffer("adc", kSize).device == "cuda:0");
    Lease lease =
        lab.session.Acquire({.buffer = "adc", .access = Access::kWrite, .views = {View::kGpu}});
    CHECK((CopyOut(lease.gpu_view()) == std::vector<uint8_t>(kSize)));
    CopyIn(lease.gpu_view(), std::vector<uint8_t>(kSize, 0xa5));
    lease.Release();
    lab.session.DeleteBuffer("adc");
  }
}

TEST_CASE("a BAR1 window that outlives its release keeps the range quarantined") {
  const GpuLab lab;
  lab.session.CreateBuffer("adc", 2 * kMiB);
  RawClient client(lab.broker.socket());
  const v1::AcquiredLease acquired = client.Acquire("adc", v1::ACCESS_WRITE);
  Redemption window = client.Redeem(acquired.tickets(0));
  Mapping mapping(window.fd.get(), 0, 2 * kMiB, /*writable=*/true);
  REQUIRE(mapping);
  window.fd.Reset();

  CHECK(client.Release(acquired.lease()).state() == v1::LEASE_STATE_QUARANTINED);
  CHECK_THAT(Outcome([&] {
               lab.session.Acquire({.buffer = "adc", .access = Access::kWrite, .take_over = true});
             }),
             Says("RANGE_QUARANTINED"));
  mapping.Reset();
  CHECK(lab.Ends(acquired.lease().id()));
}

TEST_CASE("a read-only window cannot be mapped or made writable") {
  const GpuLab lab;
  lab.session.CreateBuffer("adc", kPage);
  RawClient client(lab.broker.socket());
  const Redemption window = client.Redeem(client.Acquire("adc", v1::ACCESS_READ).tickets(0));
  // Nothing is stored through these, whatever the kernel says.
  CHECK(!Mapping(window.fd.get(), 0, kPage, /*writable=*/true));
  const Mapping mapping(window.fd.get(), 0, kPage, /*writable=*/false);
  REQUIRE(mapping);
  CHECK(mprotect(mapping.data(), kPage, PROT_READ | PROT_WRITE) != 0);
  CHECK(*mapping.data() == std::byte{0});
}

// Whoever has such a descriptor can make it stand for other memory.
TEST_CASE("a GPU view's descriptor is not the one that the broker keeps") {
  const GpuLab lab;
  lab.session.CreateBuffer("adc", kPage);
  RawClient client(lab.broker.socket());
  v1::MapLeaseRequest request;
  request.set_session_id(client.session());
  request.set_lease_id(client.Acquire("adc", v1::ACCESS_WRITE).lease().id());
  request.set_view(v1::VIEW_KIND_GPU);
  const Redemption view = client.Redeem(client.Call(&RawClient::Stub::MapLease, request)->ticket());
  REQUIRE(view.response.has_cuda_allocation());
  // A status flag belongs to the open file, so every copy of the descriptor shows it.
  REQUIRE(fcntl(view.fd.get(), F_SETFL, O_APPEND) == 0);
  const std::string folder = absl::StrCat("/proc/", lab.broker.KeeperPid(), "/fd");
  size_t allocations = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    std::error_code closed;
    if (std::filesystem::read_symlink(entry, closed) != "/dev/nvidiactl") continue;
    ++allocations;
    std::string word;
    int flags = 0;
    std::ifstream(folder + "info/" + entry.path().filename().string()) >> word >> word >> word >>
        std::oct >> flags;
    CHECK((flags & (O_APPEND | O_ACCMODE)) == O_RDWR);
  }
  CHECK(allocations == 1);
}

TEST_CASE("memory that is a buffer already cannot be registered as another") {
  GpuLab lab;
  const cuda::Driver& driver = RequireGpu();
  lab.session.CreateBuffer("other", 2 * kMiB);
  // It gives this thread a context.
  CopyOut(lab.session.Acquire({.buffer = "other", .views = {View::kGpu}}).gpu_view());
  const cuda::AllocationProperties properties;
  cuda::Handle handle = 0;
  REQUIRE(driver.cuMemCreate(&handle, 2 * kMiB, &properties, 0) == cuda::kSuccess);
  const cuda::MappedAllocation own(driver, 0, handle, 2 * kMiB);
  lab.session.RegisterBuffer("first", DevicePointer{own.pointer()});
  lab.broker.Stop(SIGKILL);
  lab.broker.Start();
  const auto again = [&] { lab.session.RegisterBuffer("second", DevicePointer{own.pointer()}); };
  CHECK_THAT(Outcome(again), Says("is a buffer already"));
  lab.session.DeleteBuffer("first");
  CHECK(Outcome(again) == "OK");
}

TEST_CASE("a process with no CUDA gets a window and is told why it gets no GPU view") {
  const GpuLab lab;
  lab.session.CreateBuffer("adc", kPage);
  Puppet driver(lab.broker, "", {}, {.environment = {"CUDA_VISIBLE_DEVICES="}});
  CHECK_THAT(driver.Ask("acquire adc 0 5 write gpu"), Says("VIEW_UNSUPPORTED"));
  CHECK(lab.session.Leases().empty());
  const uint64_t id = driver.AskNumber("acquire adc 0 5 write");
  CHECK(driver.Ask("write hello") == "ok");
  driver.Signal(SIGKILL);
  CHECK(lab.Ends(id));

  const Lease lease = lab.session.Acquire({.buffer = "adc", .length = 5, .views = {View::kGpu}});
  CHECK(CopyOut(lease.gpu_view()) == std::vector<uint8_t>{'h', 'e', 'l', 'l', 'o'});
}

TEST_CASE("a revoked GPU view is quarantined until its process exits") {
  const GpuLab lab;
  lab.session.CreateBuffer("adc", kPage);
  Puppet controller(lab.broker, "", {},
                    {.environment = {"CUDA_VISIBLE_DEVICES=" + lab.Gpu().uuid}});
  const uint64_t id = controller.AskNumber("acquire adc 0 4096 write gpu");
  CHECK(lab.session.Revoke(id, 0s).awaited_proofs == std::vector{Proof::kGpuViewReleased});
  controller.Signal(SIGKILL);
  CHECK(lab.Ends(id));
}

TEST_CASE("another user's driver writes GPU memory through a window") {
  RequireGpu();
  RequireRoot();
  const Lab lab({.config = "[tenants.lab]\nusers = [0, 61001]\n"});
  lab.session.CreateBuffer("adc", kPage);
  Puppet driver(lab.broker, "", 61001);
  driver.AskNumber("acquire adc 0 2 write");
  CHECK(driver.Ask("write hi") == "ok");
  CHECK_THAT(driver.Ask("address"), Says("RIGHT_MISSING"));
  CHECK(driver.Ask("release") == "ok ended");
  const Lease lease = lab.session.Acquire({.buffer = "adc", .length = 2, .views = {View::kGpu}});
  CHECK(CopyOut(lease.gpu_view()) == std::vector<uint8_t>{'h', 'i'});
}

}  // namespace
}  // namespace barlease::testing
