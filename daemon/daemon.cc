#include "daemon/daemon.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <spdlog/spdlog.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "common/posix/unix_socket.h"
#include "daemon/capacity.h"
#include "daemon/config/config.h"
#include "daemon/discard.h"
#include "daemon/memory/absent_device.h"
#include "daemon/memory/host/host_device.h"
#include "daemon/memory/pci/pci_device.h"
#include "daemon/metrics/meters.h"
#include "daemon/mps/service.h"
#include "daemon/os/log.h"
#include "daemon/os/running_clock.h"
#include "daemon/os/system_error.h"
#include "daemon/peer/host_peers.h"
#include "daemon/rpc/audit.h"
#include "daemon/rpc/server.h"
#include "daemon/sleep_guard.h"
#include "daemon/state/descriptor_store.h"
#include "daemon/state/file_journal.h"
#include "daemon/state/store_keys.h"
#include "daemon/watchdog.h"

namespace barlease {
namespace {

void Warn(const absl::Status& status, const char* consequence) {
  if (!status.ok()) spdlog::warn("{}: {}", consequence, std::string(status.message()));
}

// Blocks the signals that we handle, in this thread and so in every later one.
absl::StatusOr<UniqueFd> TakeSignals() {
  // The calls that raise these then fail, and say why.
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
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

state::Supervision FindSupervision() {
  // NOLINTBEGIN(concurrency-mt-unsafe): no thread has started.
  const std::string main_of_unit(absl::NullSafeStringView(std::getenv("SYSTEMD_EXEC_PID")));
  if (std::getenv("BARLEASE_SUPERVISED") != nullptr || main_of_unit == std::to_string(getpid()))
    return state::Supervision::kCertain;
  // NOLINTEND(concurrency-mt-unsafe)
  // A unit's program may also be one that runs a private broker for itself.
  return getpid() == 1 || main_of_unit == std::to_string(getppid()) ? state::Supervision::kLikely
                                                                    : state::Supervision::kNone;
}

// No broker gives out a serial number every microsecond. The clock can be set back, so this only
// serves where no state file says how far the numbers have come.
uint64_t SerialFloor() {
  return static_cast<uint64_t>(std::chrono::system_clock::now().time_since_epoch() /
                               std::chrono::microseconds(1));
}

Devices FindDevices(const DaemonOptions& options, state::DescriptorStore& store, shim::Shim& shim) {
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
Devices AddPciDevices(const std::set<std::string>& names, shim::Shim& shim, Devices& devices) {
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
absl::Status CheckShimIsKept(const core::Changes& stored, shim::Shim& shim) {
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
    if (HasDevice(devices, buffer->device_key) || !store.Has(state::BufferKey(id))) continue;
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

absl::Status Apply(core::Policy policy, shim::Shim& shim, Devices& devices, core::Broker& broker) {
  const std::set<std::string> named = policy.NamedDevices();
  for (const auto& device : AddPciDevices(named, shim, devices)) broker.AddDevice(device);
  for (const std::string& selector : named) {
    if (!HasDevice(devices, selector))
      spdlog::warn("the config names the device {}, which this host lacks", selector);
  }
  return broker.ApplyPolicy(std::move(policy));
}

// Reloads the config, and remembers how that went.
class Reloader {
 public:
  Reloader(const DaemonOptions& options, std::function<absl::Status(core::Policy)> apply)
      : options_(options), apply_(std::move(apply)) {}

  // Slow. One call at a time.
  absl::Status Reload() {
    absl::StatusOr<core::Policy> policy = LoadPolicy(options_);
    const absl::Status status = policy.ok() ? apply_(*std::move(policy)) : policy.status();
    const std::lock_guard lock(mutex_);
    problem_ = std::string(status.message());
    if (status.ok()) {
      spdlog::info("reloaded the config");
      return absl::OkStatus();
    }
    spdlog::error("kept the config as it was: {}", problem_);
    return core::Error(Reason::kBadRequest, "the broker kept the config as it was: %s", problem_);
  }

  std::string problem() {
    const std::lock_guard lock(mutex_);
    return problem_;
  }

 private:
  const DaemonOptions& options_;
  const std::function<absl::Status(core::Policy)> apply_;
  std::mutex mutex_;
  std::string problem_;
};

void ReportRestart(const std::string& socket, const state::FileJournal& journal,
                   const state::DescriptorStore& store, const core::Restored& restored) {
  if (!journal.damage().empty()) spdlog::error("{}. Starting with no state", journal.damage());
  if (store.orphans() != 0) {
    spdlog::warn(
        "{} stored descriptors belong to a state that is lost; to free their memory, stop the "
        "peers that used it and the broker, and run `{}`",
        store.orphans(), DiscardCommand(socket));
  }
  if (restored.lost_buffers != 0) {
    spdlog::error(
        "lost {} buffers and {} leases, as the last broker and its keeper have both ended{}",
        restored.lost_buffers, restored.lost_leases,
        restored.lost_addresses == 0
            ? ""
            : absl::StrCat("; ", restored.lost_addresses,
                           " of those leases had addresses, so stop their peers now"));
  }
}

void ReportStop(const std::string& socket, const core::Census& left) {
  if (left.buffers == 0) return spdlog::info("stopping; there is no buffer to keep");
  if (access(KeeperSocketPath(socket).c_str(), F_OK) != 0) {
    return spdlog::warn(
        "stopping; the socket's folder was deleted, so the keeper frees {} buffers and {} leases, "
        "unless a peer has been given an address",
        left.buffers, left.leases);
  }
  spdlog::info(
      "stopping; {} buffers and {} leases stay with the keeper for the next broker. To free them, "
      "run `{}`",
      left.buffers, left.leases, DiscardCommand(socket));
}

// Puts back what has been deleted of the socket's folder. Fails if another broker has taken it.
absl::Status GuardFolder(rpc::Server& server, state::FileJournal& journal, std::string& reported) {
  absl::Status status = server.PutSocketsBack();
  if (absl::IsUnavailable(status)) {
    return core::Error(Reason::kBrokerUnavailable,
                       "this broker's folder was deleted, so its buffers and leases are lost: %s",
                       status.message());
  }
  if (status.ok()) status = journal.PutBack();
  if (std::exchange(reported, std::string(status.message())) != status.message())
    Warn(status, "the socket's folder was deleted, and only a restart can put it back");
  return absl::OkStatus();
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

absl::Status RunDaemon(const DaemonOptions& options) try {
  state::NamedFds from_systemd = state::TakeFromSystemd();
  const HostCapacity capacity(options.socket);
  RETURN_IF_ERROR(capacity.CheckMinimum());
  Watchdog watchdog;
  ASSIGN_OR_RETURN(const UniqueFd signals, TakeSignals());
  ASSIGN_OR_RETURN(core::Policy policy, LoadPolicy(options));
  // Clients that connect from here on wait in the backlog.
  ASSIGN_OR_RETURN(const auto sockets, rpc::Sockets::Claim(options.socket));
  ASSIGN_OR_RETURN(const auto loop, os::EventLoop::Create());
  state::KeeperLink keeper;
  ASSIGN_OR_RETURN(state::NamedFds inherited, keeper.Attach(options.socket, FindSupervision(),
                                                            [&] { return sockets->Owned(); }));
  RETURN_IF_ERROR(MoveToKeeper(std::move(from_systemd), keeper, inherited));
  ASSIGN_OR_RETURN(const auto journal,
                   state::FileJournal::Open(state::StatePath(options.socket), keeper, inherited));
  core::Changes stored = journal->state();
  if (!journal->damage().empty()) {
    DrainPciDevices(policy, stored);
    journal->Append(stored);
  }
  state::DescriptorStore store(keeper, journal->generation(), std::move(inherited));
  journal->ReportStake(store.orphans() == 0 ? state::Stake::kNothing : keeper.stake());
  keeper.Watch();
  metrics::Metrics metrics;
  // Before the GPUs: each try that opens one stalls its running loops.
  RETURN_IF_ERROR(ListenForScrapes(options, metrics));

  shim::Shim shim(options.socket, journal->generation());
  RETURN_IF_ERROR(CheckShimIsKept(stored, shim));
  peer::HostPeers peers(shim, store);
  // Until the broker's own guard stands, a failure must leave the devices' descriptors alone too.
  Devices devices;
  const absl::Cleanup keep_devices = [&] { keeper.Leave(); };
  devices = FindDevices(options, store, shim);
  const size_t gpus = devices.size() - 1;
  AddPciDevices(PciDevicesOf(stored), shim, devices);
  const bool gpus_absent = AddAbsentDevices(stored, store, devices);
  UniqueFd timer(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
  if (!timer) return os::SystemError("create a timer");
  os::RunningClock clock(std::move(timer), stored.now);
  // Its jobs must end before the broker does, so it is made later.
  os::Workers* background = nullptr;
  core::Broker broker(
      {.clock = clock,
       .journal = *journal,
       .peers = peers,
       .in_background = [&](auto job,
                            const auto& tenant) { background->Post(std::move(job), tenant); },
       .devices = devices,
       .page_size = static_cast<uint64_t>(sysconf(_SC_PAGESIZE)),
       .serial_floor = SerialFloor(),
       .audit = rpc::AuditEvent,
       .warn = [](const std::string& message) { spdlog::warn("{}", message); },
       .observe = [&](core::Span span, core::Duration time) { metrics.Record(span, time); }});
  // A tenant that stalls its VFIO container holds up one of these for each of its leases.
  os::Workers cutters(capacity.WorkerThreads());
  background = &cutters;
  SleepGuard sleep_guard(store);
  const absl::Cleanup stop_devices = [&] {
    // From here on, what the broker lets go of stays with the keeper.
    keeper.Leave();
    StopDevices(devices);
  };
  os::ExitWatch exits(*loop, [&](core::Process process) { broker.ProcessExited(process); });
  const auto measure_host = [&] {
    capacity.Apply(broker.shares(), keeper.capacity(), journal->reserved_bytes(), gpus);
  };

  const core::Restored restored = broker.Restore(stored);
  stored = {};
  // An absent GPU needs its node and the epoll sets again when it is back.
  if (!gpus_absent) store.DropUnclaimed();
  ReportRestart(options.socket, *journal, store, restored);
  peers.AdoptStrays();
  measure_host();
  const auto apply = [&](core::Policy next) {
    return Apply(std::move(next), shim, devices, broker);
  };
  RETURN_IF_ERROR(apply(std::move(policy)));
  sleep_guard.Round(broker);
  for (const auto& [process, tenant] : restored.processes) {
    RETURN_IF_ERROR(exits.Watch(process, [&, &payer = tenant] {
      return broker.shares().Force(core::Pool::kDescriptors, payer);
    }));
  }
  Reloader reloader(options, apply);
  const auto health = [&] {
    return metrics::Health{reloader.problem(), keeper.Problem(), os::DroppedLogLines()};
  };
  metrics.Expose(broker, health);
  const absl::Cleanup withdraw = [&] { metrics.Withdraw(); };
  // One thread, as both of its jobs use `devices`.
  os::Workers housekeeper(1);

  rpc::Backend backend(broker, exits, metrics, capacity.WorkerThreads());
  backend.health = health;
  backend.reload_config = [&] {
    absl::Status verdict;
    housekeeper.Post([&] { verdict = reloader.Reload(); });
    housekeeper.Flush();
    return verdict;
  };
  backend.mps_pipe_directory = [&](const std::string& gpu) {
    return mps::PipeDirectoryIfRunning(options.socket, gpu);
  };
  rpc::Server server(backend, *loop, *sockets);
  ASSIGN_OR_RETURN(const UniqueFd rounds, EverySecond());
  RETURN_IF_ERROR(server.Start());
  RETURN_IF_ERROR(loop->Add(clock.fd(), EPOLLIN, [&] { clock.Serve([&] { broker.Tick(); }); }));
  absl::Status outcome;
  std::string folder_problem;
  RETURN_IF_ERROR(loop->Add(rounds.get(), EPOLLIN, [&] {
    uint64_t expirations = 0;
    if (read(rounds.get(), &expirations, sizeof expirations) < 0) return;
    os::FlushLog();
    outcome = GuardFolder(server, *journal, folder_problem);
    if (!outcome.ok()) return loop->Stop();
    housekeeper.Post([&] {
      sleep_guard.Round(broker);
      peers.EndStrays();
      for (const auto& device : devices) device->Inspect();
      broker.InspectPeerViews();
      metrics.meters().Sweep();
      measure_host();
    });
  }));
  RETURN_IF_ERROR(loop->Add(signals.get(), EPOLLIN, [&] {
    signalfd_siginfo info{};
    if (read(signals.get(), &info, sizeof info) != sizeof info) return;
    if (info.ssi_signo == SIGHUP) {
      housekeeper.Post([&] { reloader.Reload().IgnoreError(); });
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
  if (outcome.ok()) ReportStop(options.socket, broker.TakeCensus());
  return outcome;
} catch (const std::system_error& error) {
  return core::Error(
      Reason::kLimitExceeded,
      "cannot start the broker's threads: %s; see `ulimit -u`, `ulimit -v` and TasksMax",
      error.what());
}

}  // namespace barlease
