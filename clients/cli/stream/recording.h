// A recording of a stream: a NumPy .npy file with one record for each frame. docs/streams.md gives
// the format.

#pragma once

#include <span>
#include <string>

#include "barlease/stream.h"
#include "common/posix/unique_fd.h"

namespace barlease::cli {

// The header counts a frame only once all of it is in the file. So the file stays readable if this
// process is killed, or the disk fills up.
class RecordingWriter {
 public:
  // Unless `overwrite`, it refuses a file that exists.
  RecordingWriter(const std::string& path, const StreamInfo& stream, bool overwrite);

  void Append(const FrameInfo& frame, std::span<const std::byte> bytes);

 private:
  void WriteAt(uint64_t offset, std::span<const std::byte> bytes) const;

  const std::string path_;
  const StreamGeometry geometry_;
  UniqueFd file_;
  uint64_t header_bytes_ = 0;
  uint64_t count_ = 0;
};

class RecordingReader {
 public:
  explicit RecordingReader(const std::string& path);

  // The name of the stream that was recorded, without its tenant.
  const std::string& name() const { return name_; }
  const StreamDescription& description() const { return description_; }
  uint64_t frame_bytes() const { return geometry_.frame_bytes; }
  uint64_t count() const { return count_; }
  // `bytes` has room for a whole frame. The result's `meta` lasts until the next call.
  FrameInfo Read(uint64_t index, std::span<std::byte> bytes);

 private:
  void ReadAt(uint64_t offset, std::span<std::byte> bytes) const;

  const std::string path_;
  const UniqueFd file_;
  std::string name_;
  StreamDescription description_;
  StreamGeometry geometry_;
  uint64_t header_bytes_ = 0;
  uint64_t count_ = 0;
  std::vector<std::byte> meta_;
};

}  // namespace barlease::cli
