// The two kinds of connection. Each serves its socket from construction to destruction, and its
// destructor waits for the calls that are under way.

#pragma once

#include <memory>

#include "common/unique_fd.h"
#include "daemon/rpc/backend.h"

namespace barlease::rpc {

class Connection {
 public:
  virtual ~Connection() = default;
};

// gRPC tells a handler nothing reliable of the socket that a call came on. So each connection gets
// a server of its own, which knows the one identity that the kernel gave for it. If `refusal` is
// not OK, every call is answered with it.
std::unique_ptr<Connection> ServeGrpc(Backend& backend, UniqueFd socket, core::Identity identity,
                                      absl::Status refusal);

// Redeems tickets (descriptors.proto) on a thread of its own, which may wait for a driver.
std::unique_ptr<Connection> ServeDescriptors(Backend& backend, UniqueFd socket,
                                             core::Identity identity, absl::Status refusal);

}  // namespace barlease::rpc
