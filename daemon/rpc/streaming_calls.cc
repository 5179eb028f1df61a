#include "daemon/rpc/service.h"

#include <deque>
#include <mutex>

#include "daemon/core/calls.h"
#include "daemon/core/limits.h"
#include "daemon/rpc/audit.h"
#include "daemon/rpc/convert.h"

namespace barlease::rpc {
namespace {

// A reply stream that any thread can write to without waiting for the reader. The core may hold
// it past the call's end, from when on it ignores what it is given.
template <class Response>
class Stream : public grpc::ServerWriteReactor<Response>,
               public core::Watcher,
               public std::enable_shared_from_this<Stream<Response>> {
 public:
  Stream(const Client& client, grpc::CallbackServerContext& context, const char* method)
      : call_(client, context, method), backend_(client.backend), caller_(call_.caller()) {}

  // Returns this, which gRPC owns until OnDone.
  Stream* Open() {
    self_ = this->shared_from_this();
    const absl::Status status = call_.admitted().ok() ? Begin() : call_.admitted();
    if (!status.ok()) End(status);
    return this;
  }

  void OnEnd(const absl::Status& status) override { End(status); }

 protected:
  virtual absl::Status Begin() = 0;
  // The call is over.
  virtual void Close() = 0;

  void Send(Response response) {
    const std::lock_guard lock(mutex_);
    if (outcome_) return;
    if (absl::Status room = MakeRoom(); room.ok()) {
      queue_.push_back(std::move(response));
    } else {
      queue_.clear();
      outcome_ = std::move(room);
    }
    Pump();
  }

  // Ends the stream after all that has been sent. Only the first call counts.
  void End(const absl::Status& status) {
    const std::lock_guard lock(mutex_);
    if (outcome_) return;
    outcome_ = status;
    Pump();
  }

  absl::Status RunSlow(std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    if (outcome_) return absl::CancelledError();
    return call_.RunSlow([this, work = std::move(work)] {
      work();
      // The stream may last for days, and it no longer takes a thread.
      const std::lock_guard inner(mutex_);
      call_.EndSlow();
    });
  }

  Backend& backend() const { return backend_; }
  const core::Caller& caller() const { return caller_; }

 private:
  // The call's own share covers the first events, and each further run of them takes another.
  absl::Status MakeRoom() {
    constexpr size_t kEventsPerShare = 64;
    if (queue_.size() >= core::limits::kQueuedEvents) {
      return core::Error(Reason::kLimitExceeded,
                         "the reader fell %d events behind; call again, and read faster",
                         core::limits::kQueuedEvents);
    }
    if (queue_.size() / kEventsPerShare > shares_.size()) {
      ASSIGN_OR_RETURN(core::Charge share, call_.TakeShare());
      shares_.push_back(std::move(share));
    }
    return absl::OkStatus();
  }

  // gRPC never runs a reaction inside StartWrite or Finish, so they can be called under the lock.
  void Pump() {
    if (queue_.empty()) shares_.clear();
    if (busy_) return;
    if (!queue_.empty()) {
      busy_ = true;
      writing_ = std::move(queue_.front());
      queue_.pop_front();
      this->StartWrite(&writing_);
    } else if (outcome_) {
      busy_ = true;
      this->Finish(call_.Conclude(*outcome_));
    }
  }

  void OnWriteDone(bool ok) override {
    const std::lock_guard lock(mutex_);
    busy_ = false;
    if (!ok) {
      queue_.clear();
      outcome_ = absl::CancelledError();
    }
    Pump();
  }

  void OnCancel() override { End(absl::CancelledError()); }

  void OnDone() override {
    const std::shared_ptr<Stream> last = std::move(self_);
    {
      const std::lock_guard lock(mutex_);
      call_.Retire();
    }
    Close();
  }

  // Usable until Finish only, as it refers to the call and its connection.
  Call call_;
  Backend& backend_;
  const core::Caller caller_;
  std::shared_ptr<Stream> self_;

  std::mutex mutex_;
  std::deque<Response> queue_;
  std::vector<core::Charge> shares_;
  Response writing_;
  bool busy_ = false;
  std::optional<absl::Status> outcome_;
};

class WatchStream final : public Stream<v1::WatchEventsResponse> {
 public:
  WatchStream(const Client& client, grpc::CallbackServerContext& context, uint64_t session)
      : Stream(client, context, "WatchEvents") {
    if (session != 0) scope_.session = core::SessionId{session};
  }

  void OnStart(const core::WatchStart& start) override {
    v1::WatchEventsResponse response;
    Fill(start, *response.mutable_start());
    Send(std::move(response));
  }

  void OnEvent(const core::Event& event) override {
    v1::WatchEventsResponse response;
    Fill(event, *response.mutable_event());
    Send(std::move(response));
  }

 private:
  absl::Status Begin() override {
    return core::Watch(backend().broker, caller(), scope_, shared_from_this());
  }
  void Close() override { core::Unwatch(backend().broker, scope_, *this); }

  core::WatchScope scope_;
};

class HoldStream final : public Stream<v1::HoldLeaseResponse> {
 public:
  HoldStream(const Client& client, grpc::CallbackServerContext& context,
             v1::HoldLeaseRequest request)
      : Stream(client, context, "HoldLease"), request_(std::move(request)) {}

