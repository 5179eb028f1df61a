#include "barlease/lease.h"

#include <fcntl.h>

#include <algorithm>

#include "clients/cpp/control_plane/convert.h"
#include "clients/cpp/control_plane/lease_impl.h"
#include "clients/cpp/control_plane/mps.h"
#include "clients/cpp/control_plane/sides.h"
#include "clients/cpp/data_path/fail.h"

namespace barlease {
namespace {

using internal::Fail;
using internal::ThrowNoDescriptorSocket;
using Stub = internal::Transport::Stub;

// A restart of the broker voids tickets and breaks the connection that they are redeemed on.
constexpr int kTicketAttempts = 8;

}  // namespace

Lease::Impl::Impl(std::shared_ptr<internal::SessionState> session, const v1::Lease& granted,
                  const LeaseSpec& spec, const Addressing& addressing)
    : limits_(spec.dma_limits),
      addressing_(addressing),
      gpu_ordinal_(spec.gpu_ordinal),
      session_(std::move(session)),
      infos_{internal::Read(granted)},
      peer_may_know_(std::ranges::count(infos_.front().awaited_proofs, Proof::kDeviceStopped) !=
                     0) {
  info_ = &infos_.front();
  status_->granted = info();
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
    Release(/*on_purpose=*/!peer_may_know_, /*patient=*/false);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // It is released later, or ends with the session or the process.
  }
}

std::unique_lock<std::mutex> Lease::Impl::Lock() {
  internal::CheckNotForked();
  return std::unique_lock(calls_);
}

void Lease::Impl::Record(View view, std::optional<Enforcement> enforcement,
                         const std::optional<std::string>& why_quarantine) {
  std::map<View, Enforcement> views = info().views;
  views.erase(view);
  if (enforcement) views[view] = *enforcement;
  const std::string why = why_quarantine.value_or(info().why_quarantine);
  auto found = std::ranges::find_if(infos_, [&](const LeaseInfo& old) {
    return old.views == views && old.why_quarantine == why;
  });
  if (found == infos_.end()) {
    found = infos_.insert(found, info());
    found->views = std::move(views);
    found->why_quarantine = why;
  }
  info_ = &*found;
}

template <class Description>
Description Lease::Impl::Lend(View view, const std::optional<Description>& description) const {
  if (!internal::InForkedChild()) {
    const std::lock_guard lock(lent_);
    // A window that has been cut off reaches nobody's memory.
    const auto& views = info().views;
    const auto enforced = views.find(view);
    if (enforced == views.end() || enforced->second != Enforcement::kRevocable) {
      status_->CheckReserved();
    }
    if (description) return *description;
  }
  status_->CheckActive();
  Fail(Reason::kBadRequest,
       "lease {} has no {} view in this process; name it in the spec's views, or call Map",
       status_->granted.id, Name(view));
}

template <class Description>
void Lease::Impl::SetLent(std::optional<Description>& description,
                          const std::type_identity_t<std::optional<Description>>& value) {
  const std::lock_guard lock(lent_);
  description = value;
}

Window Lease::Impl::window() const { return Lend(View::kCpu, window_); }
GpuView Lease::Impl::gpu_view() const { return Lend(View::kGpu, gpu_view_); }
DmaBufView Lease::Impl::dma_buf() const { return Lend(View::kDmaBuf, dma_buf_view_); }

void Lease::Impl::SetUp(const LeaseSpec& spec, const v1::AcquiredLease& acquired) {
  for (int i = 0; i < acquired.tickets_size(); ++i) {
    if (spec.views[i] != View::kPeer) Map(spec.views[i], acquired.tickets(i));
  }
  if (spec.vfio_container != -1) PassContainer(spec.vfio_container);
  if (!spec.peer.empty()) {
    const BusExtent first = BusExtents().front();
    if (const std::optional<BusExtent> range = AskedRange())
      internal::CheckLiesIn(*range, first.address);
  }
  if (spec.resident_loop) WarnOfStalls(acquired.other_resident_loops());
}

