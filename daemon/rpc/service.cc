#include "daemon/rpc/service.h"

#include <unistd.h>

#include <algorithm>

#include "barlease/v1/broker.grpc.pb.h"
#include "daemon/core/calls.h"
#include "daemon/rpc/audit.h"
#include "daemon/rpc/convert.h"

namespace barlease::rpc {
namespace {

using absl::Status;
using core::Caller;
using core::Raw;
using Context = grpc::CallbackServerContext;
using Reactor = grpc::ServerUnaryReactor;
using Ended = absl::StatusOr<core::LeaseInfo>;
using Reply = std::function<void(const std::vector<core::Acquired>&)>;
using Finish = std::function<void()>;
using Handler = std::function<Status(const Caller&)>;

template <class Request>
core::LeaseRef RefOf(const Request& request) {
  return {core::SessionId{request.session_id()}, core::LeaseId{request.lease_id()}};
}

template <class Request>
absl::StatusOr<std::optional<core::Duration>> GraceOf(const Request& request) {
  return ReadDuration("grace_period", request.has_grace_period(), request.grace_period());
}

// Serves a call that is answered after its method has returned.
class LateReactor final : public Reactor {
 public:
  // Unless `start` fails, it must see to it that Answer is called.
  LateReactor(const Client& client, Context& context, const char* method,
              const std::function<Status(LateReactor&)>& start)
      : call(client, context, method) {
    const Status status = call.admitted().ok() ? start(*this) : call.admitted();
    if (!status.ok()) Answer(status);
  }

  void Answer(const Status& status) { Finish(call.Conclude(status)); }

  Call call;
  // This is set if the call waits in the core's queue for leases.
  std::optional<core::WaiterId> waiter;

 private:
  void OnCancel() override {
    if (waiter) core::CancelWait(call.backend().broker, *waiter, absl::CancelledError());
  }
  void OnDone() override { delete this; }
};

class Service final : public v1::BrokerService::CallbackService {
 public:
  explicit Service(const Client& client) : client_(client), broker_(client.backend.broker) {}

  Reactor* Ping(Context* context, const v1::PingRequest* /*in*/,
                v1::PingResponse* /*out*/) override {
    return Quick(context, __func__, [](const Caller&) { return absl::OkStatus(); });
  }

  Reactor* GetStatus(Context* context, const v1::GetStatusRequest* /*in*/,
                     v1::GetStatusResponse* out) override {
    return Slow(context, __func__, [=, this](const Caller& caller) -> Status {
      ASSIGN_OR_RETURN(const std::vector<core::TenantInfo> tenants,
                       core::ListTenants(broker_, caller));
      const metrics::Health health = client_.backend.health();
      out->set_keeper_problem(health.keeper_problem);
      // The cause can quote the config, which tenants may have no right to read.
      if (!health.config_problem.empty()) {
        out->set_config_problem(MayReload(caller).ok() ? health.config_problem
                                                       : "an admin can see why");
      }
      for (const core::ShareInfo& share : broker_.shares().List()) {
        if (std::ranges::any_of(tenants, [&](auto& t) { return t.tenant.name == share.tenant; }))
          Fill(share, *out->add_shares());
      }
      return absl::OkStatus();
    });
  }

  Reactor* ReloadConfig(Context* context, const v1::ReloadConfigRequest* /*in*/,
                        v1::ReloadConfigResponse* /*out*/) override {
    return Slow(context, __func__, [this](const Caller& caller) -> Status {
      RETURN_IF_ERROR(MayReload(caller));
      RETURN_IF_ERROR(client_.backend.reload_config());
      return Audited(caller, "reloaded");
    });
  }

  Reactor* ListDevices(Context* context, const v1::ListDevicesRequest* /*in*/,
                       v1::ListDevicesResponse* out) override {
    return Slow(context, __func__, [=, this](const Caller& caller) -> Status {
      ASSIGN_OR_RETURN(const std::vector<core::DeviceInfo> devices,
                       core::ListDevices(broker_, caller));
      for (const core::DeviceInfo& info : devices) {
        v1::Device& device = *out->add_devices();
        Fill(info, device);
        if (info.mps)
          device.set_mps_pipe_directory(
              client_.backend.mps_pipe_directory(info.identity.pci_address));
      }
      return absl::OkStatus();
    });
  }

  Reactor* DrainDevice(Context* context, const v1::DrainDeviceRequest* in,
                       v1::DrainDeviceResponse* out) override {
    return Quick(context, __func__, [&](const Caller& caller) -> Status {
      ASSIGN_OR_RETURN(const auto grace, GraceOf(*in));
      RETURN_IF_ERROR(
          FillFrom(core::DrainDevice(broker_, caller, in->device(), grace), out->mutable_device()));
      return Audited(caller, "drained device=" + out->device().name());
    });
  }

