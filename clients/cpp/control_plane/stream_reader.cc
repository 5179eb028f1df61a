#include <thread>

#include "clients/cpp/control_plane/convert.h"
#include "clients/cpp/control_plane/session_state.h"
#include "clients/cpp/control_plane/stream_side.h"
#include "clients/cpp/data_path/fail.h"
#include "clients/cpp/data_path/stream/reading.h"

namespace barlease {
namespace {

// From this length on, the CPU's loads from a GPU are worth a warning.
constexpr uint64_t kSlowToLoad = uint64_t{64} << 10;

v1::JoinStreamRequest JoinAsReader(const StreamReaderOptions& options) {
  internal::CheckText("the element type", options.element_type);
  if (options.policy == ReaderPolicy{})
    internal::Fail(Reason::kBadRequest, "the policy is zero; give one of ReaderPolicy");
  v1::JoinStreamRequest request;
  request.set_policy(ToWire(options.policy));
  request.set_element_type(options.element_type);
  if (options.shape)
    request.mutable_shape()->mutable_sizes()->Add(options.shape->begin(), options.shape->end());
  return request;
}

// Returns what is left of `wait` once the stream exists.
Duration AwaitCreation(const Session& session, const std::string& name, Duration wait) {
  constexpr Duration kPause = std::chrono::milliseconds(20);
  for (const auto start = std::chrono::steady_clock::now();;) {
    const Duration left = wait - (std::chrono::steady_clock::now() - start);
    try {
      session.Stream(name);
      return left;
    } catch (const NotFoundError&) {
      if (left <= Duration::zero()) throw;
    }
    std::this_thread::sleep_for(std::min(left, kPause));
  }
}

}  // namespace

class __attribute__((visibility("hidden"))) StreamReader::Impl {
 public:
  Impl(const Session& session, const std::string& name, const StreamReaderOptions& options)
      : side(session, name, options.lease, options.addressing, {}, JoinAsReader(options)),
        reading(side.window, side.geometry, options.policy, *side.pages),
        spin_(options.spin) {}

  // The frames of a deleted stream can still be read, so that a transient one's last are not lost.
  void CheckMayRead() const {
    if (internal::InForkedChild() ||
        (side.lease.state() != LeaseState::kActive && !side.OutlastsStream())) [[unlikely]]
      side.CheckActive();
  }

  void CheckBorrowed() const {
    if (!borrowed) internal::Fail(Reason::kWrongState, "no frame is borrowed; borrow one first");
  }

  StreamStatus Await(Duration timeout, const auto& look) {
    if (borrowed) [[unlikely]]
      internal::Fail(Reason::kWrongState,
                     "a frame is borrowed; return it before you take the next");
    const auto checked = [&](Duration spin) {
      CheckMayRead();
      return look(spin);
    };
    const StreamStatus status =
        internal::AwaitStream(timeout, spin_, checked, [this](Duration most) {
          if (side.ended()) side.CheckActive();
          reading.SleepForFrame(most);
        });
    if (status == StreamStatus::kTimedOut && side.ended()) side.CheckActive();
    return status;
  }

  StreamStatus ReadOnce(std::span<std::byte> buffer, FrameInfo& frame, Duration spin) {
    if (buffer.size() >= side.geometry.frame_bytes &&
        reading.CopyTagged(buffer.data(), frame, spin)) {
      reading.Take();
      return StreamStatus::kOk;
    }
    // A lossy reader that loses a frame under its copy takes the newest next.
    for (int attempt = 0; attempt < 2; ++attempt) {
      const StreamStatus status = reading.Find(/*in_place=*/false, frame);
      if (status != StreamStatus::kOk) return status;
      if (frame.length > buffer.size()) return StreamStatus::kTooLong;
      Copy({false, reading.slots().BytesOf(frame.number), buffer.data(), frame.length});
      if (reading.Finish()) return status;
      if (reading.AfterTornCopy() != StreamStatus::kTimedOut) break;
    }
    return reading.AfterTornCopy();
  }

  void WarnOfSlowLoads(uint64_t length) {
    if (length < kSlowToLoad || !side.window.write_combined() || std::exchange(warned_, true))
      return;
    side.Warn("the frames of \"" + side.info.name +
              "\" are in GPU memory, which the CPU loads from at under 1 GB/s; give the reader's "
              "lease a GPU view, and read them by DMA or use them on the GPU");
  }

  internal::StreamSide side;
  internal::StreamReading reading;
  bool borrowed = false;

 private:
  void Copy(const internal::CopyOrder& order) {
    if (side.CopiesByDma(order)) return side.CopyByDma(order);
    WarnOfSlowLoads(order.length);
    internal::LoadBytes(side.window, order.offset, order.host, order.length);
  }

