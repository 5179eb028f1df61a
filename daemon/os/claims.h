// A process's claims to paths beside the broker's socket: a lock file, and listening sockets.
//
// Anyone may delete the folder, and another process may then take the same paths. So each claim
// remembers which file it made, and removes only that one.

#pragma once

#include <absl/status/statusor.h>
#include <sys/types.h>

#include <string>

#include "common/posix/unique_fd.h"

namespace barlease::os {

class Claim {
 public:
  Claim() = default;
  // `fd` keeps the file that is now at `path` alive, so that its inode number stays its own.
  Claim(std::string path, UniqueFd fd);
  Claim(Claim&& other) noexcept = default;
  Claim& operator=(Claim&& other) noexcept;
  ~Claim() { Withdraw(); }

  int fd() const { return fd_.get(); }
  // Whether its file is still the one at the path.
  bool Stands() const;
  // Closes the descriptor, and leaves the file to a process that has a copy of it.
  void Abandon() { fd_.Reset(); }

 private:
  void Withdraw();

  std::string path_;
  UniqueFd fd_;
  dev_t device_ = 0;
  ino_t inode_ = 0;
};

// Locks `path`, and creates it and its folder if need be. The lock dies with its process, which
// tells a live owner from files that a dead one left. Fails with BROKER_UNAVAILABLE if it is held.
absl::StatusOr<Claim> Lock(const std::string& path);

// The pid that the holder of the lock wrote into it.
std::string HolderOfLock(const std::string& path);

// Listens, without blocking, in place of any stale socket at `path`. Hold the lock first.
absl::StatusOr<Claim> Listen(const std::string& path, int type, mode_t mode);

}  // namespace barlease::os
