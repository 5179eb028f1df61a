// Every error of the daemon is an absl::Status that carries a Reason. The reason fixes the code.

#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/str_format.h>

#include <string>
#include <utility>

#include "barlease/enums.h"

namespace barlease::core {

absl::Status MakeError(Reason reason, const std::string& message);

// The message names the cause, the numbers and the way out.
template <class... Args>
absl::Status Error(Reason reason, const absl::FormatSpec<Args...>& format, const Args&... args) {
  return MakeError(reason, absl::StrFormat(format, args...));
}

// kSystemError for a status that Error did not make.
Reason ReasonOf(const absl::Status& status);

}  // namespace barlease::core

#define RETURN_IF_ERROR(expression)                                         \
  do {                                                                      \
    if (absl::Status status_ = (expression); !status_.ok()) return status_; \
  } while (false)

#define BARLEASE_JOIN_(a, b) a##b
#define BARLEASE_JOIN(a, b) BARLEASE_JOIN_(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define BARLEASE_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                                 \
  if (!result.ok()) return std::move(result).status();        \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define ASSIGN_OR_RETURN(target, expression) \
  BARLEASE_ASSIGN_OR_RETURN(BARLEASE_JOIN(result_, __LINE__), target, expression)