void Lease::Impl::WarnOfStalls(uint32_t other_loops) const {
  const std::optional<bool> under_mps = gpu_ ? gpu_->UnderMps() : std::nullopt;
  if (under_mps == true) return;
  for (const DeviceInfo& device : session_->Devices()) {
    if (device.name != info().device) continue;
    const std::string warning = internal::WarnOfStalls(device, other_loops, under_mps);
    if (!warning.empty()) session_->Warn(warning);
  }
}

void Lease::Impl::Map(View view, uint64_t ticket) {
  if (view == View::kPeer) {
    BusExtents();
    return;
  }
  const auto lock = Lock();
  status_->CheckActive();
  if (info().views.contains(view)) return;
  if (view == View::kGpu) session_->JoinMpsByDefault({.views = {{info().device, gpu_ordinal_}}});
  try {
    WithTicket(view, ticket,
               [&](v1::RedeemTicketRequest& request) { return TryMap(view, request); });
  } catch (const std::exception&) {
    // The broker counts a view from when it sends the descriptor, whatever becomes of that here.
    try {
      DropView(view);
      ReportUnmapped(view, internal::Hasty());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the release will tell it.
    }
    throw;
  }
}

std::optional<BusExtent> Lease::Impl::AskedRange() const {
  return addressing_.bus_address ? BusExtent{*addressing_.bus_address, 0} : addressing_.bus_range;
}

void Lease::Impl::PassContainer(int container) {
  if (fcntl(container, F_GETFD) < 0) {
    Fail(Reason::kBadRequest,
         "vfio_container is {}, which is no open descriptor; pass the one of /dev/vfio/vfio",
         container);
  }
  const std::string doubt =
      internal::CheckContainer(info().peer, container, addressing_.vfio_group);
  if (!doubt.empty()) session_->Warn(doubt);
  const std::optional<BusExtent> range = AskedRange();
  const auto lock = Lock();
  through_vfio_ = true;
  WithTicket(View::kPeer, 0, [&](v1::RedeemTicketRequest& request) {
    v1::VfioContainer& asked = *request.mutable_vfio_container();
    internal::Fill(limits_, *asked.mutable_limits());
    if (range) {
      asked.mutable_bus_range()->set_address(static_cast<uint64_t>(range->address));
      asked.mutable_bus_range()->set_length(range->length);
    }
    return session_->transport().Redeem(request, container, [](const auto&, const UniqueFd&) {});
  });
}

void Lease::Impl::WithTicket(View view, uint64_t ticket, const Redeemer& redeem) {
  for (int attempt = 0; attempt < kTicketAttempts; ++attempt, ticket = 0) {
    if (ticket == 0) {
      auto asking = NewRequest<v1::MapLeaseRequest>();
      asking.set_view(ToWire(view));
      ticket = session_->transport().Call(&Stub::MapLease, asking).ticket();
    }
    v1::RedeemTicketRequest request;
    request.set_ticket(ticket);
    try {
      if (redeem(request)) return;
    } catch (const NotFoundError& error) {
      if (error.typed_reason() != Reason::kTicketNotFound) throw;
    }
  }
  ThrowNoDescriptorSocket();
}

