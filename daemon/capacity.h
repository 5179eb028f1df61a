// Turns the host's limits on the broker into the size of each pool that tenants share.

#pragma once

#include <absl/status/status.h>

#include <string>

#include "daemon/core/shares.h"

namespace barlease {

class HostCapacity {
 public:
  // Under a limit on address space, it makes threads and heaps take less of that. So construct it
  // before any thread starts.
  explicit HostCapacity(const std::string& socket);

  // Fails, naming the limit, if the broker could not even start its own threads.
  absl::Status CheckMinimum() const;
  // The most threads that each of the broker's three pools of workers may have.
  size_t WorkerThreads() const;
  // `state_bytes` is what the state file already has of its folder.
  void Apply(core::Shares& shares, uint64_t keeper_capacity, uint64_t state_bytes,
             size_t gpus) const;

 private:
  // What the broker's heap and stacks may grow by.
  core::Capacity Memory() const;
  core::Capacity Threads() const;

  // This is the socket's folder, which has the state file.
  const std::string folder_;
  // What the program and its libraries take of the address space.
  const uint64_t mapped_at_start_;
};

}  // namespace barlease
