#include "daemon/daemon.h"

#include <absl/cleanup/cleanup.h>
#include <spdlog/spdlog.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "common/unix_socket.h"
#include "daemon/config/config.h"
#include "daemon/memory/absent_device.h"
#include "daemon/memory/host_device.h"
#include "daemon/memory/pci_device.h"
#include "daemon/metrics/meters.h"
#include "daemon/mps/service.h"
#include "daemon/os/running_clock.h"
#include "daemon/os/system_error.h"
#include "daemon/peer/host_peers.h"
#include "daemon/rpc/audit.h"
#include "daemon/rpc/server.h"
#include "daemon/state/descriptor_store.h"
#include "daemon/state/file_journal.h"
#include "daemon/watchdog.h"

namespace barlease {
namespace {

// A tenant that stalls its VFIO container holds up one thread for each of its leases.
constexpr size_t kCutThreads = 4096;

void Warn(const absl::Status& status, const char* consequence) {
  if (!status.ok()) spdlog::warn("{}: {}", consequence, std::string(status.message()));
}

// Blocks the signals that we handle, in this thread and so in every later one.
absl::StatusOr<UniqueFd> TakeSignals() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t handled;
  sigemptyset(&handled);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&handled, number);
  pthread_sigmask(SIG_BLOCK, &handled, nullptr);
  UniqueFd fd(signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!fd) return os::SystemError("create a signalfd");
  return fd;
}

