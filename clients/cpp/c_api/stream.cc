#include "barlease/stream.h"

#include "clients/cpp/c_api/handles.h"

namespace barlease::c {

// The C form of a stream's info, which points into the C++ form.
class LentStreamInfo {
 public:
  explicit LentStreamInfo(const StreamInfo& in) {
    const StreamDescription& frames = in.description;
    for (const auto& [key, value] : frames.attributes)
      attributes_.push_back({key.c_str(), value.c_str()});
    description_ = {.element_type = frames.element_type.c_str(),
                    .shape = frames.shape.data(),
                    .dimensions = frames.shape.size(),
                    .variable_length = frames.variable_length,
                    .slots = frames.slots,
                    .meta_bytes = frames.meta_bytes.value_or(0),
                    .layout = ToC(frames.layout.value_or(StreamLayout::kSlots)),
                    .attributes = attributes_.data(),
                    .attribute_count = attributes_.size()};
    info_ = {in.name.c_str(), in.device.c_str(), &description_,  in.frame_bytes,
             ToC(in.writer),  in.frames_written, in.reader_count};
  }
  LentStreamInfo(const LentStreamInfo&) = delete;
  LentStreamInfo& operator=(const LentStreamInfo&) = delete;

  const barlease_stream_info_t* get() const { return &info_; }

 private:
  std::vector<barlease_attribute_t> attributes_;
  barlease_stream_description_t description_{};
  barlease_stream_info_t info_{};
};

static StreamDescription ReadFrames(const barlease_stream_description_t& in) {
  StreamDescription out{OrEmpty(in.element_type), ReadShape(in.shape, in.dimensions),
                        in.variable_length, in.slots};
  if (in.meta_bytes != 0) out.meta_bytes = in.meta_bytes;
  if (Number(in.layout) != 0) {
    out.layout = Convert(in.layout, {StreamLayout::kSlots, StreamLayout::kTagged}, "layout",
                         "a BARLEASE_LAYOUT_ constant");
  }
  for (const barlease_attribute_t& each : Items(in.attributes, in.attribute_count, "attributes"))
    out.attributes[NotNull(each.key, "an attribute's key")] = OrEmpty(each.value);
  return out;
}

static LeaseSpec ReadSideSpec(const barlease_lease_spec_t* given) {
  barlease_lease_spec_t spec = Options(given, "the lease's spec");
  spec.buffer = "";
  return ReadSpec(spec);
}

static FrameNotes ReadNotes(const barlease_frame_notes_t* in) {
  if (in == nullptr) return {};
  if (!in->has_time && in->time_ns != 0) Refuse("time_ns is given; set has_time too");
  return {in->has_time ? std::optional(in->time_ns) : std::nullopt,
          Bytes(in->meta, in->meta_length, "meta")};
}

static barlease_frame_t DescribeFrame(const FrameInfo& in) {
  return {in.number, in.time_ns, in.length, in.meta.data(), in.meta.size()};
}

static barlease_slot_t DescribeSlot(const StreamSlot& in) {
  return {in.number, in.index, Describe(in.window)};
}

barlease_status_t StreamOutcome(StreamStatus status) {
  switch (status) {
    case StreamStatus::kOk:
      return BARLEASE_OK;
    case StreamStatus::kTimedOut:
      return BARLEASE_TIMED_OUT;
    case StreamStatus::kClosed:
      return BARLEASE_CLOSED;
    case StreamStatus::kWriterLost:
      return BARLEASE_WRITER_LOST;
    case StreamStatus::kTooLong:
      return BARLEASE_TOO_LONG;
    case StreamStatus::kOverrun:
      return BARLEASE_OVERRUN;
    case StreamStatus::kEvicted:
      return BARLEASE_EVICTED;
    case StreamStatus::kCorrupt:
      break;
  }
  return BARLEASE_CORRUPT;
}

// A side, with what the caller has been lent.
template <class Side>
struct StreamHandle : Side {
  using Side::Side;

  // Points the caller at the extents that `ask` returns.
  void Lend(const barlease_bus_extent_t** out, size_t* count, const auto& ask) {
    Out(count, "count");
    Out(out, "extents");
    extents.clear();
    for (const BusExtent& each : ask())
      extents.push_back({{static_cast<uint64_t>(each.address)}, each.length});
    *out = extents.data();
    *count = extents.size();
  }

  const LentStreamInfo lent{this->info()};
  std::vector<barlease_bus_extent_t> extents;
};

}  // namespace barlease::c

struct barlease_stream_writer : c::StreamHandle<barlease::StreamWriter> {
  using StreamHandle::StreamHandle;
};
struct barlease_stream_reader : c::StreamHandle<barlease::StreamReader> {
  using StreamHandle::StreamHandle;
};

