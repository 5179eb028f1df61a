// The library's own threads, which take no signal and which no exception ends.

#pragma once

#include <cxxabi.h>

#include <exception>
#include <functional>
#include <thread>

#include "clients/cpp/data_path/thread.h"

namespace barlease::internal {

// Waits for `thread` to end, unless it is the calling thread.
void FinishThread(std::thread& thread);

// Marks this thread as running one of the caller's callbacks, for as long as it exists.
class InCallback {
 public:
  InCallback() { ++depth_; }
  InCallback(const InCallback&) = delete;
  InCallback& operator=(const InCallback&) = delete;
  ~InCallback() { --depth_; }

  static bool Now() { return depth_ != 0; }

 private:
  static inline thread_local int depth_ = 0;
};

// Writes to standard error, and allocates nothing.
void ReportFailure(const char* activity, const char* cause);

// Returns whether `step` returned. If it throws, that is reported as a failure of `activity`.
template <class Step>
bool Survive(const char* activity, const Step& step) {
  try {
    step();
    return true;
  } catch (const std::exception& error) {
    ReportFailure(activity, error.what());
  } catch (const abi::__forced_unwind&) {
    // A callback has called pthread_exit.
    throw;
  } catch (...) {
    ReportFailure(activity, "it threw an exception");
  }
  return false;
}

}  // namespace barlease::internal