  void OnStart(const core::WatchStart& /*start*/) override {}

  void OnEvent(const core::Event& event) override {
    const auto& lease = std::get<core::LeaseInfo>(event);
    if (lease.state == LeaseState::kActive) return;
    const std::lock_guard lock(order_);
    if (announced_) {
      Forward(lease);
    } else {
      early_.push_back(lease);
    }
  }

 private:
  absl::Status Begin() override {
    ASSIGN_OR_RETURN(core::AcquireRequest request, ReadAcquire(request_));
    RETURN_IF_ERROR(core::CheckDmaLimits(Read(request_.limits())));
    ASSIGN_OR_RETURN(const core::SessionRecord session, backend().OpenSession(caller()));
    session_ = request.session = session.id;
    RETURN_IF_ERROR(core::Watch(backend().broker, caller(), Scope(), shared_from_this()));
    // Closing the session answers a request that still waits.
    core::AcquireLeases(
        backend().broker, caller(), request, [this, self = shared_from_this()](auto result) {
          const absl::Status status = result.ok() ? Granted(result->front()) : result.status();
          if (!status.ok()) Refuse(status);
        });
    return absl::OkStatus();
  }

  absl::Status Granted(const core::Acquired& acquired) {
    if (!request_.physical_address() && acquired.lease.terms.peer.empty()) {
      Announce(acquired, {});
      return absl::OkStatus();
    }
    return RunSlow([this, self = shared_from_this(), acquired] {
      if (const absl::Status status = AnnounceWithAddresses(acquired); !status.ok()) Refuse(status);
    });
  }

  absl::Status AnnounceWithAddresses(core::Acquired acquired) {
    core::Broker& broker = backend().broker;
    const core::LeaseRef ref{session_, acquired.lease.id};
    const core::DmaLimits limits = Read(request_.limits());
    const bool inherited = !acquired.lease.awaited_proofs.empty();
    v1::HoldLeaseResponse response;
    if (!acquired.lease.terms.peer.empty()) {
      ASSIGN_OR_RETURN(const core::BusAddresses bus,
                       core::GetBusAddress(broker, caller(), ref, limits));
      AuditAddresses(caller(), bus);
      acquired.lease = bus.lease;
      Fill(bus.extents, *response.mutable_bus_extents());
    }
    if (request_.physical_address()) {
      const auto physical = core::GetPhysicalAddress(broker, caller(), ref, limits);
      // No peer has heard the bus addresses, so they must leave no quarantine.
      if (!physical.ok() && !inherited)
        core::ReleaseLease(broker, caller(), ref, /*on_purpose=*/true).IgnoreError();
      RETURN_IF_ERROR(physical.status());
      AuditAddresses(caller(), ref.lease, physical->extents);
      acquired.lease.awaited_proofs = {Proof::kDeviceStopped};
      Fill(physical->extents, *response.mutable_extents());
    }
    Announce(acquired, std::move(response));
    return absl::OkStatus();
  }

  // The lease is gone before the caller hears that the call failed.
  void Refuse(const absl::Status& status) {
    Close();
    core::AfterCuts(backend().broker, session_,
                    [this, self = shared_from_this(), status] { End(status); });
  }

  void Announce(const core::Acquired& acquired, v1::HoldLeaseResponse response) {
    Fill(acquired, *response.mutable_acquired());
    const std::lock_guard lock(order_);
    Send(std::move(response));
    announced_ = true;
    for (const core::LeaseInfo& lease : early_) Forward(lease);
  }

  void Forward(const core::LeaseInfo& lease) {
    v1::HoldLeaseResponse response;
    Fill(lease, *response.mutable_event()->mutable_lease());
    Send(std::move(response));
    if (lease.state != LeaseState::kRevoking) End(absl::OkStatus());
  }

  void Close() override {
    if (session_ == core::SessionId{}) return;
    core::Unwatch(backend().broker, Scope(), *this);
    // A broker that stops must not end a lease that its holder knows of.
    if (backend().stopping && announced_) return;
    core::CloseSession(backend().broker, caller(), session_).IgnoreError();
  }

  core::WatchScope Scope() const { return {.session = session_, .own_changes = true}; }

  const v1::HoldLeaseRequest request_;
  core::SessionId session_{};
  // Guards `announced_` and `early_`, which keep events from overtaking the first message.
  std::mutex order_;
  std::atomic<bool> announced_ = false;
  std::vector<core::LeaseInfo> early_;
};

}  // namespace

grpc::ServerWriteReactor<v1::WatchEventsResponse>* StartWatchEvents(
    const Client& client, grpc::CallbackServerContext& context,
    const v1::WatchEventsRequest& request) {
  return std::make_shared<WatchStream>(client, context, request.session_id())->Open();
}

grpc::ServerWriteReactor<v1::HoldLeaseResponse>* StartHoldLease(
    const Client& client, grpc::CallbackServerContext& context,
    const v1::HoldLeaseRequest& request) {
  return std::make_shared<HoldStream>(client, context, request)->Open();
}

}  // namespace barlease::rpc