  Reactor* ResumeDevice(Context* context, const v1::ResumeDeviceRequest* in,
                        v1::ResumeDeviceResponse* out) override {
    return Slow(context, __func__, [=, this](const Caller& caller) {
      RETURN_IF_ERROR(
          FillFrom(core::ResumeDevice(broker_, caller, in->device()), out->mutable_device()));
      return Audited(caller, "resumed device=" + out->device().name());
    });
  }

  Reactor* ListTenants(Context* context, const v1::ListTenantsRequest* /*in*/,
                       v1::ListTenantsResponse* out) override {
    return Slow(context, __func__, [=, this](const Caller& caller) {
      return FillFrom(core::ListTenants(broker_, caller), out->mutable_tenants());
    });
  }

  Reactor* ListMeters(Context* context, const v1::ListMetersRequest* /*in*/,
                      v1::ListMetersResponse* out) override {
    return Slow(context, __func__, [=, this](const Caller& caller) -> Status {
      ASSIGN_OR_RETURN(const core::Tenant viewer, core::Authenticate(broker_, caller));
      const auto only = viewer.admin ? std::nullopt : std::optional(viewer.name);
      Fill(client_.backend.metrics.meters().List(only), *out->mutable_meters());
      return absl::OkStatus();
    });
  }

  Reactor* OpenSession(Context* context, const v1::OpenSessionRequest* /*in*/,
                       v1::OpenSessionResponse* out) override {
    return Quick(context, __func__, [&](const Caller& caller) -> Status {
      ASSIGN_OR_RETURN(const core::SessionRecord session, client_.backend.OpenSession(caller));
      out->mutable_session()->set_id(Raw(session.id));
      out->mutable_session()->set_tenant(session.tenant);
      return absl::OkStatus();
    });
  }

  Reactor* CloseSession(Context* context, const v1::CloseSessionRequest* in,
                        v1::CloseSessionResponse* /*out*/) override {
    return Deferred(context, __func__, [&](const Caller& caller, const Finish& finish) {
      const core::SessionId session{in->session_id()};
      client_.backend.AwaitHandover(caller.identity);
      RETURN_IF_ERROR(core::CloseSession(broker_, caller, session));
      core::AfterCuts(broker_, session, finish);
      return absl::OkStatus();
    });
  }

  Reactor* CreateBuffer(Context* context, const v1::CreateBufferRequest* in,
                        v1::CreateBufferResponse* out) override {
    return Slow(context, __func__, [=, this](const Caller& caller) -> Status {
      ASSIGN_OR_RETURN(const core::BufferSpec spec, Read(*in));
      ASSIGN_OR_RETURN(const core::BufferInfo buffer, core::CreateBuffer(broker_, caller, spec));
      Fill(buffer, *out->mutable_buffer());
      return Audited(
          caller,
          absl::StrFormat("%s buffer=%s device=%s size=%d", buffer.existed ? "reused" : "created",
                          out->buffer().name(), out->buffer().device(), spec.size));
    });
  }

  Reactor* GetBuffer(Context* context, const v1::GetBufferRequest* in,
                     v1::GetBufferResponse* out) override {
    return Quick(context, __func__, [&](const Caller& caller) {
      return FillFrom(core::GetBuffer(broker_, caller, in->name()), out->mutable_buffer());
    });
  }

  Reactor* ListBuffers(Context* context, const v1::ListBuffersRequest* in,
                       v1::ListBuffersResponse* out) override {
    return Slow(context, __func__, [=, this](const Caller& caller) -> Status {
      ASSIGN_OR_RETURN(const core::PageRequest request,
                       ReadPage(in->page_size(), in->page_token()));
      ASSIGN_OR_RETURN(const auto page, core::ListBuffers(broker_, caller, request));
      Fill(page.items, *out->mutable_buffers());
      out->set_next_page_token(PageToken(page.next));
      return absl::OkStatus();
    });
  }

  Reactor* DeleteBuffer(Context* context, const v1::DeleteBufferRequest* in,
                        v1::DeleteBufferResponse* /*out*/) override {
    return Quick(context, __func__, [&](const Caller& caller) {
      RETURN_IF_ERROR(core::DeleteBuffer(broker_, caller, in->name()));
      return Audited(caller, "deleted buffer=" + in->name());
    });
  }

