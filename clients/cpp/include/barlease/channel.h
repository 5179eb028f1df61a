// The CPU side of a channel (channel_layout.h), over a lease's window:
//
//   barlease::ChannelWriter<Samples> writer(lease.window());
//   writer.Write(samples);
//
//   barlease::ChannelReader<Samples> reader(other_lease.window());
//   while (reader.Read(samples, 10ms) == barlease::ReadStatus::kFrame) Use(samples);
//
// Each object belongs to one thread. No call allocates or locks.

#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

#include "barlease/channel_layout.h"
#include "barlease/error.h"
#include "barlease/window.h"

namespace barlease {
namespace internal {

static_assert(std::endian::native == std::endian::little);

inline Window ChannelWindow(const Window& window, size_t bytes, bool for_writing) {
  window.Check(0, bytes, for_writing);
  if (reinterpret_cast<uintptr_t>(window.data()) % kChannelAlignment != 0) {
    throw InvalidArgumentError(3, "BAD_REQUEST",
                               "a channel must begin at a multiple of 64 bytes; move the lease");
  }
  return window;
}

// Whole words, in ascending order. Window's routines for write-combined memory keep to that, and
// its memcpy for ordinary memory need not.
inline void StoreWords(const Window& window, size_t offset, const uint64_t* from, size_t count) {
  if (window.write_combined()) {
    window.Write(offset, from, 8 * count);
    return;
  }
  auto* to = reinterpret_cast<uint64_t*>(window.data() + offset);
  for (size_t i = 0; i < count; ++i) __atomic_store_n(to + i, from[i], __ATOMIC_RELEASE);
}

inline void LoadWords(const Window& window, size_t offset, uint64_t* to, size_t count) {
  if (window.write_combined()) {
    window.Read(offset, to, 8 * count);
    return;
  }
  const auto* from = reinterpret_cast<const uint64_t*>(window.data() + offset);
  for (size_t i = 0; i < count; ++i) to[i] = __atomic_load_n(from + i, __ATOMIC_ACQUIRE);
}

}  // namespace internal

// There must be one at a time, as a write lease ensures. It goes on from the last writer's frames.
template <class Frame, Format kFormat = Format::kTagged>
class ChannelWriter {
 public:
  explicit ChannelWriter(const Window& window)
      : window_(internal::ChannelWindow(window, Layout::kBytes, /*for_writing=*/true)) {
    internal::LoadWords(window_, Layout::kSequenceOffset, &sequence_word_, 1);
    sequence_ = Layout::Sequence(sequence_word_);
    if constexpr (kFormat == Format::kTagged) {
      std::array<uint64_t, Layout::kPayloadWords> words;
      internal::LoadWords(window_, 0, words.data(), words.size());
      int lead = 0;
      for (const uint64_t word : words) lead = std::max(lead, Layout::Lead(word, sequence_word_));
      sequence_ += static_cast<uint64_t>(lead);
    }
    if ((sequence_word_ & Layout::kClosed) != 0) Announce(sequence_word_ & ~Layout::kClosed);
  }

  // Returns the frame's number.
  uint64_t Write(const Frame& frame) {
    ++sequence_;
    if constexpr (kFormat == Format::kTagged) {
      // Whole lines, which leave the write-combining buffers at once.
      alignas(kChannelAlignment) std::array<uint64_t, Layout::kBytes / 8> words{};
      const auto* bytes = reinterpret_cast<const std::byte*>(&frame);
#pragma GCC unroll 64
      for (size_t i = 0; i < Layout::kPayloadWords; ++i) {
        uint64_t word = 0;
        // Eight bytes are one load, where there are eight left.
        std::memcpy(&word, bytes + 6 * i, std::min<size_t>(8, sizeof(Frame) - 6 * i));
        words[i] = (word << 16 >> 16) | Layout::Tag(sequence_);
      }
      words[Layout::kPayloadWords] = sequence_word_ = Layout::SequenceWord(sequence_);
      internal::StoreWords(window_, 0, words.data(), words.size());
    } else {
      window_.Write(Layout::SlotOffset(sequence_), &frame, sizeof frame);
      Announce(sequence_);
    }
    return sequence_;
  }

  // Tells the readers that no frame follows. The next writer opens the channel again.
  void Close() { Announce(sequence_word_ | Layout::kClosed); }

 private:
  using Layout = ChannelLayout<Frame, kFormat>;

  void Announce(uint64_t word) {
    sequence_word_ = word;
    internal::StoreWords(window_, Layout::kSequenceOffset, &word, 1);
  }

