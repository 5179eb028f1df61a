#include "clients/cpp/control_plane/warnings.h"

#include <absl/strings/str_format.h>

#include "clients/cpp/control_plane/background.h"

namespace barlease::internal {
namespace {

void PrintWarning(const std::string& warning) {
  absl::FPrintF(stderr, "barlease: warning: %s\n", warning);
}

}  // namespace

void Warnings::Give(const std::string& warning) {
  if (!on_warning_) {
    PrintWarning(warning);
    return;
  }
  const std::lock_guard giving(giving_);
  const InCallback in_callback;
  on_warning_(warning);
}

void Warnings::Post(std::string warning) {
  std::unique_lock lock(mutex_);
  const auto start = [&] { thread_ = StartThread([self = shared_from_this()] { self->Loop(); }); };
  if (stopped_ || (!thread_.joinable() && !Survive("starting a thread for warnings", start))) {
    lock.unlock();
    PrintWarning(warning);
    return;
  }
  posted_.push_back(std::move(warning));
  changed_.notify_all();
}

void Warnings::Loop() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return stopped_ || !posted_.empty(); });
    if (posted_.empty()) return;
    const std::string warning = std::move(posted_.front());
    posted_.pop_front();
    lock.unlock();
    Survive("on_warning", [&] { Give(warning); });
    lock.lock();
  }
}

void Warnings::Stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  changed_.notify_all();
  std::thread thread = std::move(thread_);
  lock.unlock();
  FinishThread(thread);
}

}  // namespace barlease::internal