  Reactor* SetGrant(Context* context, const v1::SetGrantRequest* in,
                    v1::SetGrantResponse* out) override {
    return Quick(context, __func__, [&](const Caller& caller) -> Status {
      std::optional<Access> access;
      if (in->access() != v1::ACCESS_UNSPECIFIED) {
        ASSIGN_OR_RETURN(access, Read(in->access()));
      }
      RETURN_IF_ERROR(FillFrom(
          core::SetGrant(broker_, caller, in->buffer(), in->tenant(), access, in->lossless()),
          out->mutable_buffer()));
      return Audited(caller,
                     absl::StrFormat("shared buffer=%s with=%s access=%s", out->buffer().name(),
                                     in->tenant(), access ? WordFor(*access) : "none") +
                         (in->lossless() ? " lossless=true" : ""));
    });
  }

  Reactor* CreateStream(Context* context, const v1::CreateStreamRequest* in,
                        v1::CreateStreamResponse* out) override {
    return Slow(context, __func__, [=, this](const Caller& caller) -> Status {
      ASSIGN_OR_RETURN(const core::CreatedStream made,
                       core::CreateStream(broker_, caller, Read(*in)));
      Fill(made.stream, *out->mutable_stream());
      out->set_created(made.created);
      return Audited(caller, absl::StrFormat("%s stream=%s device=%s size=%d",
                                             made.created ? "created" : "reused", made.stream.name,
                                             made.stream.device, made.stream.size_bytes));
    });
  }

  Reactor* GetStream(Context* context, const v1::GetStreamRequest* in,
                     v1::GetStreamResponse* out) override {
    return Quick(context, __func__, [&](const Caller& caller) {
      return FillFrom(core::GetStream(broker_, caller, in->name()), out->mutable_stream());
    });
  }

  Reactor* ListStreams(Context* context, const v1::ListStreamsRequest* in,
                       v1::ListStreamsResponse* out) override {
    return Slow(context, __func__, [=, this](const Caller& caller) -> Status {
      ASSIGN_OR_RETURN(const core::PageRequest request,
                       ReadPage(in->page_size(), in->page_token()));
      ASSIGN_OR_RETURN(const auto page, core::ListStreams(broker_, caller, request));
      Fill(page.items, *out->mutable_streams());
      out->set_next_page_token(PageToken(page.next));
      return absl::OkStatus();
    });
  }

  Reactor* DeleteStream(Context* context, const v1::DeleteStreamRequest* in,
                        v1::DeleteStreamResponse* /*out*/) override {
    return Quick(context, __func__, [&](const Caller& caller) {
      RETURN_IF_ERROR(core::DeleteStream(broker_, caller, in->name()));
      return Audited(caller, "deleted stream=" + in->name());
    });
  }

  Reactor* JoinStream(Context* context, const v1::JoinStreamRequest* in,
                      v1::JoinStreamResponse* out) override {
    return Slow(context, __func__, [=, this](const Caller& caller) -> Status {
      ASSIGN_OR_RETURN(const core::JoinRequest request, Read(*in));
      ASSIGN_OR_RETURN(const core::Joined joined,
                       core::JoinStream(broker_, caller, RefOf(*in), request));
      Fill(joined.stream, *out->mutable_stream());
      for (const StreamPage page : joined.pages) out->add_pages(ToWire(page));
      out->set_seat(joined.seat);
      return absl::OkStatus();
    });
  }

  Reactor* AddSide(Context* context, const v1::AddSideRequest* in,
                   v1::AddSideResponse* /*out*/) override {
    return Quick(context, __func__, [&](const Caller& caller) -> Status {
      ASSIGN_OR_RETURN(const core::SideSpec spec, Read(*in));
      return core::AddSide(broker_, caller, RefOf(*in), spec);
    });
  }

  Reactor* RemoveSide(Context* context, const v1::RemoveSideRequest* in,
                      v1::RemoveSideResponse* /*out*/) override {
    return Quick(context, __func__, [&](const Caller& caller) {
      std::set<core::LeaseId> leases;
      for (const uint64_t id : in->lease_ids()) leases.insert(core::LeaseId{id});
      return core::RemoveSide(broker_, caller, core::SessionId{in->session_id()}, leases,
                              in->side_id());
    });
  }

  Reactor* AcquireLease(Context* context, const v1::AcquireLeaseRequest* in,
                        v1::AcquireLeaseResponse* out) override {
    return Acquire(context, __func__, ReadAcquire(*in), [out](const auto& acquired) {
      Fill(acquired.front(), *out->mutable_acquired());
    });
  }

