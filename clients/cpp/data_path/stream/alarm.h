#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "clients/cpp/data_path/stream/pages.h"
#include "common/posix/unique_fd.h"

namespace barlease::internal {

// A descriptor that is readable while a condition holds. epoll cannot wait for a futex, so a thread
// sleeps on the bell for it. The writer could block on a descriptor that it shared with its
// readers.
class Alarm {
 public:
  Alarm(Bell& bell, std::function<bool()> holds);
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm();

  int fd() const { return event_.get(); }
  // Call it whenever the condition may have stopped holding.
  void Settle();

 private:
  void Watch();
  // Makes the descriptor match the condition. It needs `mutex_`.
  void Update();

  Bell& bell_;
  const std::function<bool()> holds_;
  const UniqueFd event_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool raised_ = false;
  std::atomic<bool> stopped_ = false;
  std::thread thread_;
};

}  // namespace barlease::internal
