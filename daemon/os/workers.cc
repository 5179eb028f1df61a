#include "daemon/os/workers.h"

#include <chrono>
#include <system_error>
#include <thread>

namespace barlease::os {

Workers::Workers(size_t max_threads) : queue_(new Queue{.max_threads = max_threads}) {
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

Workers::Owner* Workers::Queue::Next() {
  Owner* next = nullptr;
  for (auto& [name, owner] : owners) {
    if (!owner.jobs.empty() && (next == nullptr || owner.running < next->running)) next = &owner;
  }
  return next != nullptr && (running < max_threads || next->running == 0) ? next : nullptr;
}

void Workers::Post(std::function<void()> job, const std::string& owner) {
  const std::lock_guard lock(queue_->mutex);
  Owner& own = queue_->owners[owner];
  const bool first = own.jobs.empty() && own.running == 0;
  own.jobs.push_back(std::move(job));
  ++queue_->posted;
  if (++queue_->waiting + queue_->running > queue_->threads &&
      queue_->threads < queue_->max_threads + (first ? queue_->owners.size() - 1 : 0)) {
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
    queue->work.wait_for(lock, kLinger, [&] { return queue->stopping || queue->Next(); });
    Owner* const owner = queue->Next();
    // A job that may not start yet is left to the thread that runs its owner's last one.
    if (owner == nullptr && (queue->stopping || queue->threads > 1)) break;
    if (owner == nullptr) continue;
    std::function<void()> job = std::move(owner->jobs.front());
    owner->jobs.pop_front();
    --queue->waiting;
    ++queue->running;
    ++owner->running;
    lock.unlock();
    job();
    job = nullptr;
    lock.lock();
    --queue->running;
    --owner->running;
    ++queue->finished;
    queue->progress.notify_all();
  }
  --queue->threads;
  queue->progress.notify_all();
}

}  // namespace barlease::os