  Reactor* BatchAcquireLeases(Context* context, const v1::BatchAcquireLeasesRequest* in,
                              v1::BatchAcquireLeasesResponse* out) override {
    return Acquire(context, __func__, ReadAcquire(*in),
                   [out](const auto& acquired) { Fill(acquired, *out->mutable_acquired()); });
  }

  Reactor* MapLease(Context* context, const v1::MapLeaseRequest* in,
                    v1::MapLeaseResponse* out) override {
    return Quick(context, __func__, [&](const Caller& caller) -> Status {
      ASSIGN_OR_RETURN(const View view, Read(in->view()));
      ASSIGN_OR_RETURN(const core::Ticket ticket,
                       core::MapLease(broker_, caller, RefOf(*in), view));
      out->set_ticket(Raw(ticket));
      return absl::OkStatus();
    });
  }

  Reactor* UnmapLease(Context* context, const v1::UnmapLeaseRequest* in,
                      v1::UnmapLeaseResponse* out) override {
    return Quick(context, __func__, [&](const Caller& caller) -> Status {
      ASSIGN_OR_RETURN(const View view, Read(in->view()));
      client_.backend.AwaitHandover(caller.identity);
      return FillFrom(core::UnmapLease(broker_, caller, RefOf(*in), view), out->mutable_lease());
    });
  }

  Reactor* GetPhysicalAddress(Context* context, const v1::GetPhysicalAddressRequest* in,
                              v1::GetPhysicalAddressResponse* out) override {
    return Slow(context, __func__, [=, this](const Caller& caller) -> Status {
      ASSIGN_OR_RETURN(const core::Addresses addresses,
                       core::GetPhysicalAddress(broker_, caller, RefOf(*in), Read(in->limits())));
      AuditAddresses(caller, RefOf(*in).lease, addresses.extents);
      Fill(addresses.extents, *out->mutable_extents());
      out->set_anchor_ticket(Raw(addresses.anchor_ticket));
      return absl::OkStatus();
    });
  }

  Reactor* GetBusAddress(Context* context, const v1::GetBusAddressRequest* in,
                         v1::GetBusAddressResponse* out) override {
    return Slow(context, __func__, [=, this](const Caller& caller) -> Status {
      ASSIGN_OR_RETURN(const core::BusAddresses addresses,
                       core::GetBusAddress(broker_, caller, RefOf(*in), Read(in->limits())));
      AuditAddresses(caller, addresses);
      Fill(addresses.extents, *out->mutable_extents());
      Fill(addresses.lease, *out->mutable_lease());
      out->set_anchor_ticket(Raw(addresses.anchor_ticket));
      return absl::OkStatus();
    });
  }

  Reactor* RenewLeases(Context* context, const v1::RenewLeasesRequest* in,
                       v1::RenewLeasesResponse* /*out*/) override {
    return Quick(context, __func__, [&](const Caller& caller) {
      return core::RenewLeases(broker_, caller, core::SessionId{in->session_id()});
    });
  }

  Reactor* ReleaseLease(Context* context, const v1::ReleaseLeaseRequest* in,
                        v1::ReleaseLeaseResponse* out) override {
    return Ending(context, __func__, out->mutable_lease(), [&](const Caller& caller) {
      client_.backend.AwaitHandover(caller.identity);
      return core::ReleaseLease(broker_, caller, RefOf(*in), !in->abandon(),
                                {in->keep_gpu_view(), in->keep_window()});
    });
  }

  grpc::ServerWriteReactor<v1::HoldLeaseResponse>* HoldLease(
      Context* context, const v1::HoldLeaseRequest* in) override {
    return StartHoldLease(client_, *context, *in);
  }

  Reactor* ListLeases(Context* context, const v1::ListLeasesRequest* in,
                      v1::ListLeasesResponse* out) override {
    return Slow(context, __func__, [=, this](const Caller& caller) -> Status {
      ASSIGN_OR_RETURN(const core::PageRequest request,
                       ReadPage(in->page_size(), in->page_token()));
      ASSIGN_OR_RETURN(const auto state, Read(in->state()));
      ASSIGN_OR_RETURN(const auto page,
                       core::ListLeases(broker_, caller, in->buffer(), state, request));
      Fill(page.items, *out->mutable_leases());
      out->set_next_page_token(PageToken(page.next));
      return absl::OkStatus();
    });
  }

  Reactor* RevokeLease(Context* context, const v1::RevokeLeaseRequest* in,
                       v1::RevokeLeaseResponse* out) override {
    return Ending(context, __func__, out->mutable_lease(), [&](const Caller& caller) -> Ended {
      ASSIGN_OR_RETURN(const auto grace, GraceOf(*in));
      Ended lease = core::RevokeLease(broker_, caller, core::LeaseId{in->lease_id()}, grace);
      if (lease.ok()) AuditAction(caller, absl::StrFormat("revoked lease=%d", in->lease_id()));
      return lease;
    });
  }

