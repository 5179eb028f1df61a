#pragma once

#include <functional>
#include <set>

#include "barlease/stream.h"
#include "barlease/v1/streams.pb.h"
#include "clients/cpp/control_plane/lease_status.h"
#include "clients/cpp/control_plane/transport.h"
#include "clients/cpp/data_path/copier/engines.h"
#include "clients/cpp/data_path/gpu_mapping.h"
#include "clients/cpp/data_path/stream/pages.h"

namespace barlease::internal {

// What a stream's writer and its readers both hold: a lease of its buffer, and the pages.
class StreamSide {
 public:
  // `join` needs no ids. A writer that succeeds another sends its request `again` once it has the
  // lease.
  StreamSide(const Session& session, const std::string& name, const LeaseSpec& spec,
             const Addressing& addressing, Duration wait, v1::JoinStreamRequest join,
             const v1::CreateStreamRequest* again = nullptr);
  StreamSide(const StreamSide&) = delete;
  StreamSide& operator=(const StreamSide&) = delete;
  ~StreamSide() { AwaitAllOnGpu(); }

  // Creates the stream if need be, and calls `join`. If that throws, a new stream is deleted again.
  static void CreateAndJoin(const Session& session, const v1::CreateStreamRequest& request,
                            const std::function<void(const v1::CreateStreamRequest* again)>& join);

  // Throws unless the lease is active, and this is the process that has it.
  void CheckActive() const {
    if (InForkedChild()) [[unlikely]]
      CheckNotForked();
    status_->CheckActive();
  }
  // Whether the lease is ending only because the stream has been deleted, and its window still
  // works.
  bool OutlastsStream() const;
  bool ended() const {
    return status_->state != LeaseState::kActive && status_->state != LeaseState::kRevoking;
  }

  StreamSlot SlotOf(uint64_t number, uint64_t length) const;
  // Returns where kernels find the slot of that frame. AwaitGpu then waits for `cuda_stream`.
  DevicePointer LendToGpu(uint64_t number, void* cuda_stream);
  void AwaitGpu(uint64_t number);
  std::vector<BusExtent> SlotExtents(uint32_t index);
  // Whether DMA would carry out that order faster than this thread can.
  bool CopiesByDma(const CopyOrder& order) const;
  void CopyByDma(const CopyOrder& order);
  // Throws unless the lease has a GPU view.
  GpuStream ForKernel() const;
  // Where kernels find one of the pages. It stays there until Release.
  std::byte* PageForKernel(StreamPage page);
  void Warn(const std::string& warning) const;
  void Release();

  Lease lease;
  const Window window;
  // Whether the lease came with no GPU view and no peer.
  const bool only_cpu;
  StreamInfo info;
  StreamGeometry geometry;
  std::optional<StreamPages> pages;

 private:
  // The GPU view must outlast the work on slots that were never given back.
  void AwaitAllOnGpu() noexcept;
  void OpenPage(StreamPage page, const std::function<void(int fd, bool writable)>& use);

  std::optional<Session> session_;
  const std::shared_ptr<LeaseStatus> status_;
  const DmaLimits limits_;
  // The frames that work on the GPU may use, each with a CUDA stream that has such work.
  std::set<std::pair<uint64_t, void*>> on_gpu_;
  std::optional<CopyEngines> engines_;
  std::vector<BusExtent> extents_;
  std::map<StreamPage, std::unique_ptr<GpuMapping>> pages_for_kernel_;
};

// Calls `look` until it returns something other than kTimedOut, the last time after `timeout`. From
// `spin` on it calls `sleep` in between, with the time that is left. `look` gets the time for which
// it may spin by itself.
StreamStatus AwaitStream(Duration timeout, Duration spin, const auto& look, const auto& sleep) {
  spin = std::min(spin, timeout);
  StreamStatus status = look(spin);
  if (status != StreamStatus::kTimedOut || timeout <= Duration::zero()) return status;
  for (const auto start = std::chrono::steady_clock::now();;) {
    const Duration waited = std::chrono::steady_clock::now() - start;
    if (waited >= spin && waited < timeout) sleep(timeout - waited);
    status = look(spin - waited);
    if (status != StreamStatus::kTimedOut || waited >= timeout) return status;
  }
}

}  // namespace barlease::internal
