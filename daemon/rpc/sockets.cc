#include "daemon/rpc/sockets.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <filesystem>

#include "common/posix/unix_socket.h"

namespace barlease::rpc {

using core::Error;

absl::StatusOr<os::Claim> LockSocket(const std::string& socket) {
  const size_t longest = sizeof(sockaddr_un::sun_path) - 1 - DescriptorSocketPath("").size();
  if (socket.empty() || socket.size() > longest) {
    return Error(Reason::kBadRequest,
                 "--socket needs a file's path of 1 to %d bytes, and this has %d; choose another",
                 longest, socket.size());
  }
  if (std::error_code ignored;
      socket.ends_with('/') || std::filesystem::is_directory(socket, ignored)) {
    return Error(Reason::kBadRequest,
                 "--socket %s is a folder; name a file in it, like broker.sock", socket);
  }
  const std::string path = socket + ".lock";
  absl::StatusOr<os::Claim> lock = os::Lock(path);
  if (!absl::IsUnavailable(lock.status())) return lock;
  return Error(Reason::kBrokerUnavailable,
               "another broker (pid %s) already owns %s; stop it, or choose another --socket",
               os::HolderOfLock(path), socket);
}

bool Sockets::Owned() {
  const std::lock_guard lock(mutex_);
  return lock_.Stands();
}

absl::Status Sockets::Claim() {
  if (const std::lock_guard lock(mutex_); !lock_.Stands()) {
    ASSIGN_OR_RETURN(lock_, LockSocket(path_));
  }
  if (!descriptors_.Stands()) {
    ASSIGN_OR_RETURN(descriptors_, os::Listen(DescriptorSocketPath(path_), SOCK_SEQPACKET, 0666));
  }
  // The gRPC socket comes last, as its appearance is what clients wait for.
  if (!grpc_.Stands()) {
    ASSIGN_OR_RETURN(grpc_, os::Listen(path_, SOCK_STREAM, 0666));
  }
  return absl::OkStatus();
}

void Sockets::StopListening() {
  grpc_ = {};
  descriptors_ = {};
}

}  // namespace barlease::rpc
