#include "daemon/os/claims.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "common/posix/unix_socket.h"
#include "daemon/os/files.h"
#include "daemon/os/system_error.h"

namespace barlease::os {
namespace {

absl::Status CannotCreate(const std::string& path, int error) {
  return core::Error(Reason::kSystemError,
                     "cannot create %s: %s; choose another place with --socket", path,
                     ErrnoText(error));
}

}  // namespace

Claim::Claim(std::string path, UniqueFd fd) : path_(std::move(path)), fd_(std::move(fd)) {
  if (struct stat file{}; lstat(path_.c_str(), &file) == 0) {
    device_ = file.st_dev;
    inode_ = file.st_ino;
  }
}

Claim& Claim::operator=(Claim&& other) noexcept {
  Withdraw();
  path_ = std::move(other.path_);
  fd_ = std::move(other.fd_);
  device_ = other.device_;
  inode_ = other.inode_;
  return *this;
}

bool Claim::Stands() const {
  struct stat file{};
  return fd_ && lstat(path_.c_str(), &file) == 0 && file.st_dev == device_ && file.st_ino == inode_;
}

void Claim::Withdraw() {
  if (Stands()) unlink(path_.c_str());
  fd_.Reset();
}

absl::StatusOr<Claim> Lock(const std::string& path) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  std::error_code error;
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error) return CannotCreate(folder, error.value());
  for (;;) {
    UniqueFd fd(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
    if (!fd) return CannotCreate(path, errno);
    if (flock(fd.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) return SystemError("lock " + path);
      return core::Error(Reason::kBrokerUnavailable, "pid %s holds %s", HolderOfLock(path), path);
    }
    // An owner that was just leaving may have unlinked the file that we locked.
    struct stat locked{};
    if (fstat(fd.get(), &locked) == 0 && locked.st_nlink == 0) continue;
    // The pid serves only messages, so a full disk need not stop us.
    if (ftruncate(fd.get(), 0) == 0) dprintf(fd.get(), "%d\n", getpid());
    return Claim(path, std::move(fd));
  }
}

std::string HolderOfLock(const std::string& path) {
  return FieldOf(ReadFile(path).value_or(""), "");
}

absl::StatusOr<Claim> Listen(const std::string& path, int type, mode_t mode) {
  struct stat existing{};
  if (lstat(path.c_str(), &existing) == 0) {
    if (!S_ISSOCK(existing.st_mode) || ConnectUnix(path, type | SOCK_NONBLOCK) ||
        errno != ECONNREFUSED) {
      return core::Error(
          Reason::kBrokerUnavailable, "%s is %s; choose another --socket", path,
          S_ISSOCK(existing.st_mode) ? "another program's socket" : "a file, not a socket");
    }
    unlink(path.c_str());
  }
  UniqueFd fd = BindUnix(path, type | SOCK_NONBLOCK);
  if (!fd || chmod(path.c_str(), mode) != 0 || listen(fd.get(), SOMAXCONN) != 0) {
    return CannotCreate(path, errno);
  }
  return Claim(path, std::move(fd));
}

}  // namespace barlease::os
