#pragma once

#include <cerrno>
#include <string>

#include "common/posix/unix_socket.h"
#include "daemon/core/errors.h"

namespace barlease::os {

// "cannot <action>: <errno's text>". Call it before anything else can change errno.
inline absl::Status SystemError(const std::string& action, int error = errno) {
  if (error == EMFILE || error == ENFILE) {
    return core::Error(Reason::kLimitExceeded,
                       "cannot %s: the broker is out of file descriptors; raise its LimitNOFILE",
                       action);
  }
  return core::Error(Reason::kSystemError, "cannot %s: %s", action, ErrnoText(error));
}

}  // namespace barlease::os
