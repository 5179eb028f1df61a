#include "clients/cpp/control_plane/stream_side.h"

#include "clients/cpp/control_plane/convert.h"
#include "clients/cpp/control_plane/lease_impl.h"
#include "clients/cpp/data_path/fail.h"
#include "clients/cpp/data_path/stream/slots.h"

namespace barlease::internal {
namespace {

LeaseSpec WholeStream(const std::string& name, LeaseSpec spec, bool writes) {
  spec.buffer = name;
  spec.offset = 0;
  spec.length.reset();
  spec.access = writes ? Access::kWrite : Access::kRead;
  if (std::ranges::count(spec.views, View::kCpu) == 0) spec.views.push_back(View::kCpu);
  // Each call tells of a loss, so only a peer's driver needs the session's warning.
  if (!spec.on_lost && spec.peer.empty()) spec.on_lost = [](const LeaseInfo&) {};
  // The other limits hold for each slot, and not for the whole buffer.
  spec.dma_limits = {.address_mask = spec.dma_limits.address_mask};
  return spec;
}

}  // namespace

StreamSide::StreamSide(const Session& session, const std::string& name, const LeaseSpec& spec,
                       const Addressing& addressing, Duration wait, v1::JoinStreamRequest join,
                       const v1::CreateStreamRequest* again)
    : lease(
          session.AcquireAt(WholeStream(name, spec, join.policy() == v1::READER_POLICY_UNSPECIFIED),
                            addressing, wait)),
      window(lease.window()),
      only_cpu(spec.peer.empty() && !lease.info().views.contains(View::kGpu)),
      session_(session),
      status_(lease.impl_->status()),
      limits_(spec.dma_limits) {
  try {
    if (lease.info().views.contains(View::kGpu) && window.write_combined())
      engines_.emplace(CopyTarget{window.size(), window.writable(), window, lease.gpu_view()});
    if (again != nullptr) session.state_->transport().Call(&Transport::Stub::CreateStream, *again);
    join.set_session_id(session.state_->id());
    join.set_lease_id(lease.info().id);
    const auto joined = session.state_->transport().Call(&Transport::Stub::JoinStream, join);
    info = Read(joined.stream());
    geometry = GeometryOf(info.description, info.frame_bytes);
    pages.emplace(lease.info().id, joined.seat());
    for (int i = 0; i < joined.pages_size(); ++i) {
      const StreamPage page = FromWire(joined.pages(i));
      OpenPage(page, [&](int fd, bool writable) { pages->Map(page, fd, writable); });
    }
    if (!spec.peer.empty()) SlotExtents(0);
  } catch (const Error&) {
    // No peer has been told of these addresses, unless they were taken over.
    if (!spec.take_over) lease.impl_->TakeBack();
    throw;
  }
}

void StreamSide::CreateAndJoin(const Session& session, const v1::CreateStreamRequest& request,
                               const std::function<void(const v1::CreateStreamRequest*)>& join) {
  v1::CreateStreamRequest whole = request;
  whole.set_session_id(session.state_->id());
  session.state_->monitor().DoChores();
  for (bool first = true;
       !session.state_->transport().Call(&Transport::Stub::CreateStream, whole).created();
       first = false) {
    try {
      return join(&whole);
    } catch (const Error& error) {
      // A transient stream has ended with its last writer, so this one creates it anew.
      const Reason reason = error.typed_reason();
      if (!first || (reason != Reason::kBufferNotFound && reason != Reason::kLeaseLost)) throw;
    }
  }
  try {
    join(nullptr);
  } catch (const Error&) {
    try {
      session.DeleteStream(request.name());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): another side has joined it.
    }
    throw;
  }
}

void StreamSide::OpenPage(StreamPage page, const std::function<void(int, bool)>& use) {
  v1::RedeemTicketRequest request;
  request.mutable_stream_page()->set_session_id(session_->state_->id());
  request.mutable_stream_page()->set_lease_id(lease.info().id);
  request.mutable_stream_page()->set_page(ToWire(page));
  session_->state_->transport().RedeemPatiently(
      request, -1,
      [&](const auto& answer, const UniqueFd& fd) { use(fd.get(), answer.window().writable()); });
}

bool StreamSide::OutlastsStream() const {
  const auto& views = lease.info().views;
  const auto enforced = views.find(View::kCpu);
  return status_->cause == EndCause::kBufferDeleted && enforced != views.end() &&
         (enforced->second != Enforcement::kRevocable || !ended());
}

StreamSlot StreamSide::SlotOf(uint64_t number, uint64_t length) const {
  const uint32_t index = geometry.SlotOf(number);
  return {number, index, window.Subwindow(geometry.SlotOffset(index), length)};
}

DevicePointer StreamSide::LendToGpu(uint64_t number, void* cuda_stream) {
  const DevicePointer whole = lease.gpu_view().pointer;
  on_gpu_.emplace(number, cuda_stream);
  return {whole.value + geometry.SlotOffset(geometry.SlotOf(number))};
}

void StreamSide::AwaitGpu(uint64_t number) {
  for (auto it = on_gpu_.lower_bound({number, nullptr}); it != on_gpu_.end() && it->first == number;
       it = on_gpu_.erase(it))
    lease.impl_->AwaitGpuWork(static_cast<cuda::Stream>(it->second));
}

void StreamSide::AwaitAllOnGpu() noexcept {
  if (on_gpu_.empty()) return;
  on_gpu_.clear();
  try {
    // Their CUDA streams may have been destroyed by now.
    lease.impl_->AwaitGpuWork(std::nullopt);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): CUDA has failed, so nothing runs.
  }
}

std::vector<BusExtent> StreamSide::SlotExtents(uint32_t index) {
  CheckActive();
  if (extents_.empty()) extents_ = lease.BusExtents();
  return ExtentsOfSlot(geometry, index, extents_, limits_);
}

bool StreamSide::CopiesByDma(const CopyOrder& order) const {
  return engines_ && DmaIsFaster(order);
}

void StreamSide::CopyByDma(const CopyOrder& order) {
  engines_->Wait(engines_->Start(order, Engine::kDma), order.write);
}

GpuStream StreamSide::ForKernel() const {
  CheckActive();
  const GpuView view = lease.gpu_view();
  return {.data = view.pointer.As<std::byte>(),
          .geometry = geometry,
          .ordered = view.peer_writes_ordered};
}

std::byte* StreamSide::PageForKernel(StreamPage page) {
  std::unique_ptr<GpuMapping>& mapping = pages_for_kernel_[page];
  if (!mapping) {
    Mapping host;
    OpenPage(page, [&](int fd, bool writable) {
      host = Mapping(fd, 0, kStreamPageBytes, writable);
      if (!host) FailToMap("a stream's page", kStreamPageBytes);
    });
    mapping = std::make_unique<GpuMapping>(std::move(host), 0, lease.gpu_view().ordinal);
  }
  return mapping->view(kStreamPageBytes).pointer.As<std::byte>();
}

void StreamSide::Warn(const std::string& warning) const { session_->state_->Warn(warning); }

void StreamSide::Release() {
  AwaitAllOnGpu();
  engines_.reset();
  pages_for_kernel_.clear();
  session_.reset();
  lease.Release();
}

}  // namespace barlease::internal
