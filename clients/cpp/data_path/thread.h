// Starts the library's own threads, which take none of the program's signals.

#pragma once

#include <csignal>
#include <functional>
#include <system_error>
#include <thread>

#include "clients/cpp/data_path/fail.h"

namespace barlease::internal {

// Blocks all signals while it lives, so that threads started meanwhile take none of them.
class [[nodiscard]] BlockSignals {
 public:
  BlockSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &old_);
  }
  BlockSignals(const BlockSignals&) = delete;
  BlockSignals& operator=(const BlockSignals&) = delete;
  ~BlockSignals() { pthread_sigmask(SIG_SETMASK, &old_, nullptr); }

 private:
  sigset_t old_{};
};

// Throws QuotaError if this process can start no more threads.
inline std::thread StartThread(std::function<void()> body) {
  const BlockSignals blocked;
  try {
    return std::thread(std::move(body));
  } catch (const std::system_error& error) {
    Fail(Reason::kLimitExceeded,
         "this process cannot start a thread: {}; see `ulimit -u`, `ulimit -v` and its cgroup's "
         "pids.max",
         error.what());
  }
}

}  // namespace barlease::internal
