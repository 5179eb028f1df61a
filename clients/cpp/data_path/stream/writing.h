#pragma once

#include <functional>

#include "clients/cpp/data_path/stream/holdback.h"
#include "clients/cpp/data_path/stream/slots.h"

namespace barlease::internal {

// The steps of a stream's writer, for libbarlease and for Python. barlease/stream.h has the
// contract. Only the calls that say so wait, and those do not touch the window.
class StreamWriting {
 public:
  // Goes on from the last writer, and opens a closed stream again.
  StreamWriting(const Window& window, const StreamGeometry& geometry, StreamPages& pages,
                std::optional<Duration> patience);

  const Slots& slots() const { return slots_; }
  uint64_t written() const { return head_; }
  uint64_t reserved() const { return claimed_ - head_; }

  // Throws unless such a frame fits the stream.
  void CheckFrame(uint64_t length, const FrameNotes& notes) const;
  // Throws if a slot is reserved, since a frame that is written at once would overtake it.
  void CheckNoneReserved() const;
  // Whether Write or Reserve may follow. Throws if every slot is reserved.
  bool HasRoom();
  // These wait for at most `most`, and may return sooner for no reason.
  void SleepForRoom(Duration most) { holdback_.Sleep(claimed_ + 1, head_, most); }
  // News is a ring of the gate's bell, or a number of readers other than `readers`.
  void SleepForNews(Duration most, uint64_t readers);

  void Write(std::span<const std::byte> frame, const FrameNotes& notes);
  // Returns the frame's number.
  uint64_t Reserve();
  void Publish(uint64_t length, const FrameNotes& notes);
  void Withdraw();
  void Close();

  // For a kernel or a peer that writes all of the layout: passes its head on to the board, and the
  // lossless readers' limit on to it. Returns whether it has written since the last call.
  bool Relay();
  // Calls Relay again and again, and sleeps for up to 5 ms in between.
  void RelayWhile(const std::function<bool()>& goes_on);

 private:
  // Finishes what a writer that died has shown to any reader.
  void Recover();
  void CheckReserved() const;
  void MarkBusy(uint64_t number) const;
  // These two are for the frame after `head_`, and a fence must come between them.
  void StoreHeader(uint64_t length, int64_t time_ns, std::span<const std::byte> meta) const;
  void Complete(bool has_meta);
  void WriteTagged(uint64_t number, int64_t time_ns);
  void Announce(uint64_t head_word) const;

  const Slots slots_;
  // The same bytes, with the kind of stores that suits the frames.
  const Window for_frames_;
  StreamPages& pages_;
  Holdback holdback_;
  // The last whole frame, and the last that has its slot.
  uint64_t head_ = 0;
  uint64_t claimed_ = 0;
  // This is room for a frame of the tagged channel.
  std::vector<uint64_t> words_;
  std::optional<TaggedWriter> tagged_;
};

}  // namespace barlease::internal