bool Lease::Impl::TryMap(View view, v1::RedeemTicketRequest& request) {
  v1::RedeemTicketResponse answer;
  Mapping mapping;
  UniqueFd allocation;
  // A GPU view of host memory is a window too. Mapping keeps a window from a forked child.
  request.set_private_window(view == View::kCpu || (view == View::kGpu && info().device == "host"));
  const std::string name = "lease " + std::to_string(info().id);
  const bool redeemed =
      session_->transport().Redeem(request, -1, [&](const auto& response, UniqueFd fd) {
        answer = response;
        if (!response.has_window()) {
          allocation = std::move(fd);
          return;
        }
        const v1::WindowMapping& window = response.window();
        mapping = Mapping(fd.get(), window.mmap_offset(), window.mmap_length(), window.writable(),
                          addressing_.window_alignment);
        if (!mapping) internal::FailToMap(name, window.mmap_length());
      });
  if (!redeemed) return false;

  const v1::WindowMapping& window = answer.window();
  const uint64_t length = status_->granted.length;
  Enforcement enforcement = Enforcement::kQuarantine;
  if (view == View::kCpu) {
    mapping_ = std::move(mapping);
    enforcement = FromWire(window.enforcement());
    // The shim maps the pages at the first touch, which must not fall into a control loop.
    if (enforcement == Enforcement::kRevocable) TryLoad(mapping_.data());
    if (enforcement != Enforcement::kRevocable && window.writable())
      suspicion_.emplace(window.write_combined());
    SetLent(window_, Window(mapping_.data() + window.lease_offset(), length, window.writable(),
                            window.write_combined()));
    listing_ = internal::ListWindow(*window_, session_, status_);
  } else if (view == View::kDmaBuf) {
    dma_buf_ = std::move(allocation);
    SetLent(dma_buf_view_, DmaBufView{dma_buf_.get(), answer.dma_buf().lease_offset(), length});
  } else {
    const v1::CudaAllocation& cuda = answer.cuda_allocation();
    gpu_ = allocation ? std::make_unique<internal::GpuMapping>(allocation.get(), cuda.gpu_uuid(),
                                                               cuda.size_bytes(),
                                                               cuda.lease_offset(), gpu_ordinal_)
                      : std::make_unique<internal::GpuMapping>(std::move(mapping),
                                                               window.lease_offset(), gpu_ordinal_);
    SetLent(gpu_view_, gpu_->view(length));
  }
  Record(view, enforcement);
  return true;
}

void Lease::Impl::DropView(View view) {
  if (view == View::kCpu) {
    if (mapping_ && window_ && window_->write_combined() && window_->writable())
      DrainStores(mapping_.data());
    SetLent(window_, std::nullopt);
    listing_.reset();
    suspicion_.reset();
    mapping_.Reset();
  } else if (view == View::kDmaBuf) {
    SetLent(dma_buf_view_, std::nullopt);
    dma_buf_.Reset();
  } else if (view != View::kGpu) {
    return;
  } else if (gpu_ && !gpu_->Unmap()) {
    Fail(Reason::kSystemError,
         "CUDA will not unmap the GPU view of lease {}, as after a fault in a kernel; the range "
         "comes free when this process exits",
         status_->granted.id);
  } else {
    SetLent(gpu_view_, std::nullopt);
    gpu_.reset();
  }
  if (info().views.contains(view)) Record(view, std::nullopt);
}

void Lease::Impl::ReportUnmapped(View view, const internal::CallOptions& options) {
  auto request = NewRequest<v1::UnmapLeaseRequest>();
  request.set_view(ToWire(view));
  // It is never left for later, when it would vouch for a window that has been mapped since.
  session_->transport().Call(&Stub::UnmapLease, request, options);
}

void Lease::Impl::AwaitGpuWork(std::optional<cuda::Stream> stream) {
  const auto lock = Lock();
  if (gpu_ && stream) gpu_->WaitForStream(*stream);
  if (gpu_ && !stream) gpu_->WaitForQueuedWork();
}

void Lease::Impl::Unmap(View view) {
  const auto lock = Lock();
  if (!session_) return;
  DropView(view);
  ReportUnmapped(view, {});
}

template <class Method, class Request>
auto Lease::Impl::AskAddresses(Method method, const Request& request, UniqueFd& anchor) {
  for (int attempt = 0; attempt < kTicketAttempts; ++attempt) {
    auto response = session_->transport().Call(method, request);
    if (anchor || response.anchor_ticket() == 0) return response;
    v1::RedeemTicketRequest redeeming;
    redeeming.set_ticket(response.anchor_ticket());
    const auto keep = [&](const auto&, UniqueFd fd) { anchor = std::move(fd); };
    try {
      if (session_->transport().Redeem(redeeming, -1, keep)) return response;
    } catch (const NotFoundError&) {
      continue;
    }
  }
  ThrowNoDescriptorSocket();
}

