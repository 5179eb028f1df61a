#include "daemon/rpc/convert.h"

#include <absl/strings/numbers.h>
#include <google/protobuf/util/time_util.h>

#include "barlease/stream_message.h"
#include "common/text/text.h"
#include "daemon/core/limits.h"

namespace barlease::rpc {
namespace {

using core::Error;
using core::Raw;

constexpr int64_t kNanosPerSecond = 1'000'000'000;

void FillDuration(core::Duration in, google::protobuf::Duration& out) {
  out = google::protobuf::util::TimeUtil::NanosecondsToDuration(in.count());
}

v1::Enforcement EnforcementOf(bool revocable) {
  return revocable ? v1::ENFORCEMENT_REVOCABLE : v1::ENFORCEMENT_QUARANTINE;
}

}  // namespace

void Fill(const core::DeviceInfo& in, v1::Device& out) {
  out.set_name(in.identity.name);
  out.set_kind(ToWire(in.identity.kind));
  out.set_state(ToWire(in.state));
  out.set_problem(in.problem);
  out.set_description(in.identity.description);
  out.set_uuid(in.identity.uuid);
  out.set_pci_address(in.identity.pci_address);
  out.set_granule_bytes(in.traits.granule);
  out.set_memory_bytes(in.traits.memory_bytes);
  out.set_memory_used_bytes(in.usage.memory_bytes);
  if (in.traits.aperture_page == 0) return;
  v1::Aperture& aperture = *out.mutable_aperture();
  aperture.set_physical_address(Raw(in.traits.aperture.address));
  aperture.set_size_bytes(in.traits.aperture.length);
  aperture.set_used_bytes(in.usage.aperture_bytes);
  aperture.set_leased_bytes(in.aperture_leased);
  aperture.set_page_bytes(in.traits.aperture_page);
}

void Fill(const core::BufferInfo& in, v1::Buffer& out) {
  out.set_name(in.name.Full());
  out.set_device(in.device);
  out.set_size_bytes(in.size);
  out.set_footprint_bytes(in.footprint);
  out.set_transient(in.session.has_value());
  out.set_deleted(in.deleted);
  out.set_lease_count(static_cast<uint32_t>(in.lease_count));
  for (const auto& [tenant, given] : in.grants) {
    v1::Grant& grant = *out.add_grants();
    grant.set_tenant(tenant);
    grant.set_access(ToWire(given.access));
    grant.set_lossless(given.lossless);
  }
}

void Fill(const StreamInfo& in, v1::Stream& out) {
  out.set_name(in.name);
  out.set_device(in.device);
  out.set_transient(in.transient);
  WriteDescription(in.description, *out.mutable_description());
  out.set_frame_bytes(in.frame_bytes);
  out.set_size_bytes(in.size_bytes);
  out.set_writer(ToWire(in.writer));
  out.set_writer_pid(in.writer_pid);
  out.set_frames_written(in.frames_written);
  out.set_stalls(in.stalls);
  out.set_fill(in.fill);
  out.set_reader_count(in.reader_count);
  for (const StreamReaderInfo& info : in.readers) {
    v1::StreamReader& reader = *out.add_readers();
    reader.set_number(info.number);
    reader.set_lease_id(info.lease_id);
    reader.set_tenant(info.tenant);
    reader.set_pid(info.pid);
    reader.set_policy(ToWire(info.policy));
    reader.set_frames_read(info.frames_read);
    reader.set_frames_missed(info.frames_missed);
    reader.set_lag(info.lag);
    reader.set_evicted(info.evicted);
  }
}

void Fill(const core::LeaseInfo& in, v1::Lease& out) {
  out.set_id(Raw(in.id));
  out.set_session_id(Raw(in.session));
  out.set_fencing_number(in.fencing_number);
  out.set_buffer(in.buffer.Full());
  out.set_device(in.device);
  out.set_offset(in.range.offset);
  out.set_length(in.range.length);
  out.set_access(ToWire(in.access));
  out.set_state(ToWire(in.state));
  out.set_end_cause(ToWire(in.end_cause));
  out.mutable_holder()->set_tenant(in.tenant);
  out.mutable_holder()->set_pid(in.pid);
  out.mutable_holder()->set_uid(in.uid);
  out.set_peer(in.terms.peer);
  out.set_resident_loop(in.terms.resident_loop);
  for (const core::ViewInfo& info : in.views) {
    v1::View& view = *out.add_views();
    view.set_kind(ToWire(info.kind));
    view.set_enforcement(EnforcementOf(info.revocable));
    view.set_why_quarantine(info.why_quarantine);
  }
  for (const Proof proof : in.awaited_proofs) out.add_awaited_proofs(ToWire(proof));
  FillDuration(in.state_age, *out.mutable_state_age());
  if (in.terms.time_to_live) FillDuration(*in.terms.time_to_live, *out.mutable_time_to_live());
  if (in.time_left) FillDuration(*in.time_left, *out.mutable_time_left());
}

void Fill(const core::Acquired& in, v1::AcquiredLease& out) {
  Fill(in.lease, *out.mutable_lease());
  for (const core::Ticket ticket : in.tickets) out.add_tickets(Raw(ticket));
  out.set_other_resident_loops(static_cast<uint32_t>(in.other_resident_loops));
}

void Fill(const core::TenantInfo& in, v1::Tenant& out) {
  out.set_name(in.tenant.name);
  out.set_admin(in.tenant.admin);
  out.set_physical_addresses(in.tenant.physical_addresses);
  for (const uint32_t uid : in.tenant.uids) out.add_uids(uid);
  for (const uint32_t gid : in.tenant.gids) out.add_gids(gid);
  for (const std::string& device : in.devices) out.add_devices(device);
  for (const std::string& peer : in.tenant.peers) out.add_peers(peer);
  for (const core::QuotaInfo& info : in.quotas) {
    v1::Quota& quota = *out.add_quotas();
    quota.set_resource(ToWire(info.resource));
    quota.set_device(info.device);
    quota.set_used(info.used);
    if (info.limit != core::kUnlimited) quota.set_limit(info.limit);
  }
}

void Fill(const core::ShareInfo& in, v1::Share& out) {
  out.set_tenant(in.tenant);
  out.set_pool(Name(in.pool));
  out.set_used(in.used);
  out.set_limit(in.limit);
}

void Fill(const metrics::MeterReading& in, v1::Meter& out) {
  out.set_tenant(in.tenant);
  out.set_name(in.name);
  out.set_open_count(static_cast<uint32_t>(in.open_count));
  out.set_frames_written(in.totals[kMeterWritten]);
  out.set_frames_read(in.totals[kMeterRead]);
  out.set_frames_dropped(in.totals[kMeterDropped]);
  out.set_missed_deadlines(in.totals[kMeterMissedDeadlines]);
  FillDuration(core::Duration(in.totals[kMeterLatencySumNs]), *out.mutable_latency_sum());
  for (size_t i = 0; i < kMeterBuckets; ++i) {
    v1::LatencyBucket& bucket = *out.add_latency_buckets();
    bucket.set_count(in.totals[kMeterFirstBucket + i]);
    if (i + 1 < kMeterBuckets) {
      FillDuration(core::Duration(MeterBucketBound(i)), *bucket.mutable_upper_bound());
    }
  }
}

void Fill(const core::Event& in, v1::Event& out) {
  if (const auto* lease = std::get_if<core::LeaseInfo>(&in)) {
    Fill(*lease, *out.mutable_lease());
  } else {
    Fill(std::get<core::DeviceInfo>(in), *out.mutable_device());
  }
}

void Fill(const core::WatchStart& in, v1::WatchStart& out) {
  out.set_last_lease_id(Raw(in.last_lease));
  for (const core::LeaseId id : in.active) out.add_active_lease_ids(Raw(id));
  Fill(in.ending, *out.mutable_ending_leases());
  for (const auto& [id, cause] : in.end_causes)
    (*out.mutable_end_causes())[Raw(id)] = ToWire(cause);
}

void Fill(const core::Redeemed& in, v1::RedeemTicketResponse& out) {
  const core::Handout& handout = in.handout;
  if (handout.kind == core::Handout::Kind::kWindow) {
    v1::WindowMapping& window = *out.mutable_window();
    window.set_mmap_offset(handout.mmap_offset);
    window.set_mmap_length(handout.covers.length);
    window.set_lease_offset(in.lease_offset);
    window.set_writable(handout.writable);
    window.set_write_combined(handout.write_combined);
    window.set_enforcement(EnforcementOf(handout.revocable));
  } else if (handout.kind == core::Handout::Kind::kDmaBuf) {
    out.mutable_dma_buf()->set_lease_offset(in.lease_offset);
  } else if (handout.kind == core::Handout::Kind::kCudaAllocation) {
    v1::CudaAllocation& allocation = *out.mutable_cuda_allocation();
    allocation.set_gpu_uuid(in.gpu_uuid);
    allocation.set_size_bytes(handout.covers.length);
    allocation.set_lease_offset(in.lease_offset);
  } else {
    out.mutable_anchor();
  }
}

absl::StatusOr<Access> Read(v1::Access access) {
  if (access != v1::ACCESS_UNSPECIFIED && v1::Access_IsValid(access)) {
    return FromWire(access);
  }
  return Error(Reason::kBadRequest,
               "access is %d; set it to ACCESS_READ, ACCESS_WRITE or ACCESS_EXCLUSIVE", access);
}

absl::StatusOr<View> Read(v1::ViewKind view) {
  if (view != v1::VIEW_KIND_UNSPECIFIED && v1::ViewKind_IsValid(view)) {
    return FromWire(view);
  }
  return Error(Reason::kBadRequest, "a view is %d; set it to VIEW_KIND_CPU or another ViewKind",
               view);
}

absl::StatusOr<std::optional<LeaseState>> Read(v1::LeaseState state) {
  if (state == v1::LEASE_STATE_UNSPECIFIED) return std::nullopt;
  if (v1::LeaseState_IsValid(state)) return FromWire(state);
  return Error(Reason::kBadRequest, "%d is no lease state; use one of LeaseState", state);
}

absl::StatusOr<core::LeaseSpec> Read(const v1::LeaseSpec& spec) {
  core::LeaseSpec out{.buffer = spec.buffer(),
                      .offset = spec.offset(),
                      .take_over = spec.take_over(),
                      .terms = {.require_revocable = spec.require_revocable(),
                                .resident_loop = spec.resident_loop()}};
  if (spec.has_length()) out.length = spec.length();
  if (!spec.peer().empty()) {
    out.terms.peer = text::ParsePciAddress(spec.peer()).value_or("");
    if (out.terms.peer.empty()) {
      return Error(Reason::kBadRequest, "the peer %s is no PCI address; write it like 0000:3b:00.0",
                   text::Quote(spec.peer()));
    }
  }
  ASSIGN_OR_RETURN(out.access, Read(spec.access()));
  for (int i = 0; i < spec.views_size(); ++i) {
    ASSIGN_OR_RETURN(out.views.emplace_back(), Read(spec.views(i)));
  }
  ASSIGN_OR_RETURN(out.terms.time_to_live,
                   ReadDuration("time_to_live", spec.has_time_to_live(), spec.time_to_live()));
  return out;
}

absl::StatusOr<core::BufferSpec> Read(const v1::CreateBufferRequest& request) {
  RETURN_IF_ERROR(CheckRequestId(request.request_id()));
  core::BufferSpec out{.name = request.name(),
                       .size = request.size_bytes(),
                       .device = request.device(),
                       .request_id = request.request_id(),
                       .exist_ok = request.exist_ok()};
  if (request.transient()) out.session = core::SessionId{request.session_id()};
  return out;
}

core::StreamSpec Read(const v1::CreateStreamRequest& request) {
  core::StreamSpec out{request.name(), ReadDescription(request.description()), request.device()};
  if (request.transient()) out.session = core::SessionId{request.session_id()};
  return out;
}

absl::StatusOr<core::JoinRequest> Read(const v1::JoinStreamRequest& request) {
  if (!v1::ReaderPolicy_IsValid(request.policy())) {
    return Error(Reason::kBadRequest, "%d is no policy; use one of ReaderPolicy", request.policy());
  }
  core::JoinRequest out{.expectation = {request.element_type()}};
  if (request.policy() != v1::READER_POLICY_UNSPECIFIED) out.policy = FromWire(request.policy());
  if (request.has_shape())
    out.expectation.shape.emplace(request.shape().sizes().begin(), request.shape().sizes().end());
  return out;
}

absl::StatusOr<core::SideSpec> Read(const v1::AddSideRequest& request) {
  const v1::SideKind kind = request.kind();
  if (!v1::SideKind_IsValid(kind) || kind == v1::SIDE_KIND_UNSPECIFIED ||
      kind == v1::SIDE_KIND_RING_INDEX) {
    return Error(Reason::kBadRequest, "the kind is %d; set it to a channel or a ring of SideKind",
                 kind);
  }
  return core::SideSpec{.id = request.side_id(),
                        .kind = FromWire(kind),
                        .writes = request.writes(),
                        .range = {request.offset(), request.length()},
                        .size = request.size_bytes(),
                        .element_type = request.element_type(),
                        .shape = {request.shape().begin(), request.shape().end()},
                        .index_lease = core::LeaseId{request.index_lease_id()},
                        .index_offset = request.index_offset()};
}

absl::Status CheckRequestId(const std::string& id) {
  if (id.size() <= core::limits::kRequestIdLength) return absl::OkStatus();
  return Error(Reason::kBadRequest, "the request id has %d bytes; use at most %d", id.size(),
               core::limits::kRequestIdLength);
}

core::DmaLimits Read(const v1::DmaLimits& limits) {
  return {limits.max_extents(), limits.max_extent_bytes(), limits.alignment_bytes(),
          limits.address_mask()};
}

absl::StatusOr<std::optional<core::Duration>> ReadDuration(
    const char* field, bool present, const google::protobuf::Duration& value) {
  if (!present) return std::nullopt;
  const std::chrono::seconds seconds(value.seconds());
  if (value.seconds() < 0 || seconds > core::limits::kLongestDuration || value.nanos() < 0 ||
      value.nanos() >= kNanosPerSecond) {
    return Error(Reason::kBadRequest, "%s is %d s and %d ns; give from zero to a year", field,
                 value.seconds(), value.nanos());
  }
  return seconds + core::Duration(value.nanos());
}

absl::StatusOr<core::PageRequest> ReadPage(int32_t size, const std::string& token) {
  core::PageRequest page{.size = static_cast<size_t>(size)};
  if (size < 0) return Error(Reason::kBadRequest, "page_size is %d; give 0 or more", size);
  if (!token.empty() && !absl::SimpleAtoi(token, &page.start)) {
    return Error(Reason::kBadRequest, "%s is no page token; pass the last next_page_token, or none",
                 text::Quote(token));
  }
  return page;
}

std::string PageToken(uint64_t next) { return next == 0 ? "" : std::to_string(next); }

std::string ReasonName(const absl::Status& status) {
  return status.ok() ? "" : WordFor(core::ReasonOf(status));
}

}  // namespace barlease::rpc