barlease_status_t barlease_list_streams(barlease_session_t* session,
                                        bool (*visit)(const barlease_stream_info_t*, void*),
                                        void* user) {
  return c::Call([&] {
    c::NotNull(visit, "visit");
    for (const barlease::StreamInfo& stream : c::SessionOf(session).Streams()) {
      if (!visit(c::LentStreamInfo(stream).get(), user)) break;
    }
  });
}

barlease_status_t barlease_delete_stream(barlease_session_t* session, const char* name) {
  return c::Call([&] { c::SessionOf(session).DeleteStream(c::NotNull(name, "name")); });
}

barlease_status_t barlease_grant_lossless(barlease_session_t* session, const char* stream,
                                          const char* tenant) {
  return c::Call([&] {
    c::SessionOf(session).GrantLossless(c::NotNull(stream, "stream"), c::NotNull(tenant, "tenant"));
  });
}

barlease_status_t barlease_create_stream(barlease_session_t* session, const char* name,
                                         const barlease_stream_description_t* description,
                                         const barlease_stream_writer_options_t* options,
                                         barlease_stream_writer_t** writer) {
  return c::CallInto(writer, "writer", [&] {
    const auto& in = c::Options(options, "options");
    return new barlease_stream_writer(c::SessionOf(session), c::NotNull(name, "name"),
                                      c::ReadFrames(c::Options(description, "description")),
                                      {.device = c::OrEmpty(in.device),
                                       .transient = in.transient,
                                       .patience = c::OptionalDuration(in.patience, "patience"),
                                       .lease = c::ReadSideSpec(in.lease),
                                       .wait = barlease::Duration(in.wait),
                                       .addressing = c::ReadAddressing(in.lease)});
  });
}

const barlease_stream_info_t* barlease_stream_writer_info(const barlease_stream_writer_t* writer) {
  return writer == nullptr ? nullptr : writer->lent.get();
}

barlease_status_t barlease_stream_await_readers(barlease_stream_writer_t* writer, uint32_t count,
                                                barlease_duration_t timeout) {
  return c::Call([&] {
    return c::StreamOutcome(
        c::NotNull(writer, "writer")->AwaitReaders(count, barlease::Duration(timeout)));
  });
}

barlease_status_t barlease_stream_write(barlease_stream_writer_t* writer, const void* frame,
                                        size_t length, const barlease_frame_notes_t* notes,
                                        barlease_duration_t timeout) {
  return c::Call([&] {
    return c::StreamOutcome(c::NotNull(writer, "writer")
                                ->Write(c::Bytes(frame, length, "frame"),
                                        barlease::Duration(timeout), c::ReadNotes(notes)));
  });
}

barlease_status_t barlease_stream_reserve(barlease_stream_writer_t* writer, barlease_slot_t* slot,
                                          barlease_duration_t timeout) {
  return c::Call([&] {
    barlease_slot_t& out = c::Out(slot, "slot");
    barlease::StreamSlot reserved;
    const auto status =
        c::NotNull(writer, "writer")->Reserve(reserved, barlease::Duration(timeout));
    out = c::DescribeSlot(reserved);
    return c::StreamOutcome(status);
  });
}

barlease_status_t barlease_stream_reserved_on_gpu(barlease_stream_writer_t* writer,
                                                  const barlease_slot_t* slot, void* cuda_stream,
                                                  barlease_device_pointer_t* pointer) {
  return c::Call([&] {
    barlease_device_pointer_t& out = c::Out(pointer, "pointer");
    const barlease::StreamSlot reserved{.number = c::NotNull(slot, "slot")->number};
    out.value = c::NotNull(writer, "writer")->OnGpu(reserved, cuda_stream).value;
  });
}

barlease_status_t barlease_stream_publish(barlease_stream_writer_t* writer, size_t length,
                                          const barlease_frame_notes_t* notes) {
  return c::Call([&] { c::NotNull(writer, "writer")->Publish(length, c::ReadNotes(notes)); });
}

barlease_status_t barlease_stream_withdraw(barlease_stream_writer_t* writer) {
  return c::Call([&] { c::NotNull(writer, "writer")->Withdraw(); });
}

barlease_status_t barlease_stream_writer_extents(barlease_stream_writer_t* writer, uint32_t slot,
                                                 const barlease_bus_extent_t** extents,
                                                 size_t* count) {
  return c::Call([&] {
    c::NotNull(writer, "writer")->Lend(extents, count, [&] { return writer->SlotExtents(slot); });
  });
}

barlease_status_t barlease_stream_hand_over(barlease_stream_writer_t* writer,
                                            const barlease_bus_extent_t** extents, size_t* count) {
  return c::Call([&] {
    c::NotNull(writer, "writer")->Lend(extents, count, [&] {
      std::vector<barlease::BusExtent> whole = writer->lease().BusExtents();
      writer->HandOver();
      return whole;
    });
  });
}

uint64_t barlease_stream_written(const barlease_stream_writer_t* writer) {
  uint64_t written = 0;
  if (writer != nullptr) c::Call([&] { written = writer->written(); });
  return written;
}

