// What a latency-critical thread asks of Linux before its loop:
//
//   for (const barlease::RealtimeResult& result :
//        {barlease::PinNear(gpu), barlease::LockMemory(), barlease::RequestFifo()}) {
//     if (!result.granted) std::cerr << result.message << "\n";
//   }
//
// A loop runs without any of it, with a longer tail, so a refusal is a result and no exception.
// It changes nothing, and nothing else is tried in its place.

#pragma once

#include <cstddef>
#include <string>

#include "barlease/types.h"

namespace barlease {

struct RealtimeResult {
  bool granted = false;
  // What was done, or else the cause and the way out.
  std::string message;
  // From PinNear, if granted.
  int cpu = -1;
};

// Pins the calling thread to one CPU that it may run on now and that is on the device's NUMA node;
// to any such CPU if the device has no node. Threads that may run on the same CPUs get different
// physical cores for different values of `index`: isolated cores first, and CPU 0's last.
//
// Threads started later inherit the pin, so open the session and CUDA first.
[[nodiscard]] BARLEASE_API RealtimeResult PinNear(const DeviceInfo& device, size_t index = 0);

// Keeps all of the process's memory in RAM, now and from now on.
[[nodiscard]] BARLEASE_API RealtimeResult LockMemory();

// Puts the calling thread under SCHED_FIFO, which the threads and processes that it starts do not
// inherit. The default priority is below the 50 of the kernel's interrupt threads.
[[nodiscard]] BARLEASE_API RealtimeResult RequestFifo(int priority = 40);

}  // namespace barlease
