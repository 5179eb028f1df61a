// A stream as plain values. proto/barlease/v1/streams.proto describes each field.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "barlease/enums.h"
#include "barlease/stream_layout.h"

namespace barlease {

// When you create a stream, what you leave out is the existing stream's, or else the default.
struct StreamDescription {
  // "uint16", ">f4", "bfloat16", or "[('i', 'int16'), ('q', 'int16')]".
  std::string element_type = {};
  std::vector<uint64_t> shape = {};
  // A frame may be shorter than the shape in its first dimension.
  bool variable_length = false;
  uint32_t slots = 0;
  std::optional<uint32_t> meta_bytes = std::nullopt;
  std::optional<StreamLayout> layout = std::nullopt;
  std::map<std::string, std::string> attributes = {};
  bool operator==(const StreamDescription&) const = default;
};

struct StreamReaderInfo {
  uint32_t number = 0;
  uint64_t lease_id = 0;
  std::string tenant;
  int32_t pid = 0;
  ReaderPolicy policy = ReaderPolicy::kLossy;
  uint64_t frames_read = 0;
  uint64_t frames_missed = 0;
  uint64_t lag = 0;
  bool evicted = false;
};

struct StreamInfo {
  // "optics/cam".
  std::string name;
  std::string device;
  bool transient = false;
  StreamDescription description;
  uint64_t frame_bytes = 0;
  uint64_t size_bytes = 0;
  WriterState writer = WriterState::kAbsent;
  int32_t writer_pid = 0;
  uint64_t frames_written = 0;
  uint64_t stalls = 0;
  uint32_t fill = 0;
  uint32_t reader_count = 0;
  std::vector<StreamReaderInfo> readers;
};

inline StreamGeometry GeometryOf(const StreamDescription& description, uint64_t frame_bytes) {
  return {frame_bytes, description.slots, description.meta_bytes.value_or(0),
          description.layout == StreamLayout::kTagged,
          description.variable_length ? frame_bytes / description.shape.at(0) : 0};
}

}  // namespace barlease
