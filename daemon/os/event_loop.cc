#include "daemon/os/event_loop.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "daemon/os/system_error.h"

namespace barlease::os {

absl::StatusOr<std::unique_ptr<EventLoop>> EventLoop::Create() {
  UniqueFd epoll(epoll_create1(EPOLL_CLOEXEC));
  if (!epoll) return SystemError("create an epoll set");
  return std::unique_ptr<EventLoop>(new EventLoop(std::move(epoll)));
}

absl::Status EventLoop::Add(int fd, uint32_t events, std::function<void()> handler) {
  const std::lock_guard lock(mutex_);
  epoll_event event{.events = events, .data = {.fd = fd}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) != 0) {
    return SystemError("watch a descriptor");
  }
  handlers_[fd] = std::move(handler);
  return absl::OkStatus();
}

absl::Status EventLoop::Every(absl::Duration period, std::function<void()> handler) {
  const auto timer =
      std::make_shared<UniqueFd>(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
  const itimerspec beat{absl::ToTimespec(period), absl::ToTimespec(period)};
  if (!*timer || timerfd_settime(timer->get(), 0, &beat, nullptr) != 0)
    return SystemError("create a timer");
  return Add(timer->get(), EPOLLIN, [timer, handler = std::move(handler)] {
    uint64_t expirations = 0;
    if (read(timer->get(), &expirations, sizeof expirations) > 0) handler();
  });
}

void EventLoop::Remove(int fd) {
  const std::lock_guard lock(mutex_);
  epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
  handlers_.erase(fd);
}

void EventLoop::Run() {
  while (!stopped_) {
    // One event at a time: a handler may close a descriptor that a later event of a batch names.
    epoll_event event{};
    if (epoll_wait(epoll_.get(), &event, 1, -1) != 1) continue;
    std::function<void()> handler;
    {
      const std::lock_guard lock(mutex_);
      const auto found = handlers_.find(event.data.fd);
      if (found == handlers_.end()) continue;
      handler = found->second;
    }
    handler();
  }
}

}  // namespace barlease::os
