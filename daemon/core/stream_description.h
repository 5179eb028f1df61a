// Checking and comparing what callers and the config say of a stream.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "barlease/stream_info.h"
#include "daemon/core/errors.h"

namespace barlease::core {

// A description that has passed its checks, with every default filled in.
struct CheckedDescription : StreamDescription {
  uint64_t frame_bytes = 0;

  StreamGeometry geometry() const { return GeometryOf(*this, frame_bytes); }
  // Whether the two have the same bytes in the same places. Attributes do not count.
  bool SameFrames(const CheckedDescription& other) const;
  // "uint16 (2048, 2048), in 16 slots with 256 bytes of metadata, layout slots".
  std::string Format() const;
  bool operator==(const CheckedDescription&) const = default;
};

// What `asked` leaves out is taken from `existing`, if that is not null.
absl::StatusOr<CheckedDescription> CheckDescription(StreamDescription asked,
                                                    const CheckedDescription* existing = nullptr);

// What a side takes a stream's frames for. An empty type and an absent shape say nothing.
struct Expectation {
  std::string element_type;
  std::optional<std::vector<uint64_t>> shape;

  absl::Status Check(const std::string& stream, const CheckedDescription& actual) const;
};

}  // namespace barlease::core