  const Duration spin_;
  bool warned_ = false;
};

StreamReader::StreamReader(const Session& session, const std::string& name,
                           const StreamReaderOptions& options) {
  const Duration left = AwaitCreation(session, name, options.wait);
  impl_ = std::make_unique<Impl>(session, name, options);
  if (impl_->side.info.writer == WriterState::kLive || AwaitWriter(left) != StreamStatus::kOk)
    return;
  try {
    // The new writer may have brought attributes of its own.
    impl_->side.info = session.Stream(name);
  } catch (const NotFoundError&) {  // NOLINT(bugprone-empty-catch): its frames can still be read.
  }
}

StreamReader::StreamReader(StreamReader&& other) noexcept = default;
StreamReader& StreamReader::operator=(StreamReader&& other) noexcept = default;

StreamReader::~StreamReader() {
  // A forked child can give nothing back.
  if (internal::InForkedChild()) std::ignore = impl_.release();
}

const StreamInfo& StreamReader::info() const { return impl_->side.info; }
Lease& StreamReader::lease() { return impl_->side.lease; }

uint64_t StreamReader::missed() const {
  internal::CheckNotForked();
  // A kernel counts there too.
  return impl_->side.pages->report().missed;
}

WriterState StreamReader::writer() const {
  internal::CheckNotForked();
  return impl_->reading.writer();
}

StreamStatus StreamReader::Read(std::span<std::byte> buffer, FrameInfo& frame, Duration timeout) {
  return impl_->Await(timeout, [&](Duration spin) { return impl_->ReadOnce(buffer, frame, spin); });
}

StreamStatus StreamReader::Borrow(FrameInfo& frame, StreamSlot& slot, Duration timeout) {
  const StreamStatus status = impl_->Await(
      timeout, [&](Duration /*spin*/) { return impl_->reading.Find(/*in_place=*/true, frame); });
  impl_->borrowed = status == StreamStatus::kOk;
  if (!impl_->borrowed) return status;
  slot = impl_->side.SlotOf(frame.number, frame.length);
  if (impl_->side.only_cpu) impl_->WarnOfSlowLoads(frame.length);
  return status;
}

DevicePointer StreamReader::OnGpu(void* cuda_stream) {
  impl_->CheckBorrowed();
  impl_->CheckMayRead();
  return impl_->side.LendToGpu(impl_->reading.cursor().place(), cuda_stream);
}

StreamStatus StreamReader::Return() {
  impl_->CheckBorrowed();
  impl_->side.AwaitGpu(impl_->reading.cursor().place());
  impl_->borrowed = false;
  impl_->CheckMayRead();
  if (impl_->reading.Finish()) return StreamStatus::kOk;
  const StreamStatus status = impl_->reading.AfterTornCopy();
  return status == StreamStatus::kTimedOut ? StreamStatus::kOverrun : status;
}

std::vector<BusExtent> StreamReader::SlotExtents(uint32_t index) {
  return impl_->side.SlotExtents(index);
}

StreamStatus StreamReader::AwaitWriter(Duration timeout) {
  internal::StreamReading& reading = impl_->reading;
  const auto look = [&](Duration /*spin*/) {
    impl_->CheckMayRead();
    return reading.HasWriterOrFrames() ? StreamStatus::kOk : StreamStatus::kTimedOut;
  };
  return internal::AwaitStream(timeout, {}, look, [&](Duration most) {
    impl_->side.CheckActive();
    reading.SleepForWriter(most);
  });
}

int StreamReader::fd() {
  impl_->CheckMayRead();
  return impl_->reading.fd();
}

GpuStream StreamReader::gpu_stream() {
  internal::StreamSide& side = impl_->side;
  GpuStream stream = side.ForKernel();
  stream.policy = impl_->reading.policy();
  const bool by_tags = stream.policy == ReaderPolicy::kLatest && stream.geometry.tagged;
  if (!stream.ordered && !by_tags) {
    internal::Fail(Reason::kViewUnsupported,
                   "a running kernel may see a frame's stamp before its bytes, as this GPU's "
                   "GPU_DIRECT_RDMA_WRITES_ORDERING is below OWNER; put the stream on `host`, or "
                   "read a tagged stream with WarpLatestReader");
  }
  stream.report = reinterpret_cast<uint64_t*>(side.PageForKernel(StreamPage::kReport));
  if (stream.policy == ReaderPolicy::kLossless) {
    stream.seat =
        reinterpret_cast<uint64_t*>(side.PageForKernel(StreamPage::kGate) + offsetof(Gate, seats) +
                                    side.pages->seat * sizeof(Gate::Seat));
  }
  return stream;
}

void StreamReader::Close() {
  internal::CheckNotForked();
  impl_->reading.CloseFd();
  impl_->side.Release();
}

}  // namespace barlease
