#include "daemon/os/log.h"

#include <poll.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <deque>
#include <mutex>
#include <string>

namespace barlease::log {
namespace {

constexpr size_t kQueuedLogBytes = size_t{1} << 20;

std::atomic<uint64_t> dropped_lines = 0;

// spdlog's own asynchronous logger queues every line, so a killed broker would lose its last ones.
class NeverBlockingSink final : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    flush_();
    if (queued_bytes_ >= kQueuedLogBytes) {
      ++unreported_;
      ++dropped_lines;
      return;
    }
    Enqueue(message);
    flush_();
  }

  void flush_() override {
    // Standard error is shared with other processes, so it cannot be made non-blocking. A pipe that
    // is writable takes PIPE_BUF bytes without waiting.
    pollfd reader{.fd = STDERR_FILENO, .events = POLLOUT};
    while (!queue_.empty() && poll(&reader, 1, 0) == 1) {
      std::string& line = queue_.front();
      const ssize_t written =
          write(STDERR_FILENO, line.data(), std::min<size_t>(line.size(), PIPE_BUF));
      if (written <= 0) return;
      queued_bytes_ -= static_cast<size_t>(written);
      if (line.erase(0, static_cast<size_t>(written)).empty()) queue_.pop_front();
      if (unreported_ != 0 && queued_bytes_ < kQueuedLogBytes / 2) {
        const std::string notice = absl::StrFormat(
            "dropped %d lines here, as the log was not read or could not be written",
            std::exchange(unreported_, 0));
        Enqueue({"", spdlog::level::warn, notice});
      }
    }
  }

  void Enqueue(const spdlog::details::log_msg& message) {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    queued_bytes_ += line.size();
    queue_.emplace_back(line.data(), line.size());
  }

  std::deque<std::string> queue_;
  size_t queued_bytes_ = 0;
  uint64_t unreported_ = 0;
};

// It is never destroyed, since threads may log while the process exits.
spdlog::logger& Logger() {
  static spdlog::logger& logger = *[] {
    auto* made = new spdlog::logger("barleased", std::make_shared<NeverBlockingSink>());
    made->set_pattern("%Y-%m-%dT%T.%e %l: %v");
    return made;
  }();
  return logger;
}

spdlog::level::level_enum ToSpdlog(Level level) {
  if (level == Level::kInfo) return spdlog::level::info;
  if (level == Level::kWarning) return spdlog::level::warn;
  return level == Level::kError ? spdlog::level::err : spdlog::level::critical;
}

}  // namespace

void Write(Level level, const std::string& line) {
  Logger().log(ToSpdlog(level), spdlog::string_view_t(line));
}

void Flush() { Logger().flush(); }

uint64_t DroppedLines() { return dropped_lines; }

}  // namespace barlease::log
