#include "clients/cli/stream/recording.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clients/cli/json.h"
#include "common/posix/unix_socket.h"
#include "common/text/text.h"

namespace barlease::cli {
namespace {

// Version 3.0 of the format has a header in UTF-8, whose length follows in four bytes.
constexpr std::string_view kMagic("\x93NUMPY\x03\x00", 8);
constexpr size_t kPreambleBytes = kMagic.size() + 4;
// The count comes first and has a fixed width, so that it can be replaced by one short write.
constexpr std::string_view kBeforeCount = "{'shape': (";
constexpr int kCountWidth = 20;
// NumPy allows no other keys in the header, but passes over a comment. Ours has a line to itself.
constexpr std::string_view kBeforeDescription = "\n# barlease ";
constexpr uint64_t kLongestRecord = INT32_MAX;

// The metadata and the frame follow it.
struct RecordStart {
  uint64_t number;
  int64_t time_ns;
  // The frame's first dimension, if the frames vary. Otherwise it is zero.
  uint64_t length;
  uint64_t meta_length;
};

uint64_t RecordBytes(const StreamGeometry& geometry) {
  return sizeof(RecordStart) + geometry.meta_bytes + geometry.frame_bytes;
}

[[noreturn]] void FailOn(const char* action, const std::string& path,
                         const std::string& more = "") {
  throw Error(Reason::kSystemError, absl::StrFormat("cannot %s %s: %s%s", action, text::Quote(path),
                                                    ErrnoText(errno), more));
}

[[noreturn]] void NoRecording(const std::string& path, const std::string& why) {
  throw InvalidArgumentError(
      Reason::kBadRequest,
      absl::StrFormat("%s %s; give a file as `barlease stream record` wrote it", text::Quote(path),
                      why));
}

std::string HeaderOf(const StreamInfo& stream) {
  const StreamDescription& frames = stream.description;
  const std::string& type = frames.element_type;
  const std::string descr = type == "bfloat16"      ? "[('bfloat16', 'uint16')]"
                            : type.starts_with("[") ? type
                                                    : "'" + type + "'";
  const Json about = {{"name", stream.name.substr(stream.name.find('/') + 1)},
                      {"frame_bytes", stream.frame_bytes},
                      {"description", frames}};
  std::string header = absl::StrFormat(
      "%s%*d,), 'fortran_order': False, 'descr': [('number', '<u8'), ('time_ns', '<i8'), "
      "('length', '<u8'), ('meta_length', '<u8'), ('meta', 'uint8', (%d,)), ('array', %s, "
      "(%s%s))]}%s%s",
      std::string(kBeforeCount), kCountWidth, 0, frames.meta_bytes.value_or(0), descr,
      absl::StrJoin(frames.shape, ", "), frames.shape.size() == 1 ? "," : "",
      std::string(kBeforeDescription), about.dump());
  header.resize(StreamGeometry::Whole(kPreambleBytes + header.size() + 1, 64) - kPreambleBytes - 1,
                ' ');
  const auto length = static_cast<uint32_t>(header.size() + 1);
  return std::string(kMagic) + std::string(reinterpret_cast<const char*>(&length), 4) + header +
         "\n";
}

}  // namespace

RecordingWriter::RecordingWriter(const std::string& path, const StreamInfo& stream, bool overwrite)
    : path_(path), geometry_(GeometryOf(stream.description, stream.frame_bytes)) {
  if (RecordBytes(geometry_) > kLongestRecord) {
    throw UnsupportedError(Reason::kBadSize,
                           "NumPy cannot load frames of 2 GiB or more; use shorter ones");
  }
  file_ = UniqueFd(
      open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | (overwrite ? O_TRUNC : O_EXCL), 0666));
  if (!file_)
    FailOn("create", path, errno == EEXIST ? "; choose another name, or add --force" : "");
  const std::string header = HeaderOf(stream);
  header_bytes_ = header.size();
  WriteAt(0, std::as_bytes(std::span(header)));
}

