#include "clients/cpp/src/background.h"

#include <cstdio>
#include <system_error>

#include "clients/cpp/src/fail.h"
#include "clients/cpp/src/transport.h"

namespace barlease::internal {

std::thread StartThread(std::function<void()> body) {
  const SignalsBlocked blocked;
  try {
    return std::thread(std::move(body));
  } catch (const std::system_error& error) {
    Fail(grpc::RESOURCE_EXHAUSTED, "LIMIT_EXCEEDED",
         "this process cannot start a thread: %s; see `ulimit -u`, `ulimit -v` and its cgroup's "
         "pids.max",
         error.what());
  }
}

void FinishThread(std::thread& thread) {
  if (!thread.joinable()) return;
  if (thread.get_id() == std::this_thread::get_id()) {
    thread.detach();
  } else {
    thread.join();
  }
}

void ReportFailure(const char* activity, const char* cause) {
  std::fprintf(stderr, "barlease: warning: %s failed: %s\n", activity, cause);
}

}  // namespace barlease::internal
