// The broker's log, on standard error. A log that nobody reads must not stop the broker.
//
// A line is written before the call that logs it returns, as long as the reader keeps up. Otherwise
// it waits in a queue, and past that queue's size it is dropped and counted.

#pragma once

#include <absl/strings/str_format.h>

#include <cstdint>
#include <string>

namespace barlease::log {

enum class Level { kInfo, kWarning, kError, kCritical };
void Write(Level level, const std::string& line);

template <class... Args>
void Info(const absl::FormatSpec<Args...>& format, const Args&... args) {
  Write(Level::kInfo, absl::StrFormat(format, args...));
}
template <class... Args>
void Warn(const absl::FormatSpec<Args...>& format, const Args&... args) {
  Write(Level::kWarning, absl::StrFormat(format, args...));
}
template <class... Args>
void Error(const absl::FormatSpec<Args...>& format, const Args&... args) {
  Write(Level::kError, absl::StrFormat(format, args...));
}

// Moves queued lines on, as far as the reader takes them. Call it now and then.
void Flush();

uint64_t DroppedLines();

}  // namespace barlease::log
