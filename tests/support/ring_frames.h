#pragma once

#include <cstdint>
#include <vector>

#include "barlease/ring.h"

namespace barlease::testing {

// Frame `number` of a stream in which lengths from 0 to `longest` occur.
inline std::vector<std::byte> RingFrameOf(uint64_t number, size_t longest) {
  std::vector<std::byte> frame(number * 37 % (longest + 1));
  std::byte* bytes = frame.data();
  for (size_t i = 0, size = frame.size(); i < size; ++i) {
    bytes[i] = static_cast<std::byte>((number >> (i % 3 * 8)) + i);
  }
  return frame;
}

// Writes frames from `first` until before `end`, or until one fails. Returns the next number.
inline uint64_t WriteFrames(RingProducer& producer, uint64_t first, uint64_t end,
                            Duration timeout) {
  while (first < end &&
         producer.Write(RingFrameOf(first, producer.max_length()), timeout) == RingStatus::kOk) {
    ++first;
  }
  return first;
}

struct FramesRead {
  uint64_t end = 0;
  uint64_t wrong = 0;
  RingStatus last = RingStatus::kOk;
};

// Reads until a read fails, and expects frames from `first` on.
inline FramesRead ReadFrames(RingConsumer& consumer, uint64_t first, Duration timeout) {
  std::vector<std::byte> buffer(consumer.max_length());
  FramesRead read{.end = first};
  size_t length = 0;
  while ((read.last = consumer.Read(buffer, length, timeout)) == RingStatus::kOk) {
    const std::vector<std::byte> expected = RingFrameOf(read.end++, buffer.size());
    const bool right = length == expected.size() &&
                       (length == 0 || std::memcmp(expected.data(), buffer.data(), length) == 0);
    read.wrong += right ? 0 : 1;
  }
  return read;
}

// Makes an empty ring whose next frame lies at `position`.
inline void StartRingAt(const Window& ring, const Window& index, uint64_t position) {
  ring.Write(ring.size() - kRingLine, &position, sizeof position);
  index.Write(0, &position, sizeof position);
  ring.Flush();
  index.Flush();
}

}  // namespace barlease::testing
