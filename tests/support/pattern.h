#pragma once

#include <cstdint>

#include "barlease/channel_layout.h"

namespace barlease::testing {

// Every byte follows from the first eight, so a mix of two frames shows.
template <size_t kSize>
struct Pattern {
  uint8_t bytes[kSize];  // NOLINT(modernize-avoid-c-arrays): kernels use it too.

  BARLEASE_ANYWHERE static uint8_t ByteOf(uint64_t number, size_t i) {
    return static_cast<uint8_t>(i < 8 ? number >> (8 * i) : number * 31 + (number >> 16) + i);
  }
  BARLEASE_ANYWHERE uint64_t Number() const {
    uint64_t number = 0;
    for (size_t i = 0; i < 8; ++i) number |= uint64_t{bytes[i]} << (8 * i);
    return number;
  }
  BARLEASE_ANYWHERE bool Whole() const {
    const uint64_t number = Number();
    bool whole = true;
    for (size_t i = 8; i < kSize; ++i) whole &= bytes[i] == ByteOf(number, i);
    return whole;
  }
  static Pattern Of(uint64_t number) {
    Pattern pattern;
    for (size_t i = 0; i < kSize; ++i) pattern.bytes[i] = ByteOf(number, i);
    return pattern;
  }
};

}  // namespace barlease::testing
