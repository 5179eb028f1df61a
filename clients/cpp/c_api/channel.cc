#include "barlease/channel.h"

#include "clients/cpp/c_api/handles.h"
#include "clients/cpp/data_path/any_format.h"

namespace barlease {

static barlease_format_t ToC(Format format) { return static_cast<barlease_format_t>(format); }
static_assert(BARLEASE_FORMAT_TRAILER == static_cast<int>(Format::kTrailer));

}  // namespace barlease

namespace barlease::c {

static Format ReadFormat(const barlease_format_t& format) {
  return Convert(format, {Format::kTagged, Format::kTrailer}, "format",
                 "a BARLEASE_FORMAT_ constant");
}

static void CheckFrame(size_t frame_bytes, const void* frame, size_t length) {
  NotNull(frame, "frame");
  if (length != frame_bytes) [[unlikely]] {
    Refuse("length is " + std::to_string(length) + "; give a frame of the channel's " +
           std::to_string(frame_bytes) + " bytes");
  }
}

}  // namespace barlease::c

struct barlease_channel_writer : barlease::internal::AnyFormat<barlease::ByteChannelWriter> {
  using AnyFormat::AnyFormat;
};
struct barlease_channel_reader : barlease::internal::AnyFormat<barlease::ByteChannelReader> {
  using AnyFormat::AnyFormat;
};

barlease_status_t barlease_channel_bytes(size_t frame_bytes, barlease_format_t format,
                                         size_t* bytes) {
  return c::CallInto(bytes, "bytes", [&] {
    const barlease::Format known = c::ReadFormat(format);
    const barlease::internal::RunTimeSize checked(frame_bytes, known);
    return barlease::ChannelBytes(checked.bytes(), known);
  });
}

barlease_status_t barlease_channel_writer_create(const barlease_window_t* window,
                                                 size_t frame_bytes,
                                                 const barlease_channel_options_t* options,
                                                 barlease_channel_writer_t** writer) {
  return c::CallInto(writer, "writer", [&] {
    const auto& in = c::Options(options, "options");
    return new barlease_channel_writer(c::ReadFormat(in.format), in.meter,
                                       c::WindowOf(window, "window"), frame_bytes);
  });
}

void barlease_channel_writer_free(barlease_channel_writer_t* writer) { delete writer; }

barlease_status_t barlease_channel_write(barlease_channel_writer_t* writer, const void* frame,
                                         size_t length, uint64_t* sequence) {
  return c::CallIntoOptional(sequence, [&] {
    c::CheckFrame(c::NotNull(writer, "writer")->frame_bytes(), frame, length);
    return writer->Visit([&](auto& side) { return side.Write(frame); });
  });
}

barlease_status_t barlease_channel_close(barlease_channel_writer_t* writer) {
  return c::Call([&] { c::NotNull(writer, "writer")->Visit([](auto& side) { side.Close(); }); });
}

barlease_status_t barlease_channel_reader_create(const barlease_window_t* window,
                                                 size_t frame_bytes,
                                                 const barlease_channel_options_t* options,
                                                 barlease_channel_reader_t** reader) {
  using barlease::Start;
  return c::CallInto(reader, "reader", [&] {
    const auto& in = c::Options(options, "options");
    return new barlease_channel_reader(
        c::ReadFormat(in.format), in.meter, c::WindowOf(window, "window"), frame_bytes,
        in.start_with_latest ? Start::kLatest : Start::kNext,
        c::OptionalDuration(in.spin, "spin").value_or(barlease::kChannelSpin));
  });
}

void barlease_channel_reader_free(barlease_channel_reader_t* reader) { delete reader; }

barlease_status_t barlease_channel_read(barlease_channel_reader_t* reader, void* frame,
                                        size_t length, barlease_duration_t timeout) {
  using barlease::ReadStatus;
  return c::Call([&] {
    c::CheckFrame(c::NotNull(reader, "reader")->frame_bytes(), frame, length);
    const ReadStatus status =
        reader->Visit([&](auto& side) { return side.Read(frame, barlease::Duration(timeout)); });
    if (status == ReadStatus::kFrame) return BARLEASE_OK;
    return status == ReadStatus::kClosed ? BARLEASE_CLOSED : BARLEASE_TIMED_OUT;
  });
}

uint64_t barlease_channel_sequence(const barlease_channel_reader_t* reader) {
  return reader == nullptr ? 0 : reader->Visit([](const auto& side) { return side.sequence(); });
}

uint64_t barlease_channel_missed(const barlease_channel_reader_t* reader) {
  return reader == nullptr ? 0 : reader->Visit([](const auto& side) { return side.missed(); });
}