std::vector<Extent> Lease::Impl::PhysicalExtents(const DmaLimits& limits) {
  const auto lock = Lock();
  status_->CheckActive();
  auto request = NewRequest<v1::GetPhysicalAddressRequest>();
  internal::Fill(limits, *request.mutable_limits());
  return internal::Read(AskAddresses(&Stub::GetPhysicalAddress, request, anchor_).extents());
}

std::vector<BusExtent> Lease::Impl::BusExtents() {
  const auto lock = Lock();
  status_->CheckActive();
  auto request = NewRequest<v1::GetBusAddressRequest>();
  internal::Fill(limits_, *request.mutable_limits());
  const auto response = AskAddresses(&Stub::GetBusAddress, request, peer_anchor_);
  const LeaseInfo latest = internal::Read(response.lease());
  Record(View::kPeer, latest.views.at(View::kPeer), latest.why_quarantine);
  std::vector<BusExtent> extents;
  for (const v1::Extent& extent : response.extents()) {
    extents.push_back({BusAddress{extent.address()}, extent.length()});
  }
  return extents;
}

LeaseState Lease::Impl::Release(bool on_purpose, bool patient) {
  internal::CheckNotForked();
  // Both of these can wait for a callback that calls this lease, so they happen outside the lock:
  // silencing `on_lost`, and dropping the session's last owner.
  status_->Silence();
  std::shared_ptr<internal::SessionState> session;
  const auto lock = Lock();
  if (!session_) return status_->state;
  status_->End(on_purpose ? EndCause::kReleased : EndCause::kAbandoned);
  const bool keep_window = !on_purpose && suspicion_ && suspicion_->MayHavePages();
  if (keep_window) {
    mapping_.Forget();
    session_->Warn(internal::VfioSuspicion::Warning(status_->granted.id));
  }
  // The broker takes the request as proof that the windows are unmapped.
  DropView(View::kCpu);
  DropView(View::kDmaBuf);
  if (!gpu_ || gpu_->Unmap()) DropView(View::kGpu);
  auto request = NewRequest<v1::ReleaseLeaseRequest>();
  request.set_keep_gpu_view(gpu_ != nullptr);
  request.set_keep_window(keep_window);
  request.set_abandon(!on_purpose);
  session = std::move(session_);
  session->monitor().Forget(status_->granted.id);
  std::array anchors = {std::move(anchor_), std::move(peer_anchor_)};
  // A broker that has lost the lease has left it in the container, which holds no memory by itself.
  // The memory must then stay for as long as this process does.
  const auto keep_memory = [&] {
    const bool ended_by_holder =
        status_->cause == EndCause::kReleased || status_->cause == EndCause::kAbandoned;
    if (through_vfio_ && (ended_by_holder || status_->maybe_lost_by_broker)) {
      std::ignore = anchors[1].Release();
    }
  };
  try {
    const auto response = session->transport().Call(
        &Stub::ReleaseLease, request, patient ? internal::CallOptions() : internal::Hasty());
    status_->state = FromWire(response.lease().state());
  } catch (const LeaseLostError&) {
    keep_memory();
    return LeaseState::kEnded;
  } catch (const Error&) {
    keep_memory();
    session->monitor().GiveBackLater(&Stub::ReleaseLease, request);
    throw;
  }
  return status_->state;
}

Lease::Lease(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Lease::Lease(Lease&& other) noexcept = default;
Lease& Lease::operator=(Lease&& other) noexcept = default;
Lease::~Lease() = default;

const LeaseInfo& Lease::info() const { return impl_->info(); }
LeaseState Lease::state() const { return impl_->status()->state; }
void Lease::CheckActive() const { impl_->status()->CheckActive(); }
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
