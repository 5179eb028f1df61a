// The two kinds of connection. Each serves its socket from construction to destruction, and its
// destructor waits for the calls that are under way.

#pragma once

#include <memory>

#include "common/posix/unique_fd.h"
#include "daemon/rpc/backend.h"
#include "daemon/rpc/grpc_runtime.h"

namespace barlease::rpc {

class Connection {
 public:
  virtual ~Connection() = default;
};

// gRPC tells a handler nothing reliable of the socket that a call came on. So each connection gets
// a server of its own, which knows the one identity that the kernel gave for it. If `refusal` is
// not OK, every call is answered with it.
std::unique_ptr<Connection> ServeGrpc(const GrpcRuntime& runtime, Backend& backend, UniqueFd socket,
                                      const core::Identity& identity, absl::Status refusal);

// Redeems tickets (descriptors.proto) on a thread of its own, which may wait for a driver. Throws
// std::system_error if that thread cannot be started.
std::unique_ptr<Connection> ServeDescriptors(Backend& backend, UniqueFd socket,
                                             core::Identity identity);

// Whether the other end has yet to read something that was sent on `socket`.
bool HasUnreadPackets(int socket);

// Answers the first request on the descriptor socket ahead of time, and so needs no thread.
void RefuseDescriptors(Backend& backend, int socket, const core::Identity& identity,
                       const absl::Status& refusal);

}  // namespace barlease::rpc
