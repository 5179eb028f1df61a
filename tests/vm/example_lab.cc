#include "tests/vm/example_lab.h"

#include <absl/strings/str_cat.h>
#include <linux/if_packet.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>

namespace barlease::testing {

ExampleLab::ExampleLab(std::vector<std::string> brokers_environment)
    : Lab({.config = ReadFile("examples/devices/vm.toml"),
           .environment = std::move(brokers_environment)}) {
  REQUIRE(session.Buffer("samples").device == kBar);
  REQUIRE(session.Buffer("currents").device == kBar);
}

std::unique_ptr<ChildProcess> ExampleLab::Start(std::vector<std::string> argv, uid_t user) const {
  const std::string id = std::to_string(user);
  argv.insert(argv.begin(), {"/usr/bin/setpriv", "--reuid", id, "--regid", id, "--clear-groups"});
  return std::make_unique<ChildProcess>(
      argv, ChildOptions{.environment = {"BARLEASE_SOCKET=" + broker.socket()},
                         .error_fd = STDOUT_FILENO});
}

std::string ExampleLab::Run(int status, const std::vector<std::string>& argv, uid_t user) const {
  const std::unique_ptr<ChildProcess> program = Start(argv, user);
  const std::string text = program->ReadToEnd();
  INFO(text);
  CHECK(program->Wait() == status);
  return text;
}

std::string ExampleLab::Finish(int status, const std::vector<std::string>& argv, uid_t user) const {
  const std::string text = Run(status, argv, user);
  INFO(text);
  CHECK(session.Leases().empty());
  return text;
}

std::string ExampleLab::Samples(uint64_t offset, uint64_t length) const {
  return ReadText(
      session.Acquire({.buffer = "samples", .offset = offset, .length = length}).window(), length);
}

void ExampleLab::Put(const std::string& buffer, const std::string& bytes) const {
  session.Acquire({.buffer = buffer, .access = Access::kWrite})
      .window()
      .Write(0, bytes.data(), bytes.size());
}

void GiveToUser(const std::string& address) {
  REQUIRE(chown(VfioNodeOf(address).c_str(), kUser, kUser) == 0);
}

Cable::Cable() : socket_(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0)) {
  const std::filesystem::directory_iterator names(SysfsOf(kOtherNic) + "/net");
  const std::string name = names->path().filename();
  // Or the kernel would send packets of its own.
  WriteFile("/proc/sys/net/ipv6/conf/" + name + "/disable_ipv6", "1");
  name.copy(request_.ifr_name, IFNAMSIZ - 1);
  request_.ifr_flags = IFF_UP;
  REQUIRE(ioctl(socket_.get(), SIOCSIFFLAGS, &request_) == 0);
}

void Cable::Send(const std::string& frame) {
  if ((request_.ifr_flags & IFF_RUNNING) == 0) {
    REQUIRE(Eventually([&] {
      return ioctl(socket_.get(), SIOCGIFFLAGS, &request_) == 0 &&
             (request_.ifr_flags & IFF_RUNNING) != 0;
    }));
    index_ = static_cast<int>(if_nametoindex(request_.ifr_name));
  }
  const sockaddr_ll to{.sll_family = AF_PACKET, .sll_ifindex = index_};
  if (sendto(socket_.get(), frame.data(), frame.size(), 0, reinterpret_cast<const sockaddr*>(&to),
             sizeof to) != std::ssize(frame)) {
    FAIL("cannot send a frame: errno " << errno);
  }
}

std::string Broadcast(uint64_t number, size_t length) {
  // Its type is set aside for experiments.
  std::string frame = absl::StrCat(std::string(6, '\xff'), "sender\x88\xb5");
  const std::string words = absl::StrCat("frame ", number, ".");
  while (frame.size() < length) frame += words;
  frame.resize(length);
  return frame;
}

}  // namespace barlease::testing
