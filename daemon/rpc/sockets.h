#pragma once

#include <mutex>
#include <string>

#include "daemon/core/errors.h"
#include "daemon/os/claims.h"

namespace barlease::rpc {

// Whoever holds this lock is the broker of `socket`. Fails with BROKER_UNAVAILABLE if one runs.
absl::StatusOr<os::Claim> LockSocket(const std::string& socket);

// The claim to a socket path, and the two listening sockets there. Anyone may connect: who gets in
// is decided for each call. Only Owned is thread-safe.
class Sockets {
 public:
  explicit Sockets(std::string path) : path_(std::move(path)) {}

  int grpc() const { return grpc_.fd(); }
  int descriptors() const { return descriptors_.fd(); }
  // Whether the path is still this broker's.
  bool Owned();
  // Whether clients can still find both sockets.
  bool Stand() { return Owned() && descriptors_.Stands() && grpc_.Stands(); }
  // Takes the lock and makes the sockets. A later call makes again whatever has been deleted.
  absl::Status Claim();
  // Refuses new connections, and keeps the claim.
  void StopListening();

 private:
  const std::string path_;
  // Guards `lock_`.
  std::mutex mutex_;
  os::Claim lock_;
  os::Claim descriptors_;
  os::Claim grpc_;
};

}  // namespace barlease::rpc
