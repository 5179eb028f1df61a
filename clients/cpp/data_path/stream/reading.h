#pragma once

#include "clients/cpp/data_path/stream/alarm.h"
#include "clients/cpp/data_path/stream/slots.h"

namespace barlease::internal {

// The steps of a stream's reader, for libbarlease and for Python. barlease/stream.h has the
// contract. Only the constructor and the calls that say so wait, and the latter do not touch the
// window.
class StreamReading {
 public:
  StreamReading(const Window& window, const StreamGeometry& geometry, ReaderPolicy policy,
                StreamPages& pages);
  StreamReading(const StreamReading&) = delete;
  StreamReading& operator=(const StreamReading&) = delete;
  ~StreamReading();

  const Slots& slots() const { return slots_; }
  const StreamCursor& cursor() const { return cursor_; }
  ReaderPolicy policy() const { return policy_; }
  WriterState writer() const { return pages_.board().State(); }
  // Whether the stream has a live writer, or frames that this reader has yet to read.
  bool HasWriterOrFrames() const;

  // The quick way of a `latest` reader: copies a frame from the tagged channel if it finds a new
  // one there. `to` has room for a whole frame. It spins for at most `spin`.
  bool CopyTagged(std::byte* to, FrameInfo& frame, Duration spin = {});
  // Looks once. With kOk the frame lies at slots().BytesOf(frame.number).
  StreamStatus Find(bool in_place, FrameInfo& frame);
  // Whether the frame that Find has found is still whole.
  bool IsWhole() const;
  // The same, but a frame that is not whole counts as missed.
  bool Verify();
  // Counts a frame as read, after CopyTagged or Verify. Until then, Find looks at the same place.
  void Take();
  bool Finish() {
    const bool whole = Verify();
    if (whole) Take();
    return whole;
  }
  // What a copy that Verify has refused means to the caller. kTimedOut asks for another look.
  StreamStatus AfterTornCopy() const;

  // These wait for at most `most`, and may return sooner for no reason.
  void SleepForFrame(Duration most);
  void SleepForWriter(Duration most);
  int fd();
  void CloseFd() { alarm_.reset(); }

 private:
  uint64_t FirstFrame();
  bool Evicted() const;
  void PrefetchSlot() const;
  // Whether a Find would have something to say. Any thread may call it.
  bool HasNews() const;
  // Tells the broker, the writer and the alarm where the cursor is.
  void Report();

  const Slots slots_;
  const ReaderPolicy policy_;
  StreamPages& pages_;
  StreamCursor cursor_;
  std::vector<std::byte> meta_;
  std::vector<uint64_t> words_;
  std::optional<TaggedReader> tagged_;
  // Whether the last sleep ended with several frames waiting.
  bool writer_is_fast_ = false;
  // The place at which the last sleep found news.
  uint64_t place_of_news_ = 0;
  // Its thread uses the members above.
  std::unique_ptr<Alarm> alarm_;
};

}  // namespace barlease::internal
