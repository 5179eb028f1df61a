#pragma once

#include <sys/eventfd.h>

#include <map>
#include <memory>
#include <vector>

#include "daemon/os/event_loop.h"
#include "daemon/rpc/connection.h"
#include "daemon/rpc/sockets.h"

namespace barlease::rpc {

// Accepts connections, counts them against the limits, and clears them away when they close. It
// belongs to the event loop's thread.
class Server {
 public:
  Server(Backend& backend, os::EventLoop& loop, Sockets& sockets)
      : backend_(backend), loop_(loop), sockets_(sockets), closers_(backend.worker_threads) {}
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  // Hangs up on everyone, and waits for the calls that are under way.
  ~Server();

  absl::Status WatchListeners();
  // Listens again if the sockets have been deleted.
  absl::Status PutSocketsBack();

 private:
  struct Slot {
    // A copy of the socket, on which we see it close.
    UniqueFd socket;
    // Ends a connection that was accepted only to be told why it is refused.
    UniqueFd timer;
    bool grpc = false;
    std::string payer;
    core::Charge uid_charge;
    core::Charge tenant_charge;
    core::Charge descriptors;
    core::Charge thread;
    std::unique_ptr<Connection> connection;
  };

  void IgnoreListeners();
  void Accept(int listener);
  absl::Status Serve(UniqueFd socket, bool grpc);
  absl::Status Admit(const core::Identity& identity, bool grpc, Slot& slot);
  // Keeps the connection for a moment, to be told why. Returns false if there is no room for that.
  bool HoldForRefusal(const core::Identity& identity, Slot& slot);
  void Drop(int key);

  const GrpcRuntime runtime_;
  Backend& backend_;
  os::EventLoop& loop_;
  Sockets& sockets_;
  // Given up to accept and close a connection when there is no descriptor left for it.
  UniqueFd reserve_{eventfd(0, EFD_CLOEXEC)};
  // By the slot's socket.
  std::map<int, Slot> slots_;
  // Connections that have ended, with a descriptor that their client has not taken. The kernel
  // counts that against our limit on open files, so the charges stay until it is taken.
  std::vector<Slot> unread_;
  // Closing waits for the connection's calls, and one of those may hang in a driver.
  os::Workers closers_;
};

}  // namespace barlease::rpc
