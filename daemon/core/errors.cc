#include "daemon/core/errors.h"

#include <absl/strings/cord.h>

namespace barlease::core {
namespace {

constexpr const char* kPayloadKey = "barlease.reason";

}  // namespace

absl::Status MakeError(Reason reason, const std::string& message) {
  absl::Status status(static_cast<absl::StatusCode>(CodeOf(reason)), message);
  status.SetPayload(kPayloadKey, absl::Cord(std::string(1, static_cast<char>(reason))));
  return status;
}

Reason ReasonOf(const absl::Status& status) {
  const auto payload = status.GetPayload(kPayloadKey);
  return payload ? static_cast<Reason>((*payload)[0]) : Reason::kSystemError;
}

}  // namespace barlease::core
