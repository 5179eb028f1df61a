// What all connections share.

#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include "daemon/core/calls.h"
#include "daemon/metrics/metrics.h"
#include "daemon/os/processes.h"
#include "daemon/os/workers.h"

namespace barlease::rpc {

struct UidLoad {
  core::Account connections;
  // Connections that are kept a moment only, to be told why they are refused.
  core::Account refused_connections;
  core::Account calls;
  core::Account slow_calls;
};

class Backend {
 public:
  Backend(core::Broker& broker, os::ExitWatch& exits, metrics::Metrics& metrics,
          size_t worker_threads)
      : broker(broker),
        exits(exits),
        metrics(metrics),
        worker_threads(worker_threads),
        slow_calls(worker_threads) {}

  UidLoad& LoadOf(uint32_t uid) {
    const std::lock_guard lock(mutex_);
    return loads_[uid];
  }

  // Opens a session and watches its process.
  absl::StatusOr<core::SessionRecord> OpenSession(const core::Caller& caller) {
    ASSIGN_OR_RETURN(core::SessionRecord session, core::OpenSession(broker, caller));
    const std::vector<std::string> payers = core::PayersOf(broker, caller.identity);
    // The watch begins only now, so that no exit is reported before the session exists.
    const auto pay = [&] { return broker.shares().Take(core::Pool::kDescriptors, payers); };
    if (absl::Status status = exits.Watch(caller.identity.process, pay); !status.ok()) {
      core::CloseSession(broker, caller, session.id).IgnoreError();
      return status;
    }
    return session;
  }

  // A holder can be done with a window before the thread that sent it has closed the broker's
  // copy, and the window would then seem to be in use. That thread holds this over the send and
  // the close, and a call that looks for proof passes through it first.
  std::mutex& HandoverLock(const core::Identity& identity) {
    return handover_locks_[static_cast<size_t>(identity.process.pid) % handover_locks_.size()];
  }
  void AwaitHandover(const core::Identity& identity) {
    const std::lock_guard lock(HandoverLock(identity));
  }

  core::Broker& broker;
  os::ExitWatch& exits;
  metrics::Metrics& metrics;
  // The most threads that a pool of workers may have.
  const size_t worker_threads;
  std::function<metrics::Health()> health;
  // Slow.
  std::function<absl::Status()> reload_config;
  // Returns the MPS folder of the GPU at a PCI address, or nothing unless its service runs.
  std::function<std::string(const std::string&)> mps_pipe_directory;
  std::atomic<bool> stopping = false;

 private:
  std::mutex mutex_;
  std::map<uint32_t, UidLoad> loads_;
  std::array<std::mutex, 256> handover_locks_;

 public:
  // For calls that wait for a driver, which gRPC's few threads must not. Last, so that its jobs
  // end before what they use.
  os::Workers slow_calls;
};

}  // namespace barlease::rpc
