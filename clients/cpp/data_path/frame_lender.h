#pragma once

#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "clients/cpp/data_path/cuda_context.h"

namespace barlease::internal {

// Lends a ring's frames to work on CUDA streams, where they lie, and tells when that work is done.
// One thread at a time may call it.
class FrameLender {
 public:
  FrameLender(int ordinal, size_t longest_frame)
      : context_(ordinal), longest_frame_(longest_frame) {}
  FrameLender(const FrameLender&) = delete;
  FrameLender& operator=(const FrameLender&) = delete;
  ~FrameLender();

  // Where kernels find the `length` bytes at `position` of the ring whose data begins at `ring`. A
  // frame that passes the ring's end is first copied into one piece.
  cuda::Pointer InOnePiece(cuda::Pointer ring, uint64_t capacity, uint64_t position, size_t length);
  // The frames before the position `end` are free once `stream` has done its present work.
  void Mark(cuda::Stream stream, uint64_t end);
  // The position before which all frames are free, if it has moved since the last call.
  std::optional<uint64_t> Finished();
  bool busy() const { return !marks_.empty(); }

 private:
  const CudaContext context_;
  const size_t longest_frame_;
  std::deque<std::pair<cuda::Event, uint64_t>> marks_;
  std::vector<cuda::Event> idle_events_;
  // One place does for all frames that pass the ring's end, since the next of them cannot be
  // written until the slot of this one is free.
  cuda::Pointer joined_ = 0;
  std::optional<Stream> joining_;
};

}  // namespace barlease::internal
