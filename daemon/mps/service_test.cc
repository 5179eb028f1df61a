#include "daemon/mps/service.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fcntl.h>

#include <filesystem>
#include <fstream>

#include "common/launch/private_broker.h"
#include "daemon/os/files.h"
#include "tests/support/testing.h"

namespace barlease::mps {
namespace {

using testing::Eventually;
using testing::Says;

const core::DeviceIdentity kGpu{"cuda:0", DeviceKind::kCuda, "", "GPU-1", "0000:17:00.0"};

// Like the real one, it forks a daemon and exits; "quit" ends that.
constexpr const char* kMockControl = R"sh(#!/bin/sh
cd "$CUDA_MPS_PIPE_DIRECTORY"
if [ $# = 0 ]; then read -r word && [ "$word" = quit ] && kill "$(cat pid)" && touch quit; exit; fi
echo "$CUDA_VISIBLE_DEVICES $*" >arguments
sleep 600 &
echo $! >pid
)sh";

struct MockMps {
  MockMps() {
    std::ofstream(folder / "nvidia-cuda-mps-control") << kMockControl;
    chmod((folder / "nvidia-cuda-mps-control").c_str(), 0755);
  }
  // It exits with the Reason of its error.
  pid_t Start(const std::string& path = "") const {
    const pid_t child = fork();
    if (child != 0) return child;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the child has one thread.
    setenv("PATH", (path.empty() ? folder / ":/usr/bin:/bin" : path).c_str(), 1);
    const absl::Status status = RunService(policy, kGpu, socket);
    _exit(status.ok() ? 0 : static_cast<int>(core::ReasonOf(status)));
  }
  static Reason Await(pid_t child) {
    int status = 0;
    waitpid(child, &status, 0);
    return static_cast<Reason>(WEXITSTATUS(status));
  }
  std::string Advertised() const { return PipeDirectoryIfRunning(socket, kGpu.pci_address); }

  TemporaryFolder folder;
  std::string socket = folder / "broker.sock";
  core::Policy policy{.tenants = {{.name = "own", .uids = {geteuid()}}}, .mps = {"17:00.0"}};
};

TEST_CASE_METHOD(MockMps, "the service is advertised while MPS runs, and only then") {
  CHECK(Advertised().empty());
  const pid_t service = Start();
  REQUIRE(Eventually([&] { return !Advertised().empty(); }));
  const std::string pipe = Advertised();
  CHECK(os::ReadFile(pipe + "/arguments").value() == "GPU-1 -d\n");
  CHECK(Await(Start()) == Reason::kWrongState);

  const bool crash = GENERATE(true, false);
  kill(crash ? std::stoi(os::ReadFile(pipe + "/pid").value()) : service, SIGTERM);
  CHECK(Await(service) == (crash ? Reason::kSystemError : Reason{}));
  CHECK(os::ReadFile(pipe + "/quit").ok() == !crash);
  CHECK(Advertised().empty());
}

TEST_CASE_METHOD(MockMps, "a lock on the last service's file does not hold up the next") {
  umask(022);
  std::filesystem::create_directories(socket + ".mps/0000-17-00.0");
  const UniqueFd old(
      open((socket + ".mps/0000-17-00.0/ready").c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0644));
  const struct flock lock = {.l_type = F_RDLCK};
  REQUIRE(fcntl(old.get(), F_OFD_SETLK, &lock) == 0);
  const pid_t service = Start();
  CHECK(Eventually([&] { return !Advertised().empty(); }));
  SECTION("nor is a folder that others can write to advertised") {
    chmod((socket + ".mps").c_str(), 0777);
    CHECK(Advertised().empty());
    CHECK(Await(Start()) == Reason::kRightMissing);
  }
  kill(service, SIGTERM);
  CHECK(Await(service) == Reason{});
}

TEST_CASE_METHOD(MockMps, "the service needs the config's choice, and NVIDIA's program") {
  CHECK(Await(Start("/nowhere")) == Reason::kSystemError);
  policy.mps = {"cuda:1"};
  CHECK_THAT(std::string(RunService(policy, kGpu, socket).message()),
             Says("add `mps = [\"0000:17:00.0\"]`"));
}

TEST_CASE("one server is for all users where another may use the GPU") {
  const auto needs = [](core::Tenant tenant) {
    return NeedsMultiUser({.tenants = {std::move(tenant)}}, kGpu, 1000);
  };
  CHECK(!needs({.uids = {0, 1000}}));
  CHECK(needs({.uids = {1000, 1001}}));
  CHECK(needs({.gids = {1000}}));
  CHECK(!needs({.uids = {1001}, .devices = {{"host"}}}));
}

}  // namespace
}  // namespace barlease::mps
