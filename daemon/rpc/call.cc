#include "daemon/rpc/call.h"

#include "common/posix/unix_socket.h"
#include "daemon/core/limits.h"
#include "daemon/rpc/audit.h"
#include "daemon/rpc/convert.h"

namespace barlease::rpc {
namespace {

// These free what a caller holds, and wait for no other caller, so no limit on calls refuses them.
bool GivesBack(std::string_view method) {
  return method == "ReleaseLease" || method == "UnmapLease" || method == "CloseSession";
}

}  // namespace

Call::Call(const Client& client, grpc::CallbackServerContext& context, const char* method)
    : client_(client),
      context_(context),
      method_(method),
      caller_{.identity = client.identity},
      charge_(client.load.calls.Take(1, core::limits::kCallsPerUid)),
      admitted_(client.refusal) {
  const auto& metadata = context.client_metadata();
  const auto tenant = metadata.find({kTenantMetadata.data(), kTenantMetadata.size()});
  if (tenant != metadata.end()) caller_.tenant.assign(tenant->second.data(), tenant->second.size());
  if (GivesBack(method)) return;
  if (!charge_) {
    admitted_ = core::Error(Reason::kLimitExceeded,
                            "uid %d has %d calls in flight, the most allowed; let some finish",
                            client.identity.uid, core::limits::kCallsPerUid);
  }
  if (!admitted_.ok()) return;
  absl::StatusOr<core::Charge> share = TakeShare();
  admitted_ = share.status();
  if (share.ok()) share_ = *std::move(share);
}

absl::Status Call::RunSlow(std::function<void()> work) {
  slow_charge_ = client_.load.slow_calls.Take(1, core::limits::kSlowCallsPerUid);
  if (!slow_charge_) {
    return core::Error(Reason::kLimitExceeded,
                       "uid %d has %d calls under way that list or wait for a device, the most "
                       "allowed; let some finish",
                       caller_.identity.uid, core::limits::kSlowCallsPerUid);
  }
  backend().slow_calls.Post(std::move(work), client_.payers.front());
  return absl::OkStatus();
}

grpc::Status Call::Conclude(const absl::Status& status) {
  if (absl::IsCancelled(status)) return grpc::Status::CANCELLED;
  const std::string reason = ReasonName(status);
  backend().metrics.RecordCall(method_, reason, std::chrono::steady_clock::now() - start_);
  if (status.ok()) return grpc::Status::OK;
  AuditRefusal(caller_, method_, status);
  context_.AddTrailingMetadata(std::string(kReasonTrailer), reason);
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

}  // namespace barlease::rpc
