#pragma once

#include <memory>
#include <string>

#include "common/unique_fd.h"
#include "daemon/core/errors.h"

namespace barlease::rpc {

// The claim to a socket path, and the two listening sockets there. A lock on PATH.lock, which dies
// with its process, tells a live broker from a stale socket file. Anyone may connect: who gets in
// is decided for each call.
class Sockets {
 public:
  static absl::StatusOr<std::unique_ptr<Sockets>> Claim(const std::string& path);
  Sockets(const Sockets&) = delete;
  Sockets& operator=(const Sockets&) = delete;
  ~Sockets();

  int grpc() const { return grpc_.get(); }
  int descriptors() const { return descriptors_.get(); }
  // Refuses new connections, and keeps the claim.
  void StopListening();

 private:
  explicit Sockets(std::string path) : path_(std::move(path)) {}

  const std::string path_;
  UniqueFd lock_;
  UniqueFd grpc_;
  UniqueFd descriptors_;
};

}  // namespace barlease::rpc
