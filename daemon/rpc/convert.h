// Between the API's messages and the core's. Reading checks what protobuf's types let through.

#pragma once

#include <optional>
#include <string>

#include "barlease/v1/broker.pb.h"
#include "barlease/v1/descriptors.pb.h"
#include "daemon/core/extents.h"
#include "daemon/core/messages.h"
#include "daemon/core/shares.h"
#include "daemon/metrics/meters.h"
#include "proto/wire_enums.h"

namespace barlease::rpc {

void Fill(const core::DeviceInfo& in, v1::Device& out);
void Fill(const core::BufferInfo& in, v1::Buffer& out);
void Fill(const StreamInfo& in, v1::Stream& out);
void Fill(const core::LeaseInfo& in, v1::Lease& out);
void Fill(const core::Acquired& in, v1::AcquiredLease& out);
void Fill(const core::TenantInfo& in, v1::Tenant& out);
void Fill(const core::ShareInfo& in, v1::Share& out);
void Fill(const metrics::MeterReading& in, v1::Meter& out);
void Fill(const core::Event& in, v1::Event& out);
void Fill(const core::WatchStart& in, v1::WatchStart& out);
void Fill(const core::Redeemed& in, v1::RedeemTicketResponse& out);

template <class Address>
void Fill(const core::ExtentOf<Address>& in, v1::Extent& out) {
  out.set_address(core::Raw(in.address));
  out.set_length(in.length);
}

template <class In, class Out>
void Fill(const std::vector<In>& in, google::protobuf::RepeatedPtrField<Out>& out) {
  for (const In& item : in) Fill(item, *out.Add());
}

// Passes an error on.
template <class In, class Out>
absl::Status FillFrom(const absl::StatusOr<In>& in, Out* out) {
  if (in.ok()) Fill(*in, *out);
  return in.status();
}

absl::StatusOr<Access> Read(v1::Access access);
absl::StatusOr<View> Read(v1::ViewKind view);
absl::StatusOr<std::optional<LeaseState>> Read(v1::LeaseState state);
absl::StatusOr<core::LeaseSpec> Read(const v1::LeaseSpec& spec);
absl::StatusOr<core::BufferSpec> Read(const v1::CreateBufferRequest& request);
core::StreamSpec Read(const v1::CreateStreamRequest& request);
absl::StatusOr<core::JoinRequest> Read(const v1::JoinStreamRequest& request);
absl::StatusOr<core::SideSpec> Read(const v1::AddSideRequest& request);
absl::Status CheckRequestId(const std::string& id);
core::DmaLimits Read(const v1::DmaLimits& limits);
absl::StatusOr<std::optional<core::Duration>> ReadDuration(const char* field, bool present,
                                                           const google::protobuf::Duration& value);
absl::StatusOr<core::PageRequest> ReadPage(int32_t size, const std::string& token);
std::string PageToken(uint64_t next);

// Reads any of the three requests for leases. HoldLeaseRequest leaves the session to the caller.
template <class Request>
absl::StatusOr<core::AcquireRequest> ReadAcquire(const Request& request) {
  ASSIGN_OR_RETURN(const auto wait, ReadDuration("wait", request.has_wait(), request.wait()));
  core::AcquireRequest out{.wait = wait.value_or(core::Duration::zero())};
  if constexpr (requires { request.session_id(); }) {
    RETURN_IF_ERROR(CheckRequestId(request.request_id()));
    out.session = core::SessionId{request.session_id()};
    out.request_id = request.request_id();
  }
  if constexpr (requires { request.specs(); }) {
    for (const v1::LeaseSpec& spec : request.specs()) {
      ASSIGN_OR_RETURN(out.specs.emplace_back(), Read(spec));
    }
  } else {
    ASSIGN_OR_RETURN(out.specs.emplace_back(), Read(request.spec()));
  }
  return out;
}

// Returns a word like "RANGE_CONFLICT", or nothing for success.
std::string ReasonName(const absl::Status& status);

}  // namespace barlease::rpc
