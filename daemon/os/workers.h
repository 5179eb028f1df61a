#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

namespace barlease::os {

// Runs jobs in the background, starting each owner's in order. Threads come as they are needed, and
// go when idle. There are at most `max_threads`, and beyond those one for each owner that has no
// job running, so that one owner's blocked jobs hold up no other's. One thread stays, so that a job
// runs even when no thread can be started; the constructor throws std::system_error if it cannot
// start that one. The destructor waits for every job.
class Workers {
 public:
  explicit Workers(size_t max_threads);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  void Post(std::function<void()> job, const std::string& owner = "");

  // Destroys `object` in the background.
  template <class Object>
  void Dispose(Object object, const std::string& owner = "") {
    Post([held = std::make_shared<Object>(std::move(object))]() mutable { held.reset(); }, owner);
  }

  // With one thread and one owner: waits for the jobs that were posted before.
  void Flush();

 private:
  struct Owner {
    std::deque<std::function<void()>> jobs;
    size_t running = 0;
  };
  struct Queue {
    // Returns the owner whose job may start now and who has the fewest running, or null.
    Owner* Next();

    const size_t max_threads;
    std::mutex mutex;
    std::condition_variable work;
    std::condition_variable progress;
    std::map<std::string, Owner> owners;
    size_t waiting = 0;
    size_t running = 0;
    size_t threads = 0;
    size_t posted = 0;
    size_t finished = 0;
    bool stopping = false;
  };
  static void Run(const std::shared_ptr<Queue>& queue);

  // Shared, since a thread touches it after it has announced its end.
  const std::shared_ptr<Queue> queue_;
};

}  // namespace barlease::os
