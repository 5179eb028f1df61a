#include "clients/cpp/control_plane/background.h"

#include <cstdio>
#include <system_error>

#include "clients/cpp/data_path/fail.h"

namespace barlease::internal {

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
