#include "daemon/os/workers.h"

#include <chrono>
#include <system_error>
#include <thread>

namespace barlease::os {

Workers::Workers(size_t max_threads) : max_threads_(max_threads) {
  const std::lock_guard lock(queue_->mutex);
  std::thread(Run, queue_).detach();
  ++queue_->threads;
}

Workers::~Workers() {
  std::unique_lock lock(queue_->mutex);
  queue_->stopping = true;
  queue_->work.notify_all();
  queue_->progress.wait(lock, [&] { return queue_->threads == 0; });
}

void Workers::Post(std::function<void()> job) {
  const std::lock_guard lock(queue_->mutex);
  queue_->jobs.push_back(std::move(job));
  ++queue_->posted;
  if (queue_->jobs.size() > queue_->idle && queue_->threads < max_threads_) {
    try {
      std::thread(Run, queue_).detach();
      ++queue_->threads;
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
      // Out of threads. The job waits for one that exists.
    }
  }
  queue_->work.notify_one();
}

void Workers::Flush() {
  std::unique_lock lock(queue_->mutex);
  queue_->progress.wait(lock, [&, posted = queue_->posted] { return queue_->finished >= posted; });
}

void Workers::Run(const std::shared_ptr<Queue>& queue) {
  constexpr std::chrono::seconds kLinger(10);
  std::unique_lock lock(queue->mutex);
  for (;;) {
    ++queue->idle;
    queue->work.wait_for(lock, kLinger, [&] { return queue->stopping || !queue->jobs.empty(); });
    --queue->idle;
    if (queue->jobs.empty() && (queue->stopping || queue->threads > 1)) break;
    if (queue->jobs.empty()) continue;
    std::function<void()> job = std::move(queue->jobs.front());
    queue->jobs.pop_front();
    lock.unlock();
    job();
    job = nullptr;
    lock.lock();
    ++queue->finished;
    queue->progress.notify_all();
  }
  --queue->threads;
  queue->progress.notify_all();
}

}  // namespace barlease::os
