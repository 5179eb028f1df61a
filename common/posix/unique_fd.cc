#include "common/posix/unique_fd.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

namespace barlease {

void UniqueFd::Reset(int fd) {
  const int old = std::exchange(fd_, fd);
  if (old < 0) return;
  const int saved = errno;
  close(old);
  errno = saved;
}

UniqueFd UniqueFd::Duplicate(int fd) { return UniqueFd(fcntl(fd, F_DUPFD_CLOEXEC, 0)); }

}  // namespace barlease
