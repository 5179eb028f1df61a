#include "clients/cpp/data_path/frame_lender.h"

namespace barlease::internal {

FrameLender::~FrameLender() {
  const CudaContext::Scope scope(context_);
  for (const auto& mark : marks_) Cuda().cuEventDestroy(mark.first);
  for (const cuda::Event event : idle_events_) Cuda().cuEventDestroy(event);
  if (joined_ != 0) Cuda().cuMemFree(joined_);
}

cuda::Pointer FrameLender::InOnePiece(cuda::Pointer ring, uint64_t capacity, uint64_t position,
                                      size_t length) {
  const uint64_t offset = position % capacity;
  const uint64_t first = capacity - offset;
  if (length <= first) return ring + offset;
  const CudaContext::Scope scope(context_);
  if (!joining_) joining_.emplace(context_);
  if (joined_ == 0) CheckCuda(Cuda().cuMemAlloc(&joined_, longest_frame_), "allocate a frame");
  CheckCuda(Cuda().cuMemcpyAsync(joined_, ring + offset, first, joining_->get()), "join a frame");
  CheckCuda(Cuda().cuMemcpyAsync(joined_ + first, ring, length - first, joining_->get()),
            "join a frame");
  joining_->Wait();
  return joined_;
}

void FrameLender::Mark(cuda::Stream stream, uint64_t end) {
  const CudaContext::Scope scope(context_);
  if (idle_events_.empty()) {
    cuda::Event event = nullptr;
    CheckCuda(Cuda().cuEventCreate(&event, cuda::kEventWithoutTiming), "create a CUDA event");
    idle_events_.push_back(event);
  }
  CheckCuda(Cuda().cuEventRecord(idle_events_.back(), stream), "mark the stream's work");
  marks_.emplace_back(idle_events_.back(), end);
  idle_events_.pop_back();
}

std::optional<uint64_t> FrameLender::Finished() {
  const BesideCapture beside_capture;
  std::optional<uint64_t> end;
  for (; !marks_.empty(); marks_.pop_front()) {
    const cuda::Result result = Cuda().cuEventQuery(marks_.front().first);
    if (result == cuda::kNotReady) break;
    CheckCuda(result, "wait for the stream's work");
    idle_events_.push_back(marks_.front().first);
    end = marks_.front().second;
  }
  return end;
}

}  // namespace barlease::internal
