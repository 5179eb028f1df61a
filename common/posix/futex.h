// Sleeping on a word that processes share.

#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>

namespace barlease {

// Returns after a wake-up, a signal or `most`, or at once if `word` is not `value`.
inline void FutexWait(const std::atomic<uint32_t>& word, uint32_t value,
                      std::chrono::nanoseconds most) {
  const timespec timeout{.tv_sec = most.count() / 1'000'000'000,
                         .tv_nsec = most.count() % 1'000'000'000};
  syscall(SYS_futex, &word, FUTEX_WAIT, value, &timeout);
}

inline void FutexWake(const std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX);
}

}  // namespace barlease