  Reactor* ClearQuarantine(Context* context, const v1::ClearQuarantineRequest* in,
                           v1::ClearQuarantineResponse* /*out*/) override {
    return Quick(context, __func__, [&](const Caller& caller) {
      RETURN_IF_ERROR(core::ClearQuarantine(broker_, caller, core::LeaseId{in->lease_id()}));
      return Audited(caller, absl::StrFormat("cleared lease=%d", in->lease_id()));
    });
  }

  grpc::ServerWriteReactor<v1::WatchEventsResponse>* WatchEvents(
      Context* context, const v1::WatchEventsRequest* in) override {
    return StartWatchEvents(client_, *context, *in);
  }

 private:
  // Answers on gRPC's thread.
  Reactor* Quick(Context* context, const char* method, const Handler& handler) {
    Call call(client_, *context, method);
    Reactor* reactor = context->DefaultReactor();
    reactor->Finish(call.Conclude(call.admitted().ok() ? handler(call.caller()) : call.admitted()));
    return reactor;
  }

  // For a call that waits on no thread. Unless `handler` fails, it sees to it that `finish` is
  // called.
  Reactor* Deferred(Context* context, const char* method,
                    const std::function<Status(const Caller&, const Finish&)>& handler) {
    const auto call = std::make_shared<Call>(client_, *context, method);
    Reactor* reactor = context->DefaultReactor();
    const auto conclude = [call, reactor](const Status& status) {
      const grpc::Status result = call->Conclude(status);
      // This closure may outlive the connection.
      call->Retire();
      reactor->Finish(result);
    };
    Status status = call->admitted();
    if (status.ok()) status = handler(call->caller(), [conclude] { conclude(absl::OkStatus()); });
    if (!status.ok()) conclude(status);
    return reactor;
  }

  // For a call that may end a lease. It answers once the views are cut.
  Reactor* Ending(Context* context, const char* method, v1::Lease* out,
                  const std::function<Ended(const Caller&)>& handler) {
    return Deferred(context, method, [&](const Caller& caller, const Finish& finish) -> Status {
      ASSIGN_OR_RETURN(const core::LeaseInfo lease, handler(caller));
      const auto answer = [out, finish](const core::LeaseInfo& latest) {
        Fill(latest, *out);
        finish();
      };
      lease.cutting ? core::AfterCut(broker_, lease, answer) : answer(lease);
      return absl::OkStatus();
    });
  }

  // A reactor of its own costs a call more trips through gRPC's threads, so the usual request,
  // for one range with no wait, goes without.
  Reactor* Acquire(Context* context, const char* method,
                   const absl::StatusOr<core::AcquireRequest>& request, const Reply& reply) {
    if (!request.ok() || request->specs.size() > 1 || request->wait != core::Duration::zero()) {
      return new LateReactor(client_, *context, method, [&](LateReactor& late) {
        RETURN_IF_ERROR(request.status());
        const auto done = [&late, reply](const core::AcquireResult& result) {
          if (result.ok()) reply(*result);
          late.Answer(result.status());
        };
        late.waiter = core::AcquireLeases(broker_, late.call.caller(), *request, done);
        return absl::OkStatus();
      });
    }
    return Quick(context, method, [&](const Caller& caller) {
      Status status;
      core::AcquireLeases(broker_, caller, *request, [&](const core::AcquireResult& result) {
        if (result.ok()) reply(*result);
        status = result.status();
      });
      return status;
    });
  }

  // Answers on a thread of the pool, for a call that may wait for a driver or has a long reply.
  Reactor* Slow(Context* context, const char* method, const Handler& handler) {
    return new LateReactor(client_, *context, method, [&](LateReactor& late) {
      return late.call.RunSlow([&late, handler] { late.Answer(handler(late.call.caller())); });
    });
  }

  // Root and the broker's own user could send it SIGHUP anyway.
  Status MayReload(const Caller& caller) {
    if (caller.identity.uid == 0 || caller.identity.uid == geteuid()) return absl::OkStatus();
    return core::CheckAdmin(broker_, caller, "reload the config");
  }

  static Status Audited(const Caller& caller, const std::string& action) {
    AuditAction(caller, action);
    return absl::OkStatus();
  }

  const Client& client_;
  core::Broker& broker_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeService(const Client& client) {
  return std::make_unique<Service>(client);
}

}  // namespace barlease::rpc
