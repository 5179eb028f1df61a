#include "barlease/copier.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <future>
#include <span>

#include "tests/gpu/gpu_lab.h"

namespace barlease::testing {
namespace {

constexpr size_t kSize = 3 * kMiB;

struct CopyLab : GpuLab {
  Lease Open() const {
    if (BARLEASE_HAVE_CUDA == 0) Skip("it needs a build with nvcc");
    session.CreateBuffer("adc", kSize + 1);
    return session.Acquire({.buffer = "adc",
                            .offset = 1,
                            .access = Access::kWrite,
                            .views = {View::kCpu, View::kGpu}});
  }

  Lease lease = Open();
};

TEST_CASE_METHOD(CopyLab, "every engine copies just the bytes asked for, at any alignment") {
  Copier copier(session, lease, {.resident_kernel = true, .kernel_life = 1ms});
  const std::shared_ptr<std::byte> pinned = copier.AllocatePinned(kSize);
  std::vector<std::byte> pageable(kSize);
  std::vector<uint8_t> expected(kSize);
  const std::vector<uint8_t> random = RandomBytes(kSize);
  size_t turn = 0;
  for (const Engine engine : {Engine::kAuto, Engine::kBar, Engine::kDma, Engine::kKernel}) {
    for (std::byte* host : {pinned.get(), pageable.data()}) {
      for (const size_t length : {0, 1, 15, 17, 4099, 16384, 16385, 300'001, 2'200'000}) {
        // With a skew of 4, the two sides are aligned alike.
        for (const size_t skew : {4, 9}) {
          INFO("engine " << static_cast<int>(engine)
                         << (host == pinned.get() ? ", pinned, " : ", pageable, ") << length
                         << " at " << skew);
          const uint8_t* bytes = &random[++turn];
          std::memcpy(host + skew, bytes, length);
          copier.Write(3, host + skew, length, engine);
          std::copy_n(bytes, length, expected.begin() + 3);
          REQUIRE((CopyOut(lease.gpu_view()) == expected));

          std::memset(host, 0xee, skew + length + 1);
          copier.Read(3, host + skew, length, engine);
          REQUIRE(std::memcmp(host + skew, bytes, length) == 0);
          REQUIRE((host[skew - 1] == std::byte{0xee} && host[skew + length] == std::byte{0xee}));
        }
      }
    }
  }
}

TEST_CASE_METHOD(CopyLab, "the resident kernel loses no order over many lives and many tags") {
  const Duration life = GENERATE(Duration(20us), Duration(1s));
  Copier copier(session, lease, {.resident_kernel = true, .kernel_life = life});
  const std::shared_ptr<std::byte> pinned = copier.AllocatePinned(kMiB);
  auto* words = reinterpret_cast<uint64_t*>(pinned.get());
  uint64_t wrong = 0;
  for (uint64_t i = 1; i <= (life == 1s ? 70'000 : 5000); ++i) {
    const size_t count = i % 1024 == 0 || (life != 1s && i % 3 == 0) ? 20'000 : 2;
    words[0] = words[count - 1] = i;
    copier.Write(15, words, 8 * count, Engine::kKernel);
    words[0] = words[count - 1] = 0;
    copier.Read(15, words, 8 * count, Engine::kKernel);
    wrong += words[0] == i && words[count - 1] == i ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE_METHOD(CopyLab,
                 "copies overlap, the kernel leaves by itself, and its buffer goes with it") {
  {
    Copier copier(session, lease, {.resident_kernel = true});
    const Crossovers found = copier.Calibrate();
    CHECK((found.write.bar_over_dma >= 64 && found.read.bar_over_dma < kMiB));
    const std::shared_ptr<std::byte> pinned = copier.AllocatePinned(kSize);
    const std::vector<uint8_t> bytes = RandomBytes(kSize - 15);
    std::memcpy(pinned.get(), bytes.data(), bytes.size());
    Copier::Pending first = copier.StartWrite(15, pinned.get(), kMiB, Engine::kDma);
    Copier::Pending second =
        copier.StartWrite(15 + kMiB, pinned.get() + kMiB, kMiB, Engine::kKernel);
    copier.Write(15 + 2 * kMiB, pinned.get() + 2 * kMiB, kMiB - 15, Engine::kBar);
    CHECK(Eventually([&] { return first.Done(); }));
    second.Wait();
    CHECK(
        std::ranges::equal(bytes, std::span(CopyOut(lease.gpu_view()).data() + 15, bytes.size())));
    CHECK(copier.StartRead(15, pinned.get(), 64).engine() == Engine::kBar);
    CHECK(copier.StartRead(15, pinned.get(), 64 << 10).engine() == Engine::kKernel);
    CHECK(RequireGpu().cuCtxSynchronize() == cuda::kSuccess);
    CHECK(std::ranges::count(session.Leases(), true, &LeaseInfo::resident_loop) == 1);
  }
  CHECK(session.Buffers().size() == 1);
}

// Calls a function of CUDA's driver that the library has no use for.
template <class... Arguments>
cuda::Result CallCuda(const char* symbol, Arguments... arguments) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  return reinterpret_cast<cuda::Result (*)(Arguments...)>(dlsym(library, symbol))(arguments...);
}

// Captures a graph in CUDA's default mode, as PyTorch does, and runs `beside` meanwhile. Returns
// "OK" if that succeeds and the graph then works.
std::string CaptureBeside(const GpuView& target, bool on_another_thread,
                          const std::function<void()>& beside) {
  CopyIn(target, {0});
  cuda::Stream stream = nullptr;
  REQUIRE(RequireGpu().cuStreamCreate(&stream, cuda::kStreamNonBlocking) == cuda::kSuccess);
  REQUIRE(CallCuda("cuStreamBeginCapture_v2", stream, /*global*/ 0) == cuda::kSuccess);
  CallCuda("cuMemsetD8Async", target.pointer.value, uint8_t{7}, size_t{1}, stream);
  std::string outcome =
      std::async(on_another_thread ? std::launch::async : std::launch::deferred, [&] {
        return Outcome(beside);
      }).get();
  void* graph = nullptr;
  void* runnable = nullptr;
  if (CallCuda("cuStreamEndCapture", stream, &graph) != cuda::kSuccess)
    return outcome + ", and the graph is spoilt";
  REQUIRE(CallCuda("cuGraphInstantiateWithFlags", &runnable, graph, uint64_t{0}) == cuda::kSuccess);
  REQUIRE(CallCuda("cuGraphLaunch", runnable, stream) == cuda::kSuccess);
  REQUIRE(RequireGpu().cuStreamSynchronize(stream) == cuda::kSuccess);
  CHECK(CopyOut(target).front() == 7);
  return outcome;
}

TEST_CASE_METHOD(CopyLab, "a lease with a GPU view can begin and end during a graph's capture") {
  const bool on_another_thread = GENERATE(false, true);
  const std::string device = GENERATE("", "host");
  CAPTURE(on_another_thread, device);
  const auto beside = [&](const std::function<void()>& step) {
    return CaptureBeside(lease.gpu_view(), on_another_thread, step);
  };
  session.CreateBuffer("other", kMiB, {.device = device});
  const LeaseSpec spec{.buffer = "other", .access = Access::kWrite, .views = {View::kGpu}};
  std::optional<Lease> other = session.Acquire(spec);
  CHECK(beside([&] { other.reset(); }) == "OK");
  CHECK(session.Leases("other").empty());
  CHECK(beside([&] { other = session.Acquire(spec); }) == "OK");
  CHECK(beside([&] { other.value().Unmap(View::kGpu); }) == "OK");
}

TEST_CASE_METHOD(CopyLab, "a copier can be made, used and destroyed during a graph's capture") {
  const bool on_another_thread = GENERATE(false, true);
  CAPTURE(on_another_thread);
  session.CreateBuffer("graph", kPage);
  const Lease target = session.Acquire({.buffer = "graph", .views = {View::kGpu}});
  const auto beside = [&](const std::function<void()>& step) {
    return CaptureBeside(target.gpu_view(), on_another_thread, step);
  };
  std::optional<Copier> copier;
  std::shared_ptr<std::byte> pinned;
  REQUIRE(beside([&] {
            copier.emplace(session, lease, CopyOptions{.resident_kernel = true});
            pinned = copier->AllocatePinned(kMiB);
          }) == "OK");
  for (const Engine engine : {Engine::kDma, Engine::kKernel}) {
    const std::vector<uint8_t> bytes = RandomBytes(kMiB);
    CHECK(beside([&] {
            copier->Write(15, bytes.data(), kMiB, engine);
            Copier::Pending read = copier->StartRead(15, pinned.get(), kMiB, engine);
            read.Done();
            read.Wait();
          }) == "OK");
    CHECK(std::memcmp(pinned.get(), bytes.data(), kMiB) == 0);
  }
  CHECK(beside([&] { pinned.reset(); }) == "OK");
  CHECK(beside([&] { copier.reset(); }) == "OK");
  CHECK(session.Leases().size() == 2);
}

}  // namespace
}  // namespace barlease::testing
