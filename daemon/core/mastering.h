// What can be seen of whether a peer may still do DMA with addresses that it was given.

#pragma once

namespace barlease::core {

// In each state but the first two, the peer's bus mastering is off and no driver's process or
// kernel driver is left to turn it on. A lease's holder that lives on still could.
enum class Mastering {
  // The bit is on, or it cannot be read.
  kOn,
  // The bit is off, but a kernel driver is bound, or the peer's UIO or VFIO file may be open.
  kOffForNow,
  // The peer is bound to UIO or VFIO, and no process has its file.
  kOffAndClosed,
  // The peer has no driver.
  kOffAndUnbound,
};

inline bool StaysOff(Mastering mastering) {
  return mastering == Mastering::kOffAndClosed || mastering == Mastering::kOffAndUnbound;
}

}  // namespace barlease::core
