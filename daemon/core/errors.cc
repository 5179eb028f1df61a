#include "daemon/core/errors.h"

#include <absl/strings/cord.h>

namespace barlease::core {
namespace {

constexpr const char* kPayloadKey = "barlease.reason";

absl::StatusCode CodeOf(Reason reason) {
  using enum Reason;
  switch (reason) {
    case kBadRequest:
    case kBadName:
    case kBadSize:
      return absl::StatusCode::kInvalidArgument;
    case kRangePastEnd:
      return absl::StatusCode::kOutOfRange;
    case kDeviceNotFound:
    case kBufferNotFound:
    case kLeaseNotFound:
    case kTenantNotFound:
    case kTicketNotFound:
    case kPeerNotFound:
      return absl::StatusCode::kNotFound;
    case kBufferExists:
      return absl::StatusCode::kAlreadyExists;
    case kRangeConflict:
    case kRangeQuarantined:
      return absl::StatusCode::kAborted;
    case kBufferInUse:
    case kViewInUse:
    case kWrongState:
    case kLeaseLost:
    case kSessionLost:
      return absl::StatusCode::kFailedPrecondition;
    case kDeviceFull:
    case kApertureFull:
    case kQuotaExceeded:
    case kLimitExceeded:
      return absl::StatusCode::kResourceExhausted;
    case kNotATenant:
    case kRightMissing:
    case kTicketForeign:
      return absl::StatusCode::kPermissionDenied;
    case kNoPhysicalAddress:
    case kDmaLimitsUnmet:
    case kViewUnsupported:
      return absl::StatusCode::kUnimplemented;
    case kDeviceUnavailable:
    case kBrokerUnavailable:
      return absl::StatusCode::kUnavailable;
    case kSystemError:
      break;
  }
  return absl::StatusCode::kInternal;
}

}  // namespace

absl::Status MakeError(Reason reason, const std::string& message) {
  absl::Status status(CodeOf(reason), message);
  status.SetPayload(kPayloadKey, absl::Cord(std::string(1, static_cast<char>(reason))));
  return status;
}

Reason ReasonOf(const absl::Status& status) {
  const auto payload = status.GetPayload(kPayloadKey);
  return payload ? static_cast<Reason>((*payload)[0]) : Reason::kSystemError;
}

}  // namespace barlease::core
