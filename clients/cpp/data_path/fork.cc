#include "clients/cpp/data_path/fork.h"

#include <pthread.h>

#include <atomic>

namespace barlease::internal {
namespace {

std::mutex fork_mutex;
std::atomic<bool> forked = false;

void AfterForkInChild() {
  forked = true;
  fork_mutex.unlock();
}

}  // namespace

std::mutex& ForkMutex() {
  [[maybe_unused]] static const int installed =
      pthread_atfork([] { fork_mutex.lock(); }, [] { fork_mutex.unlock(); }, AfterForkInChild);
  return fork_mutex;
}

bool InForkedChild() { return forked; }

}  // namespace barlease::internal
