// The broker's state, and the transactions through which every call reaches it. The calls
// themselves are the functions of calls.h. The core has no gRPC, CUDA, system call or real
// clock.
//
// Each call checks everything before it changes anything. A call marked "slow" waits for a device.
// It reserves what it needs under the lock, asks the device without the lock, and then checks again
// that its buffer, lease or session still stands. Nothing that the device made leaves the broker
// before it is in the journal. broker.proto gives each call's contract.

#pragma once

#include <absl/cleanup/cleanup.h>

#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "daemon/core/admission.h"
#include "daemon/core/lifecycle.h"

namespace barlease::core {

// The world outside the core.
struct Environment {
  Clock& clock;
  Journal& journal;
  Peers& peers;
  // Runs a job that may block for as long as it likes, on a thread of its own. One tenant's
  // jobs must not hold up another's.
  std::function<void(std::function<void()>, const std::string& tenant)> in_background;
  std::vector<std::shared_ptr<Device>> devices;
  uint64_t page_size = 4096;
  // This is above every serial number that an earlier broker on this host gave out.
  uint64_t serial_floor = 0;
  // Hears of every event once it is stored. It runs under the lock, so that no caller gets an
  // answer that is not in the log.
  std::function<void(const Event&)> audit = [](const Event&) {};
  // Hears of trouble that no caller is told of.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
  // Runs under the lock.
  std::function<void(Span, Duration)> observe = [](Span, Duration) {};
  // Wakes all who sleep on a futex. It runs under the lock.
  Wake wake = [](const std::atomic<uint32_t>&) {};
};

// Everything that the broker's lock guards.
struct Parts {
  const Environment world;
  Effects effects;
  Ledger ledger{world.page_size, effects};
  Schedule schedule{ledger, effects};
  Watchers watchers{ledger.policy, effects};
  Lifecycle lifecycle{ledger, schedule, watchers, effects};
  Admission admission{ledger, schedule, lifecycle, effects};
  // The names whose memory is being allocated.
  std::map<BufferName, std::shared_future<void>> creating;

  Time now() const { return schedule.now(); }
  void Warn(const std::string& message) {
    effects.outbox.emplace_back([this, message] { world.warn(message); });
  }
};

// Thread-safe.
class Broker {
 public:
  explicit Broker(Environment environment);

  // The device is opened once a policy wants it.
  void AddDevice(std::shared_ptr<Device> device);
  // Call this when the clock says.
  void Tick();
  Shares& shares() { return parts_.ledger.shares; }

 private:
  friend class Locked;
  friend class Transaction;

  std::mutex mutex_;
  Parts parts_;
  Time wake_at_ = kNever;
  bool running_outbox_ = false;
};

// Holds the lock, for a call that changes no row and needs no time.
class Locked {
 public:
  explicit Locked(Broker& broker) : broker_(broker), lock_(broker.mutex_) {}

  Parts* operator->() const { return &broker_.parts_; }
  Parts& operator*() const { return broker_.parts_; }
  Broker& broker() const { return broker_; }

 protected:
  Broker& broker_;
  std::unique_lock<std::mutex> lock_;
};

// Holds the lock, and as it ends stores the changes and carries out the Effects.
class Transaction : public Locked {
 public:
  explicit Transaction(Broker& broker) : Locked(broker) { Begin(); }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() { End(); }

  // Ends the transaction, runs `slow`, and begins another. Of all references into the ledger, only
  // those to devices survive that.
  template <class Slow>
  auto Unlocked(const Slow& slow) {
    End();
    const absl::Cleanup begin_again = [this] {
      lock_.lock();
      Begin();
    };
    return slow();
  }

 private:
  void Begin();
  void End();
  void StartJobs();
  void UnlockAndRunOutbox();
};

}  // namespace barlease::core
