#include "daemon/os/files.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "common/posix/unique_fd.h"
#include "daemon/os/system_error.h"

namespace barlease::os {

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string contents;
  std::array<char, 16384> chunk;
  while (fd) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(fd.get(), chunk.data(), chunk.size()));
    if (size == 0) return contents;
    if (size < 0) break;
    contents.append(chunk.data(), static_cast<size_t>(size));
  }
  const int error = errno;
  absl::Status status = SystemError("read " + path, error);
  errno = error;
  return status;
}

std::string FieldOf(const std::string& contents, const std::string& label) {
  for (absl::string_view line : absl::StrSplit(contents, '\n')) {
    if (absl::ConsumePrefix(&line, label)) return std::string(absl::StripAsciiWhitespace(line));
  }
  return "";
}

}  // namespace barlease::os