  Window window_;
  uint64_t sequence_ = 0;
  uint64_t sequence_word_ = 0;
};

template <class Frame, Format kFormat = Format::kTagged>
class ChannelReader {
 public:
  // A wait spins for `spin`, and from then on offers its core to other threads between looks.
  explicit ChannelReader(const Window& window, Start start = Start::kNext,
                         Duration spin = std::chrono::microseconds(100))
      : window_(internal::ChannelWindow(window, Layout::kBytes, /*for_writing=*/false)),
        spin_(spin),
        last_word_(LoadSequenceWord()),
        progress_(last_word_, start) {}

  // Waits for a whole frame that it has not returned yet. With any other status, `frame` holds
  // nothing of use. A timeout of zero only looks.
  ReadStatus Read(Frame& frame, Duration timeout) {
    ReadStatus status = Look(frame);
    if (status != ReadStatus::kTimedOut || timeout <= Duration::zero()) return status;
    const auto start = std::chrono::steady_clock::now();
    for (;;) {
      // Reading the clock takes longer than a look at cached memory.
      for (int look = 0; look < 16; ++look) {
        status = Look(frame);
        if (status != ReadStatus::kTimedOut) return status;
      }
      const Duration waited = std::chrono::steady_clock::now() - start;
      // This thread may have slept since its last look.
      if (waited >= timeout) return Look(frame);
      if (waited >= spin_) std::this_thread::yield();
    }
  }

  // The number of the last frame read, or passed over at the start.
  uint64_t sequence() const { return progress_.sequence(); }
  // How many frames since then were overwritten unread, or never finished.
  uint64_t missed() const { return progress_.missed(); }

 private:
  using Layout = ChannelLayout<Frame, kFormat>;

  ReadStatus Look(Frame& frame)
    requires(kFormat == Format::kTagged)
  {
    alignas(kChannelAlignment) std::array<uint64_t, Layout::kBytes / 8> words;
    uint64_t before = 0;
    // A second pass if the first cannot be trusted, or may have begun before the last frame.
    for (int pass = 0; pass < 2; ++pass) {
      internal::LoadWords(window_, 0, words.data(), words.size());
      before = std::exchange(last_word_, words[Layout::kPayloadWords]);
      if (Layout::TagsAreUnique(before, last_word_) &&
          ((before ^ last_word_) & Layout::kClosed) == 0) {
        break;
      }
    }
    const uint64_t sequence = Layout::Sequence(last_word_);
    if (progress_.IsNew(sequence) && Layout::TagsAreUnique(before, last_word_)) {
      uint64_t differences = 0;
      for (size_t i = 0; i < Layout::kPayloadWords; ++i) differences |= words[i] ^ last_word_;
      if (Layout::SameTag(differences, 0)) {
        auto* bytes = reinterpret_cast<std::byte*>(&frame);
#pragma GCC unroll 64
        for (size_t i = 0; i < Layout::kPayloadWords; ++i) {
          // The next word overwrites this one's tag.
          const size_t left = sizeof(Frame) - 6 * i;
          std::memcpy(bytes + 6 * i, &words[i], std::min<size_t>(8, left));
        }
        progress_.Advance(sequence);
        return ReadStatus::kFrame;
      }
    }
    return before == last_word_ ? progress_.NoFrame(last_word_) : ReadStatus::kTimedOut;
  }

  ReadStatus Look(Frame& frame)
    requires(kFormat == Format::kTrailer)
  {
    last_word_ = LoadSequenceWord();
    const uint64_t sequence = Layout::Sequence(last_word_);
    if (!progress_.IsNew(sequence)) {
      // A small frame arrives well before its number, and can be in the cache by then.
      const std::byte* next = window_.data() + Layout::SlotOffset(sequence + 1);
      if (Layout::kSlotBytes <= 512 && !window_.write_combined()) {
        for (size_t at = 0; at < Layout::kSlotBytes; at += kChannelAlignment)
          __builtin_prefetch(next + at);
      }
      return progress_.NoFrame(last_word_);
    }
    window_.Read(Layout::SlotOffset(sequence), &frame, sizeof frame);
    last_word_ = LoadSequenceWord();
    if (!Layout::SlotSurvived(sequence, last_word_)) return ReadStatus::kTimedOut;
    progress_.Advance(sequence);
    return ReadStatus::kFrame;
  }

  uint64_t LoadSequenceWord() const {
    uint64_t word = 0;
    internal::LoadWords(window_, Layout::kSequenceOffset, &word, 1);
    return word;
  }

  Window window_;
  Duration spin_;
  // The sequence word, as last loaded.
  uint64_t last_word_;
  ReadProgress<Layout> progress_;
};

}  // namespace barlease
