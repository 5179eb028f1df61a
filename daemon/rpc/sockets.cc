#include "daemon/rpc/sockets.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <filesystem>

#include "daemon/os/files.h"
#include "daemon/os/system_error.h"

namespace barlease::rpc {
namespace {

using core::Error;
using core::Reason;

absl::Status CannotUse(const std::string& path, int error) {
  return Error(Reason::kSystemError, "cannot create %s: %s; choose another place with --socket",
               path, ErrnoText(error));
}

absl::StatusOr<UniqueFd> Lock(const std::string& socket) {
  const std::string path = socket + ".lock";
  for (;;) {
    UniqueFd fd(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
    if (!fd) return CannotUse(path, errno);
    if (flock(fd.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) return os::SystemError("lock " + path);
      return Error(Reason::kBrokerUnavailable,
                   "another broker (pid %s) already owns %s; stop it, or choose another --socket",
                   os::FieldOf(os::ReadFile(path).value_or(""), ""), socket);
    }
    // A broker that was just leaving may have unlinked the file that we locked.
    struct stat locked{};
    if (fstat(fd.get(), &locked) == 0 && locked.st_nlink == 0) continue;
    if (ftruncate(fd.get(), 0) != 0 || dprintf(fd.get(), "%d\n", getpid()) < 0) {
      return os::SystemError("write " + path);
    }
    return fd;
  }
}

absl::StatusOr<UniqueFd> Listen(const std::string& path, int type) {
  struct stat existing{};
  if (lstat(path.c_str(), &existing) == 0) {
    if (!S_ISSOCK(existing.st_mode) || ConnectUnix(path, type | SOCK_NONBLOCK) ||
        errno != ECONNREFUSED) {
      return Error(
          Reason::kBrokerUnavailable, "%s is %s; choose another --socket", path,
          S_ISSOCK(existing.st_mode) ? "another program's socket" : "a file, not a socket");
    }
    unlink(path.c_str());
  }
  UniqueFd fd = BindUnix(path, type | SOCK_NONBLOCK);
  if (!fd || listen(fd.get(), SOMAXCONN) != 0 || chmod(path.c_str(), 0666) != 0) {
    return CannotUse(path, errno);
  }
  return fd;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Sockets>> Sockets::Claim(const std::string& path) {
  const size_t longest = sizeof(sockaddr_un::sun_path) - 1 - DescriptorSocketPath("").size();
  if (path.empty() || path.size() > longest) {
    return Error(Reason::kBadRequest,
                 "--socket needs a file's path of 1 to %d bytes, and this has %d; choose another",
                 longest, path.size());
  }
  if (std::error_code ignored;
      path.ends_with('/') || std::filesystem::is_directory(path, ignored)) {
    return Error(Reason::kBadRequest,
                 "--socket %s is a folder; name a file in it, like broker.sock", path);
  }
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  std::error_code error;
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error) return CannotUse(folder, error.value());

  std::unique_ptr<Sockets> sockets(new Sockets(path));
  ASSIGN_OR_RETURN(sockets->lock_, Lock(path));
  // The gRPC socket comes last, as its appearance is what clients wait for.
  ASSIGN_OR_RETURN(sockets->descriptors_, Listen(DescriptorSocketPath(path), SOCK_SEQPACKET));
  ASSIGN_OR_RETURN(sockets->grpc_, Listen(path, SOCK_STREAM));
  return sockets;
}

void Sockets::StopListening() {
  if (grpc_) unlink(path_.c_str());
  if (descriptors_) unlink(DescriptorSocketPath(path_).c_str());
  grpc_.Reset();
  descriptors_.Reset();
}

Sockets::~Sockets() {
  StopListening();
  if (lock_) unlink((path_ + ".lock").c_str());
}

}  // namespace barlease::rpc
