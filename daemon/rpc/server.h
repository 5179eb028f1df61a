#pragma once

#include <map>
#include <memory>

#include "daemon/os/event_loop.h"
#include "daemon/rpc/backend.h"
#include "daemon/rpc/connection.h"
#include "daemon/rpc/grpc_runtime.h"
#include "daemon/rpc/sockets.h"

namespace barlease::rpc {

// Accepts connections, counts them against the limits, and clears them away when they close. It
// belongs to the event loop's thread.
class Server {
 public:
  Server(Backend& backend, os::EventLoop& loop, Sockets& sockets)
      : backend_(backend), loop_(loop), sockets_(sockets) {}
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  // Hangs up on everyone, and waits for the calls that are under way.
  ~Server();

  absl::Status Start();

 private:
  struct Slot {
    // A copy of the socket, on which we see it close.
    UniqueFd socket;
    // Ends a connection that was accepted only to be told why it is refused.
    UniqueFd timer;
    core::Charge uid_charge;
    core::Charge tenant_charge;
    std::unique_ptr<Connection> connection;
  };

  void Accept(int listener);
  absl::Status Serve(UniqueFd socket, bool grpc);
  absl::Status Admit(const core::Identity& identity, bool grpc, Slot& slot);
  void Drop(int key);

  const GrpcRuntime runtime_;
  Backend& backend_;
  os::EventLoop& loop_;
  Sockets& sockets_;
  // Given up to accept and close a connection when there is no descriptor left for it.
  UniqueFd reserve_;
  // By the slot's socket.
  std::map<int, Slot> slots_;
  // Closing waits for the connection's calls, and one of those may hang in a driver.
  os::Workers closers_{4096};
};

}  // namespace barlease::rpc
