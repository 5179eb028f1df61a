// What the demo's three programs share, apart from the plant.

#pragma once

#include <cinttypes>
#include <cstdio>
#include <exception>

#include "barlease/session.h"

namespace tokamak {

// Prints a driver's window. On a GPU it asks for the addresses, as a driver that is about to
// program its DMA engine would; the demo's drivers then move the bytes with the CPU.
inline void PrintWindow(const char* role, barlease::Lease& lease) {
  const barlease::LeaseInfo& info = lease.info();
  std::printf("%-11s %-5s %s on %s, mapped at %p", role, Name(info.access).c_str(),
              info.buffer.c_str(), info.device.c_str(), static_cast<void*>(lease.window().data()));
  try {
    for (const barlease::Extent& extent : lease.PhysicalExtents()) {
      std::printf(", physical 0x%" PRIx64 " (%" PRIu64 " bytes)",
                  static_cast<uint64_t>(extent.address), extent.length);
    }
  } catch (const barlease::UnsupportedError&) {
    std::printf(", no physical address");
  } catch (const barlease::AccessDeniedError&) {
    std::printf(", no right to the physical address");
  }
  std::printf("\n");
}

// Prints the line that the program's starter waits for.
inline void PrintReady() {
  std::printf("ready\n");
  std::fflush(stdout);
}

template <class Body>
int RunRole(const char* role, Body body) {
  try {
    return body();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", role, error.what());
    return 1;
  }
}

}  // namespace tokamak
