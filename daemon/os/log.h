// The broker's log, on standard error. A log that nobody reads must not stop the broker.
//
// A line is written before the call that logs it returns, as long as the reader keeps up. Otherwise
// it waits in a queue, and past that queue's size it is dropped and counted.

#pragma once

#include <cstdint>

namespace barlease::os {

// Makes this spdlog's default logger.
void InstallLog();

// Moves queued lines on, as far as the reader takes them. Call it now and then.
void FlushLog();

uint64_t DroppedLogLines();

}  // namespace barlease::os
