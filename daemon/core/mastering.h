// What can be seen of whether a peer may still do DMA with addresses that it was given.

#pragma once

namespace barlease::core {

// In kOffAndClosed and kOffAndUnbound, no driver is left to turn the peer's bus mastering on again.
// Only the holder of a lease still could, if it lives on.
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