absl::StatusOr<UniqueFd> EverySecond() {
  UniqueFd timer(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
  const itimerspec second{.it_interval = {.tv_sec = 1}, .it_value = {.tv_sec = 1}};
  if (!timer || timerfd_settime(timer.get(), 0, &second, nullptr) != 0)
    return os::SystemError("create a timer");
  return timer;
}

void RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

Devices FindDevices(const DaemonOptions& options, state::DescriptorStore& store, peer::Shim& shim) {
  const absl::StatusOr<Devices> found = options.find_gpus(store, shim);
  Warn(found.status(), "serving no GPU");
  Devices devices = found.value_or(Devices());
  devices.push_back(std::make_shared<memory::HostDevice>(store));
  return devices;
}

bool HasDevice(const Devices& devices, const std::string& selector) {
  return std::any_of(devices.begin(), devices.end(),
                     [&](const auto& device) { return device->Identify().Matches(selector); });
}

// Makes those `pci` devices among `names` that are not there yet, and returns them.
Devices AddPciDevices(const std::set<std::string>& names, peer::Shim& shim, Devices& devices) {
  Devices added;
  for (const std::string& name : names) {
    const std::optional<core::BarName> bar = core::BarName::Parse(name);
    if (!bar || HasDevice(devices, name)) continue;
    added.push_back(devices.emplace_back(std::make_shared<memory::PciDevice>(*bar, shim)));
  }
  return added;
}

// Those that have buffers, or are drained. Only the state file says which ranges are safe to use.
std::set<std::string> PciDevicesOf(const core::Changes& stored) {
  std::set<std::string> names = stored.drained;
  for (const auto& [id, buffer] : stored.buffers) names.insert(buffer->device_key);
  std::erase_if(names, [](const std::string& name) { return !core::BarName::Parse(name); });
  return names;
}

// With the state lost, a peer may be writing anywhere in them.
void DrainPciDevices(const core::Policy& policy, core::Changes& stored) {
  for (const std::string& name : policy.NamedDevices()) {
    if (!core::BarName::Parse(name)) continue;
    stored.drained.insert(name);
    spdlog::error(
        "{0} stays drained, as its ranges in use are unknown; stop its peers, then run `barlease "
        "device resume {0}`",
        name);
  }
}

// Windows that we cannot see would seem to have closed.
absl::Status CheckShimIsKept(const core::Changes& stored, peer::Shim& shim) {
  for (const auto& [id, lease] : stored.leases) {
    if ((lease->peer_view && lease->peer_view->route != core::PeerRoute::kVfio &&
         (lease->peer_view->route == core::PeerRoute::kShim || !lease->peer_view->anchored)) ||
        std::any_of(lease->windows.begin(), lease->windows.end(),
                    [](const core::WindowRecord& window) { return window.revocable; })) {
      return shim.CheckNotHidden();
    }
  }
  return absl::OkStatus();
}

// Returns whether there were any.
bool AddAbsentDevices(const core::Changes& stored, state::DescriptorStore& store,
                      Devices& devices) {
  const size_t found = devices.size();
  for (const auto& [id, buffer] : stored.buffers) {
    if (!store.present() || HasDevice(devices, buffer->device_key)) continue;
    devices.push_back(std::make_shared<memory::AbsentDevice>(buffer->device_key, store));
  }
  return devices.size() != found;
}

void StopDevices(const Devices& devices) {
  std::vector<std::future<void>> stopped;
  for (const auto& device : devices) {
    const auto promise = std::make_shared<std::promise<void>>();
    stopped.push_back(promise->get_future());
    device->Stop([promise] { promise->set_value(); });
  }
  for (const std::future<void>& future : stopped) future.wait();
}

absl::Status Apply(core::Policy policy, peer::Shim& shim, Devices& devices, core::Broker& broker) {
  const std::set<std::string> named = policy.NamedDevices();
  for (const auto& device : AddPciDevices(named, shim, devices)) broker.AddDevice(device);
  for (const std::string& selector : named) {
    if (!HasDevice(devices, selector))
      spdlog::warn("the config names the device {}, which this host lacks", selector);
  }
  return broker.ApplyPolicy(std::move(policy));
}

void Reload(const DaemonOptions& options, peer::Shim& shim, Devices& devices,
            core::Broker& broker) {
  const absl::StatusOr<core::Policy> policy = LoadPolicy(options);
  const absl::Status status = policy.ok() ? Apply(*policy, shim, devices, broker) : policy.status();
  if (status.ok()) {
    spdlog::info("reloaded the config");
  } else {
    spdlog::error("kept the config as it was: {}", std::string(status.message()));
  }
}

void ReportRestart(const state::FileJournal& journal, const state::DescriptorStore& store,
                   const core::Restored& restored) {
  if (!journal.damage().empty()) spdlog::error("{}. Starting with no state", journal.damage());
  if (store.orphans() != 0) {
    spdlog::warn(
        "{} stored descriptors belong to a state that is lost; their memory stays allocated until "
        "the service is stopped, so stop the devices that used it first",
        store.orphans());
  }
  if (restored.lost_buffers != 0) {
    spdlog::warn("lost {} buffers and {} leases, as nothing kept their descriptors; {}",
                 restored.lost_buffers, restored.lost_leases,
                 store.present()
                     ? "`systemctl restart` keeps them, and `systemctl stop` does not"
                     : "run the broker under systemd with FileDescriptorStoreMax to keep them");
  }
}

absl::Status ListenForScrapes(const DaemonOptions& options, metrics::Metrics& metrics) {
  if (options.metrics == "off") return absl::OkStatus();
  absl::Status status = metrics.Listen(options.metrics.value_or(metrics::kDefaultAddress));
  if (options.metrics || options.socket == kDefaultSocket) return status;
  // A private broker often finds the host's own there.
  Warn(status, "serving no metrics");
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<core::Policy> LoadPolicy(const DaemonOptions& options) {
  if (options.config.empty()) return config::DefaultPolicy(geteuid());
  return config::LoadPolicy(options.config, geteuid());
}

absl::Status RunDaemon(const DaemonOptions& options) {
  RaiseDescriptorLimit();
  Watchdog watchdog;
  ASSIGN_OR_RETURN(const UniqueFd signals, TakeSignals());
  ASSIGN_OR_RETURN(core::Policy policy, LoadPolicy(options));
  // Clients that connect from here on wait in the backlog.
  ASSIGN_OR_RETURN(const auto sockets, rpc::Sockets::Claim(options.socket));
  ASSIGN_OR_RETURN(const auto loop, os::EventLoop::Create());

  const std::string state_path = options.socket + ".state";
  ASSIGN_OR_RETURN(const auto journal, state::FileJournal::Open(state_path));
  core::Changes stored = journal->state();
  if (!journal->damage().empty()) DrainPciDevices(policy, stored);
  state::DescriptorStore store(journal->generation());
  // Until we serve, a failure must leave everything for the next try.
  store.HandOver(true);
  metrics::Metrics metrics;
  // Before the GPUs: each try that opens one stalls its running loops.
  RETURN_IF_ERROR(ListenForScrapes(options, metrics));
  peer::Shim shim(options.socket, journal->generation());
  RETURN_IF_ERROR(CheckShimIsKept(stored, shim));
  peer::HostPeers peers(shim, store);
  Devices devices = FindDevices(options, store, shim);
  AddPciDevices(PciDevicesOf(stored), shim, devices);
  const bool gpus_absent = AddAbsentDevices(stored, store, devices);

  UniqueFd timer(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
  if (!timer) return os::SystemError("create a timer");
  os::RunningClock clock(std::move(timer), stored.now);
  const auto wall_time = std::chrono::system_clock::now().time_since_epoch();
  // Its jobs must end before the broker does, so it is made later.
  os::Workers* background = nullptr;
  core::Broker broker(
      {.clock = clock,
       .journal = *journal,
       .peers = peers,
       .in_background = [&](std::function<void()> job) { background->Post(std::move(job)); },
       .devices = devices,
       .page_size = static_cast<uint64_t>(sysconf(_SC_PAGESIZE)),
       // No broker gives out a serial number every microsecond.
       .serial_floor = static_cast<uint64_t>(wall_time / std::chrono::microseconds(1)),
       .audit = rpc::AuditEvent,
       .warn = [](const std::string& message) { spdlog::warn("{}", message); },
       .observe = [&](core::Span span, core::Duration time) { metrics.Record(span, time); }});
  const absl::Cleanup forget = [&] {
    if (!store.present() && PciDevicesOf(journal->state()).empty()) unlink(state_path.c_str());
  };
  os::Workers cutters(kCutThreads);
  background = &cutters;
  const absl::Cleanup stop_devices = [&] {
    store.HandOver(true);
    StopDevices(devices);
  };
  const absl::Cleanup withdraw = [&] { metrics.Withdraw(); };
  os::ExitWatch exits(*loop, [&](core::Process process) { broker.ProcessExited(process); });

  const core::Restored restored = broker.Restore(stored);
  store.HandOver(false);
  // An absent GPU needs its node and the epoll sets again when it is back.
  if (!gpus_absent) store.DropUnclaimed();
  ReportRestart(*journal, store, restored);
  peers.AdoptStrays();
  RETURN_IF_ERROR(Apply(std::move(policy), shim, devices, broker));
  for (const core::Process process : restored.processes) RETURN_IF_ERROR(exits.Watch(process));
  metrics.Expose(broker);

  rpc::Backend backend(broker, exits, metrics);
  backend.mps_pipe_directory = [&](const std::string& gpu) {
    return mps::PipeDirectoryIfRunning(options.socket, gpu);
  };
  rpc::Server server(backend, *loop, *sockets);
  // One thread, as both of its jobs use `devices`.
  os::Workers housekeeper(1);
  ASSIGN_OR_RETURN(const UniqueFd rounds, EverySecond());
  RETURN_IF_ERROR(server.Start());
  RETURN_IF_ERROR(loop->Add(clock.fd(), EPOLLIN, [&] { clock.Serve([&] { broker.Tick(); }); }));
  RETURN_IF_ERROR(loop->Add(rounds.get(), EPOLLIN, [&] {
    uint64_t expirations = 0;
    if (read(rounds.get(), &expirations, sizeof expirations) < 0) return;
    housekeeper.Post([&] {
      peers.EndStrays();
      for (const auto& device : devices) device->Inspect();
      broker.InspectPeerViews();
      metrics.meters().Sweep();
    });
  }));
  RETURN_IF_ERROR(loop->Add(signals.get(), EPOLLIN, [&] {
    signalfd_siginfo info{};
    if (read(signals.get(), &info, sizeof info) != sizeof info) return;
    if (info.ssi_signo == SIGHUP) {
      housekeeper.Post([&] { Reload(options, shim, devices, broker); });
    } else {
      loop->Stop();
    }
  }));
  // A tick takes the broker's lock, and an early one does no harm.
  RETURN_IF_ERROR(watchdog.Feed(*loop, [&] { broker.Tick(); }));

  spdlog::info("listening on {}", options.socket);
  sd_notify(0, "READY=1");
  loop->Run();
  sd_notify(0, "STOPPING=1");
  const core::Census left = broker.TakeCensus();
  spdlog::info("stopping; {} buffers and {} leases {}", left.buffers, left.leases,
               store.present() ? "stay for the next broker" : "end here");
  return absl::OkStatus();
}

}  // namespace barlease