void RecordingWriter::Append(const FrameInfo& frame, std::span<const std::byte> bytes) {
  const uint64_t start = header_bytes_ + count_ * RecordBytes(geometry_);
  const RecordStart record{frame.number, frame.time_ns,
                           geometry_.row_bytes == 0 ? 0 : bytes.size() / geometry_.row_bytes,
                           frame.meta.size()};
  WriteAt(start, std::as_bytes(std::span(&record, 1)));
  WriteAt(start + sizeof record, frame.meta);
  WriteAt(start + sizeof record + geometry_.meta_bytes, bytes);
  // What a short frame leaves of its record is a hole, which reads as zeros.
  if (bytes.size() != geometry_.frame_bytes)
    WriteAt(start + RecordBytes(geometry_) - 1, std::array{std::byte{0}});
  const std::string count = absl::StrFormat("%*d", kCountWidth, count_ + 1);
  WriteAt(kPreambleBytes + kBeforeCount.size(), std::as_bytes(std::span(count)));
  ++count_;
}

void RecordingWriter::WriteAt(uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(
        pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (written < 0)
      FailOn("write", path_, absl::StrCat("; it has the first ", count_, " frame(s)"));
    offset += written;
    bytes = bytes.subspan(written);
  }
}

RecordingReader::RecordingReader(const std::string& path)
    : path_(path), file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status{};
  if (!file_ || fstat(file_.get(), &status) != 0) FailOn("read", path);
  const auto size = static_cast<uint64_t>(status.st_size);
  std::string header(std::min<uint64_t>(size, 1 << 16), '\0');
  ReadAt(0, std::as_writable_bytes(std::span(header)));
  const size_t about_start = header.find(kBeforeDescription);
  if (!header.starts_with(kMagic) || about_start == std::string::npos ||
      about_start < kPreambleBytes + kBeforeCount.size() ||
      !absl::SimpleAtoi(header.substr(kPreambleBytes + kBeforeCount.size(), kCountWidth),
                        &count_)) {
    NoRecording(path, "is no recording");
  }
  header_bytes_ = header.find('\n', about_start + 1) + 1;
  try {
    const Json about = Json::parse(
        header.substr(0, header_bytes_).substr(about_start + kBeforeDescription.size()));
    const Json& frames = about.at("description");
    name_ = about.at("name");
    description_ = {frames.at("element_type"),
                    frames.at("shape"),
                    frames.at("variable_length"),
                    frames.at("slots"),
                    frames.at("meta_bytes").get<uint32_t>(),
                    ValueNamed<StreamLayout>(frames.at("layout").get<std::string>()),
                    frames.at("attributes")};
    if (std::ranges::count(description_.shape, 0) != 0 || about.at("frame_bytes") > kLongestRecord)
      throw std::out_of_range("the frames' size");
    geometry_ = GeometryOf(description_, about.at("frame_bytes"));
  } catch (const std::exception&) {
    NoRecording(path, "has a damaged header");
  }
  if (const uint64_t whole = (size - header_bytes_) / RecordBytes(geometry_); whole < count_)
    NoRecording(path, absl::StrFormat("has been cut after %d of its %d frames", whole, count_));
}

FrameInfo RecordingReader::Read(uint64_t index, std::span<std::byte> bytes) {
  const uint64_t start = header_bytes_ + index * RecordBytes(geometry_);
  RecordStart record{};
  ReadAt(start, std::as_writable_bytes(std::span(&record, 1)));
  const uint64_t length =
      geometry_.row_bytes == 0 ? geometry_.frame_bytes : record.length * geometry_.row_bytes;
  if (!geometry_.Allows(length) || record.meta_length > geometry_.meta_bytes)
    NoRecording(path_, absl::StrFormat("has a damaged record at index %d", index));
  meta_.resize(record.meta_length);
  ReadAt(start + sizeof record, meta_);
  ReadAt(start + sizeof record + geometry_.meta_bytes, bytes.first(length));
  return {record.number, record.time_ns, length, meta_};
}

void RecordingReader::ReadAt(uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t got = TEMP_FAILURE_RETRY(
        pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (got < 0) FailOn("read", path_);
    if (got == 0) NoRecording(path_, "has been cut short");
    offset += got;
    bytes = bytes.subspan(got);
  }
}

}  // namespace barlease::cli
