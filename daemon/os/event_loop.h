#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "common/posix/unique_fd.h"
#include "daemon/core/errors.h"

namespace barlease::os {

// Calls handlers when descriptors are ready. Handlers run on Run's thread and must not block.
// Add may be called from any thread; Remove only from a handler, or while the loop is not running.
class EventLoop {
 public:
  static absl::StatusOr<std::unique_ptr<EventLoop>> Create();

  // Level-triggered; `events` as for epoll.
  absl::Status Add(int fd, uint32_t events, std::function<void()> handler);
  // Calls `handler` once in each `period`, for as long as the loop lives.
  absl::Status Every(absl::Duration period, std::function<void()> handler);
  // Call this before `fd` is closed.
  void Remove(int fd);

  void Run();
  // Only a handler may call this.
  void Stop() { stopped_ = true; }

 private:
  explicit EventLoop(UniqueFd epoll) : epoll_(std::move(epoll)) {}

  const UniqueFd epoll_;
  bool stopped_ = false;
  std::mutex mutex_;
  std::map<int, std::function<void()>> handlers_;
};

}  // namespace barlease::os
