#include "barlease/lease.h"

#include <cerrno>

#include "clients/cpp/src/convert.h"
#include "clients/cpp/src/fail.h"
#include "clients/cpp/src/lease_impl.h"
#include "common/unix_socket.h"

namespace barlease {
namespace {

using internal::Fail;
using Stub = internal::Transport::Stub;

// A restart of the broker voids tickets and breaks the connection that they are redeemed on.
constexpr int kTicketAttempts = 8;

[[noreturn]] void ThrowNoDescriptorSocket() {
  Fail(grpc::UNAVAILABLE, "BROKER_UNAVAILABLE",
       "the broker's descriptor socket, its own path plus \".fd\", does not answer; in a "
       "container, mount the socket's whole folder");
}

}  // namespace

Lease::Impl::Impl(std::shared_ptr<internal::SessionState> session, const v1::Lease& granted)
    : session_(std::move(session)) {
  status_->granted = internal::Read(granted);
  session_->monitor().Track(status_);
}

Lease::Impl::~Impl() {
  if (internal::InForkedChild()) {
    mapping_.Forget();
    std::ignore = gpu_.release();
    return;
  }
  try {
    Release(/*on_purpose=*/false);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // It is released later, or ends with the session or the process.
  }
}

void Lease::Impl::Arm(std::function<void(const LeaseInfo&)> on_lost) {
  if (!status_->Arm(std::move(on_lost))) CheckActive();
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

void Lease::Impl::Map(View view, uint64_t ticket) {
  CheckActive();
  if (view == View::kCpu ? window_.has_value() : gpu_ != nullptr) return;
  for (int attempt = 0; attempt < kTicketAttempts; ++attempt, ticket = 0) {
    if (ticket == 0) {
      auto request = NewRequest<v1::MapLeaseRequest>();
      request.set_view(static_cast<v1::ViewKind>(view));
      ticket = session_->transport().Call(&Stub::MapLease, request).ticket();
    }
    try {
      if (TryMap(view, ticket)) return;
    } catch (const NotFoundError&) {
      continue;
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
    return true;
  }
  try {
    gpu_ = allocation
               ? std::make_unique<internal::GpuMapping>(answer.cuda_allocation(), allocation.get())
               : std::make_unique<internal::GpuMapping>(std::move(mapping), window.lease_offset());
  } catch (const Error&) {
    // The broker counts the view from when it gave the descriptor.
    allocation.Reset();
    Unmap(view);
    throw;
  }
  return true;
}

void Lease::Impl::DropView(View view) {
  if (view == View::kCpu) {
    // The next holder must not see this one's stores arrive late.
    if (window_ && window_->write_combined() && window_->writable()) window_->Flush();
    window_.reset();
    mapping_.Reset();
  } else if (gpu_ && !gpu_->Unmap()) {
    Fail(grpc::INTERNAL, "SYSTEM_ERROR",
         "CUDA will not unmap the GPU view of lease %d, as after a fault in a kernel; the range "
         "comes free when this process exits",
         status_->granted.id);
  } else {
    gpu_.reset();
  }
}

void Lease::Impl::Unmap(View view) {
  internal::CheckNotForked();
  if (!session_) return;
  DropView(view);
  auto request = NewRequest<v1::UnmapLeaseRequest>();
  request.set_view(static_cast<v1::ViewKind>(view));
  session_->transport().Call(&Stub::UnmapLease, request);
}

std::vector<Extent> Lease::Impl::PhysicalExtents(const DmaLimits& limits) {
  CheckActive();
  auto request = NewRequest<v1::GetPhysicalAddressRequest>();
  internal::Fill(limits, *request.mutable_limits());
  for (int attempt = 0; attempt < kTicketAttempts; ++attempt) {
    const auto response = session_->transport().Call(&Stub::GetPhysicalAddress, request);
    try {
      if (anchor_ || session_->transport().Redeem(
                         response.anchor_ticket(),
                         [&](const auto&, UniqueFd fd) { anchor_ = std::move(fd); })) {
        return internal::Read(response.extents());
      }
    } catch (const NotFoundError&) {
      continue;
    }
  }
  ThrowNoDescriptorSocket();
}

LeaseState Lease::Impl::Release(bool on_purpose) {
  internal::CheckNotForked();
  status_->Silence();
  if (!session_) return status_->state;
  DropView(View::kCpu);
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
  const UniqueFd anchor = std::move(anchor_);
  try {
    const auto response = session->transport().Call(
        &Stub::ReleaseLease, request, on_purpose ? internal::CallOptions() : internal::Hasty());
    status_->state = static_cast<LeaseState>(response.lease().state());
  } catch (const LeaseLostError&) {
    return LeaseState::kEnded;
  } catch (const Error&) {
    session->monitor().ReleaseLater(request);
    throw;
  }
  return status_->state;
}

Lease::Lease(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Lease::Lease(Lease&& other) noexcept = default;
Lease& Lease::operator=(Lease&& other) noexcept = default;
Lease::~Lease() = default;

const LeaseInfo& Lease::info() const { return impl_->status().granted; }
LeaseState Lease::state() const { return impl_->status().state; }
void Lease::CheckActive() const { impl_->CheckActive(); }
Window Lease::window() const { return impl_->window(); }
GpuView Lease::gpu_view() const { return impl_->gpu_view(); }
void Lease::Map(View view) { impl_->Map(view, 0); }
void Lease::Unmap(View view) { impl_->Unmap(view); }
std::vector<Extent> Lease::PhysicalExtents(const DmaLimits& limits) {
  return impl_->PhysicalExtents(limits);
}
LeaseState Lease::Release() { return impl_->Release(/*on_purpose=*/true); }

}  // namespace barlease
