#include "daemon/memory/pci/pci_drivers.h"

#include <absl/strings/str_split.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "kmod-shim/barlease_shim.h"

namespace barlease::memory {
namespace {

UniqueFd ListenForBindEvents() {
  UniqueFd events(
      socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT));
  // An event begins with its action. The others are dropped, as they could overflow the socket.
  constexpr uint32_t kBind = 'b' << 24 | 'i' << 16 | 'n' << 8 | 'd';
  std::array<sock_filter, 4> code = {
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kBind, 0, 1),
       BPF_STMT(BPF_RET | BPF_K, UINT32_MAX), BPF_STMT(BPF_RET | BPF_K, 0)}};
  const sock_fprog filter{code.size(), code.data()};
  // The first group is the kernel's own, and the second is udev's.
  const sockaddr_nl address{.nl_family = AF_NETLINK, .nl_groups = 1};
  const bool listens =
      setsockopt(events.get(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0 &&
      bind(events.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  return listens ? std::move(events) : UniqueFd();
}

}  // namespace

DriverWatch::DriverWatch(std::string pci_address)
    : pci_address_(std::move(pci_address)), events_(ListenForBindEvents()) {}

std::string DriverWatch::Intruder() {
  const std::lock_guard lock(mutex_);
  // In this order, a driver that has gone before the first read has been announced by the second.
  Note(topology_.ActiveDriver(pci_address_).value_or(""));
  ReadBindEvents();
  return intruder_;
}

void DriverWatch::Note(const std::string& driver) {
  static constexpr std::array kHarmless = {BARLEASE_HARMLESS_DRIVERS};
  if (intruder_.empty() && std::ranges::find(kHarmless, driver) == kHarmless.end()) {
    intruder_ = driver;
  }
}

void DriverWatch::ReadBindEvents() {
  // The kernel's variables take 2 KiB at most, and follow the action and the device's path.
  std::array<char, 8192> event{};
  for (;;) {
    const ssize_t length = recv(events_.get(), event.data(), event.size(), 0);
    // ENOBUFS says once that events were lost; those that were not are still to be read.
    if (length < 0 && errno == ENOBUFS) continue;
    if (length < 0) return;
    const std::vector<std::string> variables =
        absl::StrSplit(std::string(event.data(), length), '\0');
    if (std::ranges::find(variables, "PCI_SLOT_NAME=" + pci_address_) == variables.end()) continue;
    for (const std::string& variable : variables) {
      if (variable.starts_with("DRIVER=")) Note(variable.substr(variable.find('=') + 1));
    }
  }
}

}  // namespace barlease::memory