barlease_status_t barlease_stream_writer_close(barlease_stream_writer_t* writer) {
  return c::Call([&] { c::NotNull(writer, "writer")->Close(); });
}

void barlease_stream_writer_free(barlease_stream_writer_t* writer) { delete writer; }

barlease_status_t barlease_open_stream(barlease_session_t* session, const char* name,
                                       const barlease_stream_reader_options_t* options,
                                       barlease_stream_reader_t** reader) {
  using enum barlease::ReaderPolicy;
  return c::CallInto(reader, "reader", [&] {
    const auto& in = c::Options(options, "options");
    barlease::StreamReaderOptions out{.element_type = c::OrEmpty(in.element_type),
                                      .wait = barlease::Duration(in.wait),
                                      .spin = barlease::Duration(in.spin),
                                      .lease = c::ReadSideSpec(in.lease),
                                      .addressing = c::ReadAddressing(in.lease)};
    if (c::Number(in.policy) != 0)
      out.policy = c::Convert(in.policy, {kLossy, kLossless, kLatest}, "policy",
                              "a BARLEASE_READER_ constant");
    if (in.shape != nullptr || in.dimensions != 0)
      out.shape = c::ReadShape(in.shape, in.dimensions);
    return new barlease_stream_reader(c::SessionOf(session), c::NotNull(name, "name"), out);
  });
}

const barlease_stream_info_t* barlease_stream_reader_info(const barlease_stream_reader_t* reader) {
  return reader == nullptr ? nullptr : reader->lent.get();
}

barlease_status_t barlease_stream_read(barlease_stream_reader_t* reader, void* buffer, size_t size,
                                       barlease_frame_t* frame, barlease_duration_t timeout) {
  return c::Call([&] {
    barlease_frame_t& out = c::Out(frame, "frame");
    barlease::FrameInfo found;
    const auto status =
        c::NotNull(reader, "reader")
            ->Read(c::Bytes(buffer, size, "buffer"), found, barlease::Duration(timeout));
    if (status == barlease::StreamStatus::kOk || status == barlease::StreamStatus::kTooLong)
      out = c::DescribeFrame(found);
    return c::StreamOutcome(status);
  });
}

barlease_status_t barlease_stream_borrow(barlease_stream_reader_t* reader, barlease_frame_t* frame,
                                         barlease_slot_t* slot, barlease_duration_t timeout) {
  return c::Call([&] {
    barlease_frame_t& frame_out = c::Out(frame, "frame");
    barlease_slot_t& slot_out = c::Out(slot, "slot");
    barlease::FrameInfo found;
    barlease::StreamSlot borrowed;
    const auto status =
        c::NotNull(reader, "reader")->Borrow(found, borrowed, barlease::Duration(timeout));
    frame_out = c::DescribeFrame(found);
    slot_out = c::DescribeSlot(borrowed);
    return c::StreamOutcome(status);
  });
}

barlease_status_t barlease_stream_borrowed_on_gpu(barlease_stream_reader_t* reader,
                                                  void* cuda_stream,
                                                  barlease_device_pointer_t* pointer) {
  return c::Call([&] {
    barlease_device_pointer_t& out = c::Out(pointer, "pointer");
    out.value = c::NotNull(reader, "reader")->OnGpu(cuda_stream).value;
  });
}

barlease_status_t barlease_stream_return(barlease_stream_reader_t* reader) {
  return c::Call([&] { return c::StreamOutcome(c::NotNull(reader, "reader")->Return()); });
}

barlease_status_t barlease_stream_reader_extents(barlease_stream_reader_t* reader, uint32_t slot,
                                                 const barlease_bus_extent_t** extents,
                                                 size_t* count) {
  return c::Call([&] {
    c::NotNull(reader, "reader")->Lend(extents, count, [&] { return reader->SlotExtents(slot); });
  });
}

barlease_status_t barlease_stream_await_writer(barlease_stream_reader_t* reader,
                                               barlease_duration_t timeout) {
  return c::Call([&] {
    return c::StreamOutcome(c::NotNull(reader, "reader")->AwaitWriter(barlease::Duration(timeout)));
  });
}

barlease_status_t barlease_stream_fd(barlease_stream_reader_t* reader, int* fd) {
  return c::CallInto(fd, "fd", [&] { return c::NotNull(reader, "reader")->fd(); });
}

uint64_t barlease_stream_missed(const barlease_stream_reader_t* reader) {
  uint64_t missed = 0;
  if (reader != nullptr) c::Call([&] { missed = reader->missed(); });
  return missed;
}

barlease_status_t barlease_stream_reader_close(barlease_stream_reader_t* reader) {
  return c::Call([&] { c::NotNull(reader, "reader")->Close(); });
}

void barlease_stream_reader_free(barlease_stream_reader_t* reader) { delete reader; }
