// Taking up an earlier broker's state.

#pragma once

#include "daemon/core/broker.h"

namespace barlease::core {

struct Restored {
  // Each of these processes must be watched, and reported to ProcessExited. With each is the tenant
  // that pays for the watch.
  std::map<Process, std::string> processes;
  size_t lost_buffers = 0;
  size_t lost_leases = 0;
  // This many of the lost leases had addresses that a peer may still use.
  size_t lost_addresses = 0;
};

// Call this before any other call, if at all.
Restored Restore(Broker& broker, const Changes& state);

}  // namespace barlease::core
