#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

namespace barlease::internal {

// Gives a session's warnings to its `on_warning`, one at a time, or else to standard error.
class Warnings : public std::enable_shared_from_this<Warnings> {
 public:
  using Callback = std::function<void(const std::string&)>;
  explicit Warnings(Callback on_warning) : on_warning_(std::move(on_warning)) {}

  // Gives it on the calling thread.
  void Give(const std::string& warning);
  // Gives it on a thread of its own, so that a slow reader delays no news of a lease.
  void Post(std::string warning);
  // Waits until all that were posted have been given, unless the callback is what calls it.
  void Stop();

 private:
  void Loop();

  const Callback on_warning_;
  // Held while the callback runs, which may itself cause a warning.
  std::recursive_mutex giving_;
  // Guards all below.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> posted_;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace barlease::internal
