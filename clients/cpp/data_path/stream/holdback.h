#pragma once

#include <optional>

#include "clients/cpp/data_path/stream/pages.h"

namespace barlease::internal {

// What a stream's writer knows of its lossless readers. It trusts no word of theirs.
class Holdback {
 public:
  Holdback(StreamPages& pages, uint32_t slots, std::optional<Duration> patience)
      : pages_(pages), slots_(slots), patience_(patience) {}

  // Whether frame `number` may be written, when `head` is the last whole one.
  bool Allows(uint64_t number, uint64_t head) {
    if (number <= limit_ && pages_.board().version == version_) [[likely]]
      return true;
    return number <= Look(number, head);
  }
  // Returns the last frame that may be written. If that is not `number`, it counts a stall, and
  // evicts each reader that has used up the patience.
  uint64_t Look(uint64_t number, uint64_t head);
  // Returns once Allows may have another answer, or after `most`.
  void Sleep(uint64_t number, uint64_t head, Duration most);
  // The version of the board that the last Look saw.
  uint64_t version() const { return version_; }

 private:
  using Clock = std::chrono::steady_clock;
  struct Seat {
    uint64_t lease = 0;
    uint64_t place = 0;
    // Since when it has held the writer back without reading.
    std::optional<Clock::time_point> stalling_since;
  };

  // Returns the last frame that the reader in that seat allows.
  uint64_t LookAt(uint32_t index, uint64_t number, uint64_t head);

  StreamPages& pages_;
  const uint32_t slots_;
  const std::optional<Duration> patience_;
  std::array<Seat, kLosslessSeats> seats_;
  uint64_t version_ = 0;
  uint64_t limit_ = 0;
  uint64_t stalled_number_ = 0;
  Clock::time_point stalled_since_;
};

}  // namespace barlease::internal
