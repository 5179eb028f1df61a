#include "daemon/sleep_guard.h"

#include <absl/cleanup/cleanup.h>
#include <absl/time/time.h>
#include <sys/eventfd.h>
#include <systemd/sd-bus.h>

#include "common/posix/unix_socket.h"
#include "daemon/core/calls.h"
#include "daemon/os/log.h"
#include "daemon/state/store_keys.h"

namespace barlease {
namespace {

constexpr uint64_t kLogindPatienceUs = 2'000'000;

// Of these two clocks, only the first runs during a suspend.
uint32_t TenthsSlept() {
  timespec boot{};
  timespec awake{};
  clock_gettime(CLOCK_MONOTONIC, &awake);
  clock_gettime(CLOCK_BOOTTIME, &boot);
  return static_cast<uint32_t>(
      (absl::DurationFromTimespec(boot) - absl::DurationFromTimespec(awake)) /
      absl::Milliseconds(100));
}

// Sleep is blocked for as long as any process has the descriptor.
UniqueFd BlockSleep() {
  sd_bus* bus = nullptr;
  sd_bus_message* reply = nullptr;
  const absl::Cleanup close = [&] {
    sd_bus_message_unref(reply);
    sd_bus_close_unref(bus);
  };
  int fd = -1;
  int result = sd_bus_open_system(&bus);
  if (result >= 0) result = sd_bus_set_method_call_timeout(bus, kLogindPatienceUs);
  if (result >= 0) {
    result =
        sd_bus_call_method(bus, "org.freedesktop.login1", "/org/freedesktop/login1",
                           "org.freedesktop.login1.Manager", "Inhibit", nullptr, &reply, "ssss",
                           "sleep", "barlease", "Devices may write to GPU memory", "block");
  }
  if (result >= 0) result = sd_bus_message_read(reply, "h", &fd);
  if (result >= 0) return UniqueFd::Duplicate(fd);
  log::Info("cannot have logind block sleep (%s); a suspend will end the devices' buffers",
            ErrnoText(-result));
  return UniqueFd(eventfd(0, EFD_CLOEXEC));
}

}  // namespace

SleepGuard::SleepGuard(state::DescriptorStore& store)
    : store_(store),
      lock_(store.Claim(state::SleepKey())),
      slept_(lock_ ? lock_->note() : TenthsSlept()) {}

void SleepGuard::Round(core::Broker& broker) {
  // A thread that is held up between the two readings sees too much, so the least of three counts.
  const uint32_t slept = std::min({TenthsSlept(), TenthsSlept(), TenthsSlept()});
  // One tenth can be rounding.
  if (slept > slept_ + 1) {
    core::FailDevicesWithMemory(
        broker,
        "the host was suspended while it had buffers, so their contents and addresses are lost; "
        "stop their peers, and run `barlease device resume`");
    slept_ = slept;
    lock_.reset();
  }
  if (!core::HasDeviceMemory(broker)) {
    lock_.reset();
  } else if (UniqueFd fd = lock_ ? UniqueFd() : BlockSleep()) {
    if (auto kept = store_.Keep(state::SleepKey(), std::move(fd), slept_); kept.ok())
      lock_.emplace(*std::move(kept));
  }
}

}  // namespace barlease
