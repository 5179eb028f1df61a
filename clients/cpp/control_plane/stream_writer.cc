#include <thread>

#include "barlease/stream_message.h"
#include "clients/cpp/control_plane/background.h"
#include "clients/cpp/control_plane/convert.h"
#include "clients/cpp/control_plane/stream_side.h"
#include "clients/cpp/control_plane/transport.h"
#include "clients/cpp/data_path/fail.h"
#include "clients/cpp/data_path/stream/writing.h"

namespace barlease {

class __attribute__((visibility("hidden"))) StreamWriter::Impl {
 public:
  Impl(const Session& session, const std::string& name, const StreamWriterOptions& options,
       const v1::CreateStreamRequest* again)
      : side(session, name, options.lease, options.addressing, options.wait, {}, again),
        writing(side.window, side.geometry, *side.pages, options.patience) {}
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() { StopRelay(); }

  void CheckMayWrite() const {
    side.CheckActive();
    if (relay_.joinable()) [[unlikely]] {
      internal::Fail(Reason::kWrongState,
                     "the stream has been handed over to a kernel or a peer; let that write it");
    }
  }

  StreamStatus AwaitRoom(Duration timeout) {
    const auto look = [this](Duration /*spin*/) {
      CheckMayWrite();
      return writing.HasRoom() ? StreamStatus::kOk : StreamStatus::kTimedOut;
    };
    return internal::AwaitStream(timeout, {}, look,
                                 [this](Duration most) { writing.SleepForRoom(most); });
  }

  void StartRelay() {
    if (relay_.joinable()) return;
    side.CheckActive();
    writing.CheckNoneReserved();
    writing.Relay();
    relay_ = internal::StartThread([this] {
      writing.RelayWhile(
          [this] { return !stopping_ && side.lease.state() == LeaseState::kActive; });
    });
  }

  // Returns whether there was one.
  bool StopRelay() {
    if (!relay_.joinable()) return false;
    stopping_ = true;
    relay_.join();
    return true;
  }

  internal::StreamSide side;
  internal::StreamWriting writing;

 private:
  std::atomic<bool> stopping_ = false;
  std::thread relay_;
};

StreamWriter::StreamWriter(const Session& session, const std::string& name,
                           const StreamDescription& description,
                           const StreamWriterOptions& options) {
  internal::CheckNotForked();
  internal::CheckText("the element type", description.element_type);
  for (const auto& [key, value] : description.attributes) {
    internal::CheckText("an attribute's name", key);
    internal::CheckText("an attribute", value);
  }
  if (options.patience && *options.patience < Duration::zero())
    internal::Fail(Reason::kBadRequest, "the patience is below zero; give a time, or none");
  v1::CreateStreamRequest request;
  request.set_name(internal::Sendable(name));
  WriteDescription(description, *request.mutable_description());
  request.set_device(internal::Sendable(options.device));
  request.set_transient(options.transient);
  internal::StreamSide::CreateAndJoin(session, request, [&](const v1::CreateStreamRequest* again) {
    impl_ = std::make_unique<Impl>(session, name, options, again);
  });
}

StreamWriter::StreamWriter(StreamWriter&& other) noexcept = default;
StreamWriter& StreamWriter::operator=(StreamWriter&& other) noexcept = default;

StreamWriter::~StreamWriter() {
  // A forked child can give nothing back.
  if (internal::InForkedChild()) std::ignore = impl_.release();
}

const StreamInfo& StreamWriter::info() const { return impl_->side.info; }
Lease& StreamWriter::lease() { return impl_->side.lease; }

uint64_t StreamWriter::written() const {
  internal::CheckNotForked();
  return FrameNumber(impl_->side.pages->board().head);
}

StreamStatus StreamWriter::AwaitReaders(uint32_t count, Duration timeout) {
  uint64_t readers = 0;
  const auto look = [&](Duration /*spin*/) {
    impl_->side.CheckActive();
    const Board& board = impl_->side.pages->board();
    readers = board.readers;
    // A kernel or a peer must have their limit too.
    const bool relayed = board.relayed_version == 0 || board.relayed_version >= board.version;
    return readers >= count && relayed ? StreamStatus::kOk : StreamStatus::kTimedOut;
  };
  return internal::AwaitStream(timeout, {}, look, [&](Duration most) {
    impl_->writing.SleepForNews(readers >= count ? std::chrono::microseconds(100) : most, readers);
  });
}

StreamStatus StreamWriter::Write(std::span<const std::byte> frame, Duration timeout,
                                 const FrameNotes& notes) {
  internal::StreamWriting& writing = impl_->writing;
  impl_->CheckMayWrite();
  writing.CheckFrame(frame.size(), notes);
  writing.CheckNoneReserved();
  const StreamStatus status = impl_->AwaitRoom(timeout);
  if (status != StreamStatus::kOk) return status;
  internal::CopyOrder order{true, 0, const_cast<std::byte*>(frame.data()), frame.size()};
  if (!impl_->side.CopiesByDma(order)) {
    writing.Write(frame, notes);
    return status;
  }
  order.offset = writing.slots().BytesOf(writing.Reserve());
  try {
    impl_->side.CopyByDma(order);
  } catch (const Error&) {
    writing.Withdraw();
    throw;
  }
  writing.Publish(frame.size(), notes);
  return status;
}

StreamStatus StreamWriter::Reserve(StreamSlot& slot, Duration timeout) {
  const StreamStatus status = impl_->AwaitRoom(timeout);
  if (status == StreamStatus::kOk)
    slot = impl_->side.SlotOf(impl_->writing.Reserve(), impl_->side.geometry.frame_bytes);
  return status;
}

DevicePointer StreamWriter::OnGpu(const StreamSlot& slot, void* cuda_stream) {
  impl_->CheckMayWrite();
  const internal::StreamWriting& writing = impl_->writing;
  if (slot.number <= writing.written() || slot.number > writing.written() + writing.reserved()) {
    internal::Fail(Reason::kWrongState, "the slot of frame {} is not reserved; reserve one first",
                   slot.number);
  }
  return impl_->side.LendToGpu(slot.number, cuda_stream);
}

void StreamWriter::Publish(std::optional<uint64_t> length, const FrameNotes& notes) {
  impl_->CheckMayWrite();
  impl_->side.AwaitGpu(impl_->writing.written() + 1);
  impl_->writing.Publish(length.value_or(impl_->side.geometry.frame_bytes), notes);
}

void StreamWriter::Withdraw() {
  impl_->CheckMayWrite();
  impl_->side.AwaitGpu(impl_->writing.written() + impl_->writing.reserved());
  impl_->writing.Withdraw();
}

std::vector<BusExtent> StreamWriter::SlotExtents(uint32_t index) {
  return impl_->side.SlotExtents(index);
}

void StreamWriter::HandOver() { impl_->StartRelay(); }

GpuStream StreamWriter::gpu_stream() {
  const GpuStream stream = impl_->side.ForKernel();
  HandOver();
  return stream;
}

void StreamWriter::Close() {
  internal::CheckNotForked();
  const bool relayed = impl_->StopRelay();
  // A writer in its grace period still has the range.
  if (!impl_->side.ended()) {
    if (relayed) impl_->writing.Relay();
    impl_->writing.Close();
  }
  impl_->side.Release();
}

}  // namespace barlease
