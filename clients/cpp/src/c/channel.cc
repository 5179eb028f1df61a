#include "barlease/channel.h"

#include <variant>

#include "clients/cpp/src/c/handles.h"

namespace barlease::c {

static_assert(BARLEASE_FORMAT_TRAILER == static_cast<int>(Format::kTrailer));

static Format ReadFormat(const barlease_format_t& format) {
  return Convert(format, Format::kTagged, Format::kTrailer, "format",
                 "a BARLEASE_FORMAT_ constant");
}

// A writer or a reader, in a format that is known only at run time.
template <template <Format> class Side>
class AnyFormat {
 public:
  AnyFormat(const barlease_channel_options_t& options, const Window& window, size_t frame_bytes,
            const auto&... more)
      : frame_bytes_(frame_bytes),
        side_(ReadFormat(options.format) == Format::kTagged
                  ? Either(std::in_place_index<0>, window, frame_bytes, more...)
                  : Either(std::in_place_index<1>, window, frame_bytes, more...)) {
    Visit([&](auto& side) { side.set_meter(options.meter); });
  }

  auto Visit(const auto& use) { return std::visit(use, side_); }
  auto Visit(const auto& use) const { return std::visit(use, side_); }

  void CheckFrame(const void* frame, size_t length) const {
    NotNull(frame, "frame");
    if (length != frame_bytes_) [[unlikely]] {
      Refuse("length is " + std::to_string(length) + "; give a frame of the channel's " +
             std::to_string(frame_bytes_) + " bytes");
    }
  }

 private:
  using Either = std::variant<Side<Format::kTagged>, Side<Format::kTrailer>>;

  size_t frame_bytes_;
  Either side_;
};

}  // namespace barlease::c

namespace c = barlease::c;

struct barlease_channel_writer : c::AnyFormat<barlease::ByteChannelWriter> {
  using AnyFormat::AnyFormat;
};
struct barlease_channel_reader : c::AnyFormat<barlease::ByteChannelReader> {
  using AnyFormat::AnyFormat;
};

barlease_status_t barlease_channel_bytes(size_t frame_bytes, barlease_format_t format,
                                         size_t* bytes) {
  return c::Call([&] {
    size_t& out = c::Out(bytes, "bytes");
    const barlease::Format known = c::ReadFormat(format);
    const barlease::internal::RunTimeSize checked(frame_bytes, known);
    out = barlease::ChannelBytes(checked.bytes(), known);
  });
}

barlease_status_t barlease_channel_writer_create(const barlease_window_t* window,
                                                 size_t frame_bytes,
                                                 const barlease_channel_options_t* options,
                                                 barlease_channel_writer_t** writer) {
  return c::Call([&] {
    auto& out = c::Out(writer, "writer");
    out = new barlease_channel_writer(c::Options(options, "options"), c::WindowOf(window, "window"),
                                      frame_bytes);
  });
}

void barlease_channel_writer_free(barlease_channel_writer_t* writer) { delete writer; }

barlease_status_t barlease_channel_write(barlease_channel_writer_t* writer, const void* frame,
                                         size_t length, uint64_t* sequence) {
  return c::Call([&] {
    c::Store(sequence, 0);
    c::NotNull(writer, "writer")->CheckFrame(frame, length);
    c::Store(sequence, writer->Visit([&](auto& side) { return side.Write(frame); }));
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
  return c::Call([&] {
    auto& out = c::Out(reader, "reader");
    const auto& in = c::Options(options, "options");
    out = new barlease_channel_reader(
        in, c::WindowOf(window, "window"), frame_bytes,
        in.start_with_latest ? Start::kLatest : Start::kNext,
        c::OptionalDuration(in.spin, "spin").value_or(barlease::kChannelSpin));
  });
}

void barlease_channel_reader_free(barlease_channel_reader_t* reader) { delete reader; }

barlease_status_t barlease_channel_read(barlease_channel_reader_t* reader, void* frame,
                                        size_t length, barlease_duration_t timeout) {
  using barlease::ReadStatus;
  return c::Call([&] {
    c::NotNull(reader, "reader")->CheckFrame(frame, length);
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
