#pragma once

#include <absl/strings/str_format.h>
#include <grpcpp/support/status_code_enum.h>

#include <string>

namespace barlease::internal {

// Throws the subclass of Error that `code` and `reason` call for.
[[noreturn]] void Throw(int code, const std::string& reason, const std::string& message);

template <class... Args>
[[noreturn]] void Fail(grpc::StatusCode code, const char* reason,
                       const absl::FormatSpec<Args...>& format, const Args&... args) {
  Throw(code, reason, absl::StrFormat(format, args...));
}

}  // namespace barlease::internal
