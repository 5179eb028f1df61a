// Named frames of one type and shape, from one writer to any number of readers:
//
//   barlease::StreamWriter camera(session, "cam", {.element_type = "uint16", .shape = {512, 512}});
//   if (camera.Write(image, 1s) != barlease::StreamStatus::kOk) ...
//   camera.Close();
//
//   barlease::StreamReader frames(session, "cam", {.policy = barlease::ReaderPolicy::kLossless});
//   while (frames.Read(image, frame, 1s) == barlease::StreamStatus::kOk) Use(image, frame.number);
//
// Each object belongs to one thread. A timeout of zero only looks. A call throws for a wrong
// argument, and throws LeaseLostError once its side's lease is being revoked.

#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "barlease/session.h"
#include "barlease/stream_cursor.h"

namespace barlease {

// What goes with a frame, besides its bytes.
struct FrameNotes {
  // Absent: the system's real-time clock.
  std::optional<int64_t> time_ns = std::nullopt;
  std::span<const std::byte> meta = {};
};

struct FrameInfo {
  uint64_t number = 0;
  int64_t time_ns = 0;
  uint64_t length = 0;
  // It lasts until the reader's next Read or Borrow.
  std::span<const std::byte> meta;
};

// A slot that is reserved or borrowed.
struct StreamSlot {
  // The number of its frame.
  uint64_t number = 0;
  // What SlotExtents takes.
  uint32_t index = 0;
  // The whole slot for the writer, and the frame's bytes for a reader.
  Window window{nullptr, 0, false, false};
};

struct StreamWriterOptions {
  // These two are as for a buffer.
  std::string device = {};
  bool transient = false;
  // A lossless reader that holds the writer back for so long, and reads nothing, is evicted.
  std::optional<Duration> patience = std::nullopt;
  // How the stream's buffer is leased: with which views, for which peer, and so on. Its buffer,
  // range and access are ignored. With a GPU view, long frames are copied by DMA.
  LeaseSpec lease = {};
  // How long to wait for an earlier writer's lease to end.
  Duration wait{};
  Addressing addressing = {};
};

class BARLEASE_API StreamWriter {
 public:
  // Creates the stream, or goes on with the numbers of the one that has this name and these frames.
  // Throws ConflictError if that one has other frames or a writer.
  StreamWriter(const Session& session, const std::string& name,
               const StreamDescription& description = {}, const StreamWriterOptions& options = {});
  StreamWriter(StreamWriter&& other) noexcept;
  StreamWriter& operator=(StreamWriter&& other) noexcept;
  // Without a Close, the readers are told that the writer is lost, and the lease is abandoned.
  ~StreamWriter();

  // As it was when this side joined.
  const StreamInfo& info() const;
  // Do not unmap or release it. Close does that.
  Lease& lease();
  // The number of the last frame.
  uint64_t written() const;

  // Waits until the stream has at least `count` readers. Each gets the frames written afterwards.
  [[nodiscard]] StreamStatus AwaitReaders(uint32_t count, Duration timeout);

  // Waits for the lossless readers, and publishes the frame. With kTimedOut it was not written.
  [[nodiscard]] StreamStatus Write(std::span<const std::byte> frame, Duration timeout,
                                   const FrameNotes& notes = {});

  // Waits as Write does, and gives the next slot to fill. Every slot can be reserved at once, as
  // for a peer's queue of transfers.
  [[nodiscard]] StreamStatus Reserve(StreamSlot& slot, Duration timeout);
  // Where a reserved slot lies for the work that you queue on that cudaStream_t. Publish and
  // Withdraw then wait for that work. It needs a GPU view.
  DevicePointer OnGpu(const StreamSlot& slot, void* cuda_stream);
  // Publishes the oldest reserved slot, once all of its bytes have been written. With no length,
  // the frame fills the slot.
  void Publish(std::optional<uint64_t> length = std::nullopt, const FrameNotes& notes = {});
  // Gives the newest reserved slot back. The frame that it held before is lost.
  void Withdraw();
  // What to program the lease's peer with for that slot, within the lease's `dma_limits`.
  std::vector<BusExtent> SlotExtents(uint32_t index);

  // From now on a kernel or a peer writes all of the layout, and this object writes no frame. It
  // keeps a thread that wakes the readers, and tells that writer how far the lossless ones let it
  // go.
  void HandOver();
  // Hands the stream over, for a WarpStreamWriter. It needs a GPU view.
  GpuStream gpu_stream();

  // Tells the readers that no frame follows, and releases the lease. Stop any peer or kernel first.
  void Close();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

struct StreamReaderOptions {
  ReaderPolicy policy = ReaderPolicy::kLossy;
  // If either is given, the stream must have it.
  std::string element_type = {};
  std::optional<std::vector<uint64_t>> shape = std::nullopt;
  // How long to wait for the stream to exist, and to have a live writer. Only a stream that does
  // not exist by then is an error.
  Duration wait{};
  // How long a wait spins before it sleeps.
  Duration spin{};
  // As for the writer. With a GPU view, long frames are read by DMA.
  LeaseSpec lease = {};
  Addressing addressing = {};
};

class BARLEASE_API StreamReader {
 public:
  // It begins with the next frame, or for kLatest with the newest one of a live writer.
  StreamReader(const Session& session, const std::string& name,
               const StreamReaderOptions& options = {});
  StreamReader(StreamReader&& other) noexcept;
  StreamReader& operator=(StreamReader&& other) noexcept;
  // Without a Close, the lease is abandoned.
  ~StreamReader();

  // As it was when this side joined.
  const StreamInfo& info() const;
  // Do not unmap or release it. Close does that.
  Lease& lease();
  // How many frames it did not get.
  uint64_t missed() const;
  WriterState writer() const;

  // Waits for a frame, and copies it to the start of `buffer`. With kTooLong, `frame` has its
  // length.
  [[nodiscard]] StreamStatus Read(std::span<std::byte> buffer, FrameInfo& frame, Duration timeout);

  // Waits for a frame, and leaves it in its slot. Only one can be borrowed at a time.
  [[nodiscard]] StreamStatus Borrow(FrameInfo& frame, StreamSlot& slot, Duration timeout);
  // Where the borrowed frame lies for the work that you queue on that cudaStream_t. Return then
  // waits for that work. It needs a GPU view.
  DevicePointer OnGpu(void* cuda_stream);
  // Ends the borrow. Any peer must be done with the slot. Unless it returns kOk, throw away `frame`
  // and all that came from the slot.
  [[nodiscard]] StreamStatus Return();
  // As the writer's.
  std::vector<BusExtent> SlotExtents(uint32_t index);

  // Waits until the stream has a live writer, as after kClosed or kWriterLost.
  [[nodiscard]] StreamStatus AwaitWriter(Duration timeout);
  // A descriptor for poll and epoll. It is readable while a Read would not time out.
  int fd();
  // For a kernel that reads in this object's place (stream.cuh). It needs a GPU view.
  GpuStream gpu_stream();

  // Releases the lease. Stop any peer or kernel first.
  void Close();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace barlease
