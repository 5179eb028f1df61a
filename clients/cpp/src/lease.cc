#include "barlease/lease.h"

#include <fcntl.h>

#include <atomic>
#include <cerrno>

#include "clients/cpp/src/convert.h"
#include "clients/cpp/src/fail.h"
#include "clients/cpp/src/lease_impl.h"
#include "clients/cpp/src/mps.h"
#include "common/unix_socket.h"

namespace barlease {
namespace {

using internal::Fail;
using internal::ThrowNoDescriptorSocket;
using Stub = internal::Transport::Stub;

// A restart of the broker voids tickets and breaks the connection that they are redeemed on.
constexpr int kTicketAttempts = 8;

}  // namespace

Lease::Impl::Impl(std::shared_ptr<internal::SessionState> session, const v1::Lease& granted,
                  const LeaseSpec& spec)
    : session_(std::move(session)),
      info_(internal::Read(granted)),
      limits_(spec.dma_limits),
      gpu_ordinal_(spec.gpu_ordinal),
      device_may_know_(!info_.awaited_proofs.empty()) {
  status_->granted = info_;
  session_->monitor().Track(status_);
}

Lease::Impl::~Impl() {
  if (internal::InForkedChild()) {
    mapping_.Forget();
    std::ignore = gpu_.release();
    return;
  }
  try {
    // An acquisition that failed half way must leave no quarantine.
    Release(/*on_purpose=*/!device_may_know_, /*patient=*/false);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // It is released later, or ends with the session or the process.
  }
}

void Lease::Impl::Arm(std::function<void(const LeaseInfo&)> on_lost) {
  if (!status_->Arm(std::move(on_lost))) CheckActive();
  device_may_know_ = true;
}

void Lease::Impl::CheckActive() const {
  const LeaseState state = status_->state;
  if (state == LeaseState::kActive) return;
  Fail(grpc::FAILED_PRECONDITION, "LEASE_LOST",
       "lease %d on \"%s\" is %s (%s); stop using the range, release it, and acquire it again",
       status_->granted.id, status_->granted.buffer, Name(state), Name(status_->cause));
}

void Lease::Impl::ThrowNotMapped(View view) const {
  CheckActive();
  Fail(grpc::INVALID_ARGUMENT, "BAD_REQUEST",
       "lease %d has no %s view in this process; name it in the spec's views, or call Map",
       status_->granted.id, Name(view));
}

Window Lease::Impl::window() const {
  if (!window_ || internal::InForkedChild()) ThrowNotMapped(View::kCpu);
  return *window_;
}

GpuView Lease::Impl::gpu_view() const {
  if (!gpu_ || internal::InForkedChild()) ThrowNotMapped(View::kGpu);
  return gpu_->view(status_->granted.length);
}

DmaBufView Lease::Impl::dma_buf() const {
  if (!dma_buf_ || internal::InForkedChild()) ThrowNotMapped(View::kDmaBuf);
  return {dma_buf_.get(), dma_buf_offset_, info_.length};
}

std::vector<DeviceInfo> Lease::Impl::Devices() const {
  return internal::Read(
      session_->transport().Call(&Stub::ListDevices, v1::ListDevicesRequest()).devices());
}

void Lease::Impl::JoinMps() const {
  if (session_->join_mps() && !internal::MpsIsSettled()) internal::JoinMps(Devices(), info_.device);
}

void Lease::Impl::WarnOfStalls(uint32_t other_loops) const {
  const std::optional<bool> under_mps = gpu_ ? gpu_->UnderMps() : std::nullopt;
  if (!info_.resident_loop || under_mps == true) return;
  for (const DeviceInfo& device : Devices()) {
    if (device.name != info_.device) continue;
    const std::string warning = internal::WarnOfStalls(
        device.name, other_loops, !device.mps_pipe_directory.empty(), under_mps);
    if (!warning.empty()) session_->Warn(warning);
  }
}

void Lease::Impl::Map(View view, uint64_t ticket) {
  CheckActive();
  if (view == View::kGpu) JoinMps();
  if (view == View::kPeer) {
    BusExtents();
  } else if (!info_.views.contains(view)) {
    WithTicket(view, ticket, [&](uint64_t fresh) { return TryMap(view, fresh); });
  }
}

void Lease::Impl::PassContainer(int container) {
  if (fcntl(container, F_GETFD) < 0) {
    Fail(grpc::INVALID_ARGUMENT, "BAD_REQUEST",
         "vfio_container is %d, which is no open descriptor; pass the one of /dev/vfio/vfio",
         container);
  }
  through_vfio_ = true;
  WithTicket(View::kPeer, 0, [&](uint64_t ticket) {
    v1::RedeemTicketRequest request;
    request.set_ticket(ticket);
    internal::Fill(limits_, *request.mutable_vfio_container()->mutable_limits());
    return session_->transport().Redeem(request, container, [](const auto&, const UniqueFd&) {});
  });
}

void Lease::Impl::WithTicket(View view, uint64_t ticket,
                             const std::function<bool(uint64_t)>& redeem) {
  for (int attempt = 0; attempt < kTicketAttempts; ++attempt, ticket = 0) {
    if (ticket == 0) {
      auto request = NewRequest<v1::MapLeaseRequest>();
      request.set_view(static_cast<v1::ViewKind>(view));
      ticket = session_->transport().Call(&Stub::MapLease, request).ticket();
    }
    try {
      if (redeem(ticket)) return;
    } catch (const NotFoundError& error) {
      if (error.reason() != "TICKET_NOT_FOUND") throw;
    }
  }
  ThrowNoDescriptorSocket();
}

bool Lease::Impl::TryMap(View view, uint64_t ticket) {
  v1::RedeemTicketResponse answer;
  Mapping mapping;
  UniqueFd allocation;
  const bool redeemed =
      session_->transport().Redeem(ticket, [&](const auto& response, UniqueFd fd) {
        answer = response;
        if (!response.has_window()) {
          allocation = std::move(fd);
          return;
        }
        const v1::WindowMapping& window = response.window();
        mapping = Mapping(fd.get(), window.mmap_offset(), window.mmap_length(), window.writable());
        if (!mapping && errno == ESTALE) {
          Fail(grpc::FAILED_PRECONDITION, "LEASE_LOST",
               "lease %d has just been revoked; acquire the range again", info_.id);
        }
        if (!mapping) {
          Fail(grpc::INTERNAL, "SYSTEM_ERROR",
               "cannot map a window of %d bytes: %s; see `ulimit -v` and vm.max_map_count",
               window.mmap_length(), ErrnoText(errno));
        }
      });
  if (!redeemed) return false;

  const v1::WindowMapping& window = answer.window();
  if (view == View::kCpu) {
    mapping_ = std::move(mapping);
    window_.emplace(mapping_.data() + window.lease_offset(), status_->granted.length,
                    window.writable(), window.write_combined());
    info_.views[view] = static_cast<Enforcement>(window.enforcement());
    // The shim maps the pages at the first touch, which must not fall into a control loop.
    if (window.enforcement() == v1::ENFORCEMENT_REVOCABLE) TryLoad(mapping_.data());
    return true;
  }
  if (view == View::kDmaBuf) {
    dma_buf_ = std::move(allocation);
    dma_buf_offset_ = answer.dma_buf().lease_offset();
    info_.views[view] = Enforcement::kQuarantine;
    return true;
  }
  try {
    gpu_ = allocation ? std::make_unique<internal::GpuMapping>(answer.cuda_allocation(),
                                                               allocation.get(), gpu_ordinal_)
                      : std::make_unique<internal::GpuMapping>(std::move(mapping),
                                                               window.lease_offset(), gpu_ordinal_);
  } catch (const Error&) {
    // The broker counts the view from when it gave the descriptor.
    allocation.Reset();
    Unmap(view);
    throw;
  }
  info_.views[view] = Enforcement::kQuarantine;
  return true;
}

void Lease::Impl::DropView(View view) {
  if (view == View::kCpu) {
    // The next holder must not see this one's stores arrive late. The fence sends them on their
    // way, and the load returns behind them. The window may have been revoked.
    if (window_ && window_->write_combined() && window_->writable()) {
      std::atomic_thread_fence(std::memory_order_seq_cst);
      TryLoad(mapping_.data());
    }
    window_.reset();
    mapping_.Reset();
  } else if (view == View::kDmaBuf) {
    dma_buf_.Reset();
  } else if (view != View::kGpu) {
    return;
  } else if (gpu_ && !gpu_->Unmap()) {
    Fail(grpc::INTERNAL, "SYSTEM_ERROR",
         "CUDA will not unmap the GPU view of lease %d, as after a fault in a kernel; the range "
         "comes free when this process exits",
         status_->granted.id);
  } else {
    gpu_.reset();
  }
  info_.views.erase(view);
}

void Lease::Impl::Unmap(View view) {
  internal::CheckNotForked();
  if (!session_) return;
  DropView(view);
  auto request = NewRequest<v1::UnmapLeaseRequest>();
  request.set_view(static_cast<v1::ViewKind>(view));
  session_->transport().Call(&Stub::UnmapLease, request);
}

template <class Method, class Request>
auto Lease::Impl::AskAddresses(Method method, const Request& request, UniqueFd& anchor) {
  for (int attempt = 0; attempt < kTicketAttempts; ++attempt) {
    auto response = session_->transport().Call(method, request);
    try {
      if (anchor || response.anchor_ticket() == 0 ||
          session_->transport().Redeem(response.anchor_ticket(),
                                       [&](const auto&, UniqueFd fd) { anchor = std::move(fd); })) {
        return response;
      }
    } catch (const NotFoundError&) {
      continue;
    }
  }
  ThrowNoDescriptorSocket();
}

std::vector<Extent> Lease::Impl::PhysicalExtents(const DmaLimits& limits) {
  CheckActive();
  auto request = NewRequest<v1::GetPhysicalAddressRequest>();
  internal::Fill(limits, *request.mutable_limits());
  return internal::Read(AskAddresses(&Stub::GetPhysicalAddress, request, anchor_).extents());
}

std::vector<BusExtent> Lease::Impl::BusExtents() {
  CheckActive();
  auto request = NewRequest<v1::GetBusAddressRequest>();
  internal::Fill(limits_, *request.mutable_limits());
  const auto response = AskAddresses(&Stub::GetBusAddress, request, peer_anchor_);
  const LeaseInfo latest = internal::Read(response.lease());
  info_.views[View::kPeer] = latest.views.at(View::kPeer);
  info_.why_quarantine = latest.why_quarantine;
  std::vector<BusExtent> extents;
  for (const v1::Extent& extent : response.extents()) {
    extents.push_back({BusAddress{extent.address()}, extent.length()});
  }
  return extents;
}

LeaseState Lease::Impl::Release(bool on_purpose, bool patient) {
  internal::CheckNotForked();
  status_->Silence();
  if (!session_) return status_->state;
  DropView(View::kCpu);
  DropView(View::kDmaBuf);
  if (gpu_ && gpu_->Unmap()) gpu_.reset();
  auto request = NewRequest<v1::ReleaseLeaseRequest>();
  request.set_keep_gpu_view(gpu_ != nullptr);
  request.set_abandon(!on_purpose);
  const std::shared_ptr<internal::SessionState> session = std::move(session_);
  session->monitor().Forget(status_->granted.id);
  if (status_->state == LeaseState::kActive) {
    status_->cause = on_purpose ? EndCause::kReleased : EndCause::kAbandoned;
  }
  status_->state = LeaseState::kEnded;
  std::array anchors = {std::move(anchor_), std::move(peer_anchor_)};
  // A broker that has lost the lease has left it in the container, which holds no memory by itself.
  // The memory must then stay for as long as this process does.
  const auto keep_memory = [&] {
    if (through_vfio_ &&
        (status_->cause <= EndCause::kAbandoned || status_->cause == EndCause::kBrokerRestarted)) {
      std::ignore = anchors[1].Release();
    }
  };
  try {
    const auto response = session->transport().Call(
        &Stub::ReleaseLease, request, patient ? internal::CallOptions() : internal::Hasty());
    status_->state = static_cast<LeaseState>(response.lease().state());
  } catch (const LeaseLostError&) {
    keep_memory();
    return LeaseState::kEnded;
  } catch (const Error&) {
    keep_memory();
    session->monitor().ReleaseLater(request);
    throw;
  }
  return status_->state;
}

Lease::Lease(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Lease::Lease(Lease&& other) noexcept = default;
Lease& Lease::operator=(Lease&& other) noexcept = default;
Lease::~Lease() = default;

const LeaseInfo& Lease::info() const { return impl_->info(); }
LeaseState Lease::state() const { return impl_->status().state; }
void Lease::CheckActive() const { impl_->CheckActive(); }
Window Lease::window() const { return impl_->window(); }
GpuView Lease::gpu_view() const { return impl_->gpu_view(); }
DmaBufView Lease::dma_buf() const { return impl_->dma_buf(); }
void Lease::Map(View view) { impl_->Map(view, 0); }
void Lease::Unmap(View view) { impl_->Unmap(view); }
std::vector<BusExtent> Lease::BusExtents() { return impl_->BusExtents(); }
std::vector<Extent> Lease::PhysicalExtents(const DmaLimits& limits) {
  return impl_->PhysicalExtents(limits);
}
LeaseState Lease::Release() { return impl_->Release(/*on_purpose=*/true, /*patient=*/true); }

}  // namespace barlease
