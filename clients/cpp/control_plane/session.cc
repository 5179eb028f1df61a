#include "barlease/session.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "clients/cpp/control_plane/convert.h"
#include "clients/cpp/control_plane/lease_impl.h"
#include "clients/cpp/control_plane/mps.h"
#include "clients/cpp/control_plane/session_state.h"
#include "clients/cpp/data_path/fail.h"
#include "clients/cpp/data_path/vfio_files.h"

namespace barlease {
namespace {

using internal::Fill;
using internal::Read;
using internal::Sendable;
using internal::Transport;
using Stub = Transport::Stub;

// `items` picks a page's repeated field.
template <class Info, class Method, class Request, class Items>
std::vector<Info> ReadAllPages(Transport& transport, Method method, Request request, Items items) {
  std::vector<Info> all;
  do {
    const auto page = transport.Call(method, request);
    for (const auto& item : items(page)) all.push_back(Read(item));
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return all;
}

// For a call that removes something: if it has to be sent again, the first may have done the job.
template <class Method, class Request>
void CallToRemove(Transport& transport, Method method, const Request& request) {
  bool retried = false;
  try {
    transport.Call(method, request, {.on_retry = [&] { retried = true; }});
  } catch (const NotFoundError&) {
    if (!retried) throw;
  }
}

// A request that got no answer may have been granted. Sent again, it returns those leases.
internal::LeaseMonitor::Chore UndoAcquire(v1::BatchAcquireLeasesRequest request) {
  request.clear_wait();
  for (v1::LeaseSpec& spec : *request.mutable_specs()) spec.clear_take_over();
  // Once one of them is released the request no longer finds the others, so the answer is kept.
  const auto answer = std::make_shared<std::optional<v1::BatchAcquireLeasesResponse>>();
  return [request, answer](Transport& transport) {
    if (!*answer) *answer = transport.Call(&Stub::BatchAcquireLeases, request, internal::Hasty());
    auto& left = *(*answer)->mutable_acquired();
    for (; !left.empty(); left.RemoveLast()) {
      v1::ReleaseLeaseRequest release;
      release.set_session_id(request.session_id());
      release.set_lease_id(left.rbegin()->lease().id());
      release.set_abandon(true);
      try {
        internal::GiveBack(transport, &Stub::ReleaseLease, release);
      } catch (const LeaseLostError&) {  // NOLINT(bugprone-empty-catch): an earlier try did it.
      }
    }
  };
}

}  // namespace

int FindVfioContainer(const std::string& peer) { return internal::FindContainer(peer); }

Session::Session(const SessionOptions& options) : state_(internal::SessionState::Open(options)) {}

const std::string& Session::tenant() const { return state_->tenant(); }

void Session::Ping() const { state_->transport().Call(&Stub::Ping, v1::PingRequest()); }

std::vector<DeviceInfo> Session::Devices() const { return state_->Devices(); }

std::vector<TenantInfo> Session::Tenants() const {
  return Read(state_->transport().Call(&Stub::ListTenants, v1::ListTenantsRequest()).tenants());
}

BrokerStatus Session::Status() const {
  const auto answer = state_->transport().Call(&Stub::GetStatus, v1::GetStatusRequest());
  BrokerStatus status{answer.config_problem(), answer.keeper_problem()};
  for (const v1::Share& share : answer.shares())
    status.shares.push_back({share.tenant(), share.pool(), share.used(), share.limit()});
  return status;
}

std::vector<MeterInfo> Session::Meters() const {
  return Read(state_->transport().Call(&Stub::ListMeters, v1::ListMetersRequest()).meters());
}

BufferInfo Session::CreateBuffer(const std::string& name, uint64_t size,
                                 const BufferOptions& options) const {
  v1::CreateBufferRequest request;
  request.set_name(Sendable(name));
  request.set_size_bytes(size);
  request.set_device(Sendable(options.device));
  request.set_transient(options.transient);
  request.set_session_id(state_->id());
  request.set_request_id(state_->NewRequestId());
  return Read(state_->transport().Call(&Stub::CreateBuffer, request).buffer());
}

bool Session::JoinMps(const std::string& device) const {
  const std::vector<DeviceInfo> devices = Devices();
  if (!device.empty() && std::ranges::find(devices, device, &DeviceInfo::name) == devices.end()) {
    internal::Fail(Reason::kDeviceNotFound,
                   "there is no device named \"{}\"; give a name from Devices(), like cuda:0",
                   Sendable(device));
  }
  return internal::JoinMps(devices, {.named = device});
}

BufferInfo Session::Buffer(const std::string& name) const {
  v1::GetBufferRequest request;
  request.set_name(Sendable(name));
  return Read(state_->transport().Call(&Stub::GetBuffer, request).buffer());
}

std::vector<BufferInfo> Session::Buffers() const {
  return ReadAllPages<BufferInfo>(state_->transport(), &Stub::ListBuffers, v1::ListBuffersRequest(),
                                  [](const auto& page) -> auto& { return page.buffers(); });
}

void Session::DeleteBuffer(const std::string& name) const {
  v1::DeleteBufferRequest request;
  request.set_name(Sendable(name));
  CallToRemove(state_->transport(), &Stub::DeleteBuffer, request);
}

BufferInfo Session::SetGrant(const std::string& buffer, const std::string& tenant,
                             std::optional<Access> access) const {
  v1::SetGrantRequest request;
  request.set_buffer(Sendable(buffer));
  request.set_tenant(Sendable(tenant));
  if (access) request.set_access(ToWire(*access));
  return Read(state_->transport().Call(&Stub::SetGrant, request).buffer());
}

BufferInfo Session::GrantLossless(const std::string& stream, const std::string& tenant) const {
  v1::SetGrantRequest request;
  request.set_buffer(Sendable(stream));
  request.set_tenant(Sendable(tenant));
  request.set_access(v1::ACCESS_READ);
  request.set_lossless(true);
  return Read(state_->transport().Call(&Stub::SetGrant, request).buffer());
}

StreamInfo Session::Stream(const std::string& name) const {
  v1::GetStreamRequest request;
  request.set_name(Sendable(name));
  return Read(state_->transport().Call(&Stub::GetStream, request).stream());
}

std::vector<StreamInfo> Session::Streams() const {
  return ReadAllPages<StreamInfo>(state_->transport(), &Stub::ListStreams, v1::ListStreamsRequest(),
                                  [](const auto& page) -> auto& { return page.streams(); });
}

void Session::DeleteStream(const std::string& name) const {
  v1::DeleteStreamRequest request;
  request.set_name(Sendable(name));
  CallToRemove(state_->transport(), &Stub::DeleteStream, request);
}

Lease Session::Acquire(const LeaseSpec& spec, Duration wait) const {
  return std::move(AcquireAll({spec}, wait).front());
}

std::vector<Lease> Session::AcquireAll(const std::vector<LeaseSpec>& specs, Duration wait) const {
  return AcquireAllAt(specs, std::vector<Addressing>(specs.size()), wait);
}

Lease Session::AcquireAt(const LeaseSpec& spec, const Addressing& addressing, Duration wait) const {
  return std::move(AcquireAllAt({spec}, {addressing}, wait).front());
}

std::vector<Lease> Session::AcquireAllAt(const std::vector<LeaseSpec>& specs,
                                         const std::vector<Addressing>& addressings,
                                         Duration wait) const {
  internal::CheckNotForked();
  if (addressings.size() != specs.size()) {
    internal::Fail(Reason::kBadRequest, "there are {} specs and {} addressings; give one for each",
                   specs.size(), addressings.size());
  }
  for (size_t i = 0; i < specs.size(); ++i)
    internal::CheckAddressing(addressings[i], specs[i].vfio_container);
  v1::BatchAcquireLeasesRequest request;
  request.set_session_id(state_->id());
  request.set_request_id(state_->NewRequestId());
  for (const LeaseSpec& spec : specs) Fill(spec, *request.add_specs());
  // So that Duration::max() can mean for ever.
  wait = std::min<Duration>(wait, std::chrono::hours(24 * 365));
  if (wait != Duration::zero()) Fill(wait, *request.mutable_wait());
  const auto start = std::chrono::steady_clock::now();
  // A lease that this session dropped while the broker was away must not stand in its way.
  state_->monitor().DoChores();
  const auto before_retry = [&] {
    state_->monitor().DoChores();
    const Duration left = wait - (std::chrono::steady_clock::now() - start);
    Fill(std::max(left, Duration::zero()), *request.mutable_wait());
  };

  state_->monitor().BeginAcquire(std::ranges::any_of(
      specs, [](const LeaseSpec& spec) { return spec.time_to_live.has_value(); }));
  const absl::Cleanup end = [&] { state_->monitor().EndAcquire(); };
  v1::BatchAcquireLeasesResponse response;
  try {
    response = state_->transport().Call(&Stub::BatchAcquireLeases, request,
                                        {.wait = wait, .on_retry = before_retry});
  } catch (const UnavailableError& error) {
    if (error.typed_reason() == Reason::kBrokerUnavailable)
      state_->monitor().Later(UndoAcquire(request));
    throw;
  }
  // Every lease has its owner before anything can throw, so a failure gives them all back.
  std::vector<Lease> leases;
  for (const v1::AcquiredLease& acquired : response.acquired()) {
    const size_t i = leases.size();
    leases.push_back(
        Lease(std::make_unique<Lease::Impl>(state_, acquired.lease(), specs[i], addressings[i])));
  }
  internal::MpsRequest mps;
  for (size_t i = 0; i < leases.size(); ++i) {
    if (std::ranges::count(specs[i].views, View::kGpu) != 0) {
      mps.views.push_back({leases[i].info().device, specs[i].gpu_ordinal});
    }
  }
  if (!mps.views.empty()) state_->JoinMpsByDefault(mps);
  for (size_t i = 0; i < leases.size(); ++i) {
    leases[i].impl_->SetUp(specs[i], response.acquired(static_cast<int>(i)));
  }
  for (size_t i = 0; i < leases.size(); ++i) leases[i].impl_->status()->Arm(specs[i].on_lost);
  // Nothing can fail from here on. Until now no peer can have learnt an address from these leases.
  for (Lease& lease : leases) lease.impl_->HandOver();
  return leases;
}

std::vector<LeaseInfo> Session::Leases(const std::string& buffer,
                                       std::optional<LeaseState> state) const {
  v1::ListLeasesRequest request;
  request.set_buffer(Sendable(buffer));
  if (state) request.set_state(ToWire(*state));
  return ReadAllPages<LeaseInfo>(state_->transport(), &Stub::ListLeases, request,
                                 [](const auto& page) -> auto& { return page.leases(); });
}

LeaseInfo Session::Revoke(uint64_t lease_id, std::optional<Duration> grace_period) const {
  v1::RevokeLeaseRequest request;
  request.set_lease_id(lease_id);
  if (grace_period) Fill(*grace_period, *request.mutable_grace_period());
  return Read(state_->transport().Call(&Stub::RevokeLease, request).lease());
}

void Session::ClearQuarantine(uint64_t lease_id) const {
  v1::ClearQuarantineRequest request;
  request.set_lease_id(lease_id);
  CallToRemove(state_->transport(), &Stub::ClearQuarantine, request);
}

DeviceInfo Session::DrainDevice(const std::string& device,
                                std::optional<Duration> grace_period) const {
  v1::DrainDeviceRequest request;
  request.set_device(Sendable(device));
  if (grace_period) Fill(*grace_period, *request.mutable_grace_period());
  return Read(state_->transport().Call(&Stub::DrainDevice, request).device());
}

DeviceInfo Session::ResumeDevice(const std::string& device) const {
  v1::ResumeDeviceRequest request;
  request.set_device(Sendable(device));
  return Read(state_->transport().Call(&Stub::ResumeDevice, request).device());
}

void Session::Watch(const std::function<bool(const Event&)>& on_event,
                    const std::function<void()>& on_start) const {
  internal::CheckNotForked();
  Transport& transport = state_->transport();
  const auto on_message = [&](const v1::WatchEventsResponse& message) {
    if (message.has_start() && on_start) on_start();
    if (message.event().has_lease()) return on_event(Read(message.event().lease()));
    return !message.event().has_device() || on_event(Read(message.event().device()));
  };
  for (;;) {
    grpc::ClientContext context;
    if (!transport.Watch(context, 0, on_message)) return;
    if (!transport.AwaitBroker(transport.reconnect_timeout())) transport.ThrowUnavailable();
  }
}

void Session::Close() const { state_->Close(); }

}  // namespace barlease
