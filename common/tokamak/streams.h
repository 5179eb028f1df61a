// The plant's frames as a stream carries them.

#pragma once

#include <span>

#include "barlease/stream_info.h"

namespace tokamak {

inline barlease::StreamDescription DescriptionOf(uint64_t values) {
  return {.element_type = "int16", .shape = {values}};
}

template <class Frame>
auto BytesOf(Frame& frame) {
  if constexpr (std::is_const_v<Frame>) {
    return std::as_bytes(std::span(&frame, 1));
  } else {
    return std::as_writable_bytes(std::span(&frame, 1));
  }
}

}  // namespace tokamak
