#include "daemon/rpc/convert.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "tests/support/testing.h"

namespace barlease::rpc {
namespace {

// "kHolderExited" and "END_CAUSE_HOLDER_EXITED" have the same name.
void CheckSame(const std::string& ours, const std::string& theirs) {
  const std::string squashed = absl::AsciiStrToLower(absl::StrReplaceAll(theirs, {{"_", ""}}));
  INFO(ours << " is " << theirs);
  CHECK(squashed.ends_with(absl::AsciiStrToLower(ours.substr(1))));
}

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define SAME(Ours, Theirs, name) CheckSame(#name, v1::Theirs##_Name(static_cast<int>(Ours::name)))

// The enums count up without gaps, so a value that is missing or added moves the last.
TEST_CASE("the core's enums have the API's numbers") {
  SAME(Reason, ErrorReason, kBadRequest);
  SAME(Reason, ErrorReason, kRangeConflict);
  SAME(Reason, ErrorReason, kQuotaExceeded);
  SAME(Reason, ErrorReason, kSystemError);
  CHECK(static_cast<int>(Reason::kFramesDiffer) == v1::ErrorReason_MAX);
  SAME(Access, Access, kWrite);
  SAME(Access, Access, kExclusive);
  SAME(View, ViewKind, kGpu);
  SAME(View, ViewKind, kDmaBuf);
  SAME(DeviceKind, DeviceKind, kPci);
  SAME(LeaseState, LeaseState, kQuarantined);
  SAME(Proof, Proof, kDeviceStopped);
  SAME(DeviceKind, DeviceKind, kCuda);
  SAME(DeviceState, DeviceState, kDrained);
  SAME(Resource, Resource, kConnections);
  SAME(EndCause, EndCause, kHolderExited);
  SAME(EndCause, EndCause, kCleared);
}

TEST_CASE("a duration outside zero to a year is refused") {
  for (const auto& [seconds, nanos] :
       {std::pair<int64_t, int>{-1, 0}, {0, -1}, {0, 1'000'000'000}, {INT64_MAX, 0}}) {
    google::protobuf::Duration duration;
    duration.set_seconds(seconds);
    duration.set_nanos(nanos);
    CHECK(ReasonName(ReadDuration("wait", true, duration).status()) == "BAD_REQUEST");
  }
}

}  // namespace
}  // namespace barlease::rpc
