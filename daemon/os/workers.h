#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

namespace barlease::os {

// Runs jobs in the background, starting them in order. Threads come as they are needed, up to
// `max_threads`, and go when idle. One stays, so that a job runs even when no thread can be
// started; the constructor throws std::system_error if it cannot start that one. The destructor
// waits for every job.
class Workers {
 public:
  explicit Workers(size_t max_threads);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  void Post(std::function<void()> job);

  // Destroys `object` in the background.
  template <class Object>
  void Dispose(Object object) {
    Post([held = std::make_shared<Object>(std::move(object))]() mutable { held.reset(); });
  }

  // With one thread: waits for the jobs that were posted before.
  void Flush();

 private:
  struct Queue {
    std::mutex mutex;
    std::condition_variable work;
    std::condition_variable progress;
    std::deque<std::function<void()>> jobs;
    size_t threads = 0;
    size_t idle = 0;
    size_t posted = 0;
    size_t finished = 0;
    bool stopping = false;
  };
  static void Run(const std::shared_ptr<Queue>& queue);

  const size_t max_threads_;
  // Shared, since a thread touches it after it has announced its end.
  const std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
};

}  // namespace barlease::os
