#include "clients/cpp/data_path/stream/alarm.h"

#include <sys/eventfd.h>

#include "clients/cpp/data_path/fail.h"
#include "clients/cpp/data_path/thread.h"
#include "common/posix/unix_socket.h"

namespace barlease::internal {

Alarm::Alarm(Bell& bell, std::function<bool()> holds)
    : bell_(bell), holds_(std::move(holds)), event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!event_) {
    Fail(Reason::kLimitExceeded, "cannot make a reader's descriptor: {}; see `ulimit -n`",
         ErrnoText(errno));
  }
  Update();
  thread_ = StartThread([this] { Watch(); });
}

Alarm::~Alarm() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
  }
  changed_.notify_one();
  Ring(bell_);
  thread_.join();
}

void Alarm::Settle() {
  const std::lock_guard lock(mutex_);
  Update();
}

void Alarm::Update() {
  if (holds_() == raised_) return;
  raised_ = !raised_;
  eventfd_t count = 1;
  raised_ ? eventfd_write(fd(), count) : eventfd_read(fd(), &count);
  if (!raised_) changed_.notify_one();
}

void Alarm::Watch() {
  while (!stopped_) {
    SleepOn(bell_, kLongestSleep, [this] { return stopped_ || holds_(); });
    std::unique_lock lock(mutex_);
    Update();
    changed_.wait(lock, [this] { return stopped_ || !raised_; });
  }
}

}  // namespace barlease::internal
