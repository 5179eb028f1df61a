// The sides of channels and rings, and meters. No call waits, since Python's threads and its
// signal handlers must run between two looks.

#include "barlease/raw_ring.h"
#include "clients/cpp/data_path/any_format.h"
#include "clients/cpp/data_path/fail.h"
#include "clients/python/native/placed.h"

// The package's own control plane makes its sides known to the broker.
std::shared_ptr<barlease::internal::SideEntry> barlease::AddSide(SideKind /*kind*/, bool /*writes*/,
                                                                 const Window& /*bytes*/,
                                                                 uint64_t /*size*/,
                                                                 const void* /*index*/) {
  return std::make_shared<internal::SideEntry>();
}

namespace barlease::python {
namespace {

constexpr Duration kOnlyLook{};

// Returns false if the call must look again, and raises if the ring is closed or corrupt.
bool Succeeded(RingStatus status) {
  if (status == RingStatus::kClosed) Raise(PyExc_EOFError, "the ring is closed");
  if (status == RingStatus::kCorrupt) {
    RaiseOurs("CorruptRingError",
              "the ring is not as its layout says; stop both sides, and zero ring and index");
  }
  return status == RingStatus::kOk;
}

struct OwnMeter : Meter {
  explicit OwnMeter(std::optional<int64_t> deadline_ns)
      : Meter(deadline_ns ? std::optional(Duration(*deadline_ns)) : std::nullopt) {}
  using Meter::Close;
  using Meter::count;
  using Meter::file;
};

void BindMeter(nb::module_& module) {
  const nb::class_<GpuMeter> on_gpu(module, "GpuMeter");
  nb::class_<OwnMeter>(module, "Meter")
      .def(nb::init<std::optional<int64_t>>())
      .def_prop_ro("file", &OwnMeter::file)
      .def_prop_ro("written", [](const OwnMeter& meter) { return meter.count(kMeterWritten); })
      .def_prop_ro("read", [](const OwnMeter& meter) { return meter.count(kMeterRead); })
      .def_prop_ro("dropped", [](const OwnMeter& meter) { return meter.count(kMeterDropped); })
      .def("on_gpu", &OwnMeter::OnGpu, nb::call_guard<WithoutGil>())
      .def("close_on_gpu", &OwnMeter::Close, nb::call_guard<WithoutGil>())
      .def("begin", &OwnMeter::Begin)
      .def("end", &OwnMeter::End)
      .def("record_latency", [](OwnMeter& meter, int64_t ns) { meter.RecordLatency(Duration(ns)); })
      .def("count_written", &OwnMeter::CountWritten)
      .def("count_read", &OwnMeter::CountRead)
      .def("count_dropped", &OwnMeter::CountDropped)
      .def("count_missed_deadline", &OwnMeter::CountMissedDeadline)
      .def("close", &OwnMeter::Close);
}

Format FormatOf(bool tagged) { return tagged ? Format::kTagged : Format::kTrailer; }

// Binds the constructor and `sequence`. `more` ends the side's arguments.
template <template <Format> class Side, class... More>
auto BindChannelSide(nb::module_& module, const char* name) {
  using Bound = Placed<internal::AnyFormat<Side>>;
  return nb::class_<Bound>(module, name)
      .def("__init__",
           [](Bound* self, CpuView& view, size_t offset, size_t frame_bytes, bool tagged,
              std::optional<OwnMeter*> meter, More... more) {
             const Window window =
                 view.window().Subwindow(offset, ChannelBytes(frame_bytes, FormatOf(tagged)));
             new (self) Bound(view, view, FormatOf(tagged), meter.value_or(nullptr), window,
                              frame_bytes, more...);
           })
      .def_prop_ro("sequence", [](const Bound& bound) {
        return bound->Visit([](const auto& side) { return side.sequence(); });
      });
}

void CheckFrame(const Bytes& frame, size_t frame_bytes) {
  if (frame.size() == frame_bytes) return;
  internal::Fail(Reason::kBadSize,
                 "the frame has {} bytes, and the channel's have {}; give as many", frame.size(),
                 frame_bytes);
}

void BindChannels(nb::module_& module) {
  using Writer = Placed<internal::AnyFormat<ByteChannelWriter>>;
  using Reader = Placed<internal::AnyFormat<ByteChannelReader>>;
  module.def("channel_bytes",
             [](size_t bytes, bool tagged) { return ChannelBytes(bytes, FormatOf(tagged)); });
  nb::enum_<Start>(module, "Start").value("next", Start::kNext).value("latest", Start::kLatest);
  BindChannelSide<ByteChannelWriter>(module, "ChannelWriter")
      .def("write",
           [](Writer& writer, nb::handle data) {
             const Bytes frame(data, /*writable=*/false);
             CheckFrame(frame, writer->frame_bytes());
             return writer.Use(frame.size(), /*write=*/true, [&](auto& any) {
               return any.Visit([&](auto& side) { return side.Write(frame.data()); });
             });
           })
      .def("close", [](Writer& writer) {
        writer.Tell([](auto& any) { any.Visit([](auto& side) { side.Close(); }); });
      });
  BindChannelSide<ByteChannelReader, Start>(module, "ChannelReader")
      .def_prop_ro("missed",
                   [](const Reader& reader) {
                     return reader->Visit([](const auto& side) { return side.missed(); });
                   })
      .def("read_into", [](Reader& reader, nb::handle out) {
        const Bytes frame(out, /*writable=*/true);
        CheckFrame(frame, reader->frame_bytes());
        const ReadStatus status = reader.Use(frame.size(), /*write=*/false, [&](auto& any) {
          return any.Visit([&](auto& side) { return side.Read(frame.data(), kOnlyLook); });
        });
        if (status == ReadStatus::kClosed) Raise(PyExc_EOFError, "the channel is closed");
        return status == ReadStatus::kFrame;
      });
}

void BindProducer(nb::module_& module) {
  using Producer = Placed<RingProducer>;
  module.def("ring_capacity", [](const CpuView& ring, std::optional<const CpuView*> index) {
    if (index) internal::RingIndex((*index)->window(), /*for_writing=*/false);
    return internal::RingCapacity(ring.window(), /*for_writing=*/false);
  });
  nb::class_<Producer>(module, "RingProducer")
      .def(nb::init<CpuView&, CpuView&>())
      .def_prop_ro("max_length", [](const Producer& producer) { return producer->max_length(); })
      .def("write",
           [](Producer& producer, nb::handle data) {
             const Bytes frame(data, /*writable=*/false);
             const RingStatus status = producer.Use(frame.size(), /*write=*/true, [&](auto& side) {
               return side.Write({frame.data(), frame.size()}, kOnlyLook);
             });
             if (status != RingStatus::kTooLong) return Succeeded(status);
             internal::Fail(
                 Reason::kBadSize,
                 "the frame has {} bytes, and the ring's can have {}; split it, or use a "
                 "larger ring",
                 frame.size(), producer->max_length());
           })
      .def("is_empty",
           [](Producer& producer) {
             return Succeeded(
                 producer.Use(0, false, [](auto& side) { return side.Drain(kOnlyLook); }));
           })
      .def("close", [](Producer& producer) { producer.Tell([](auto& side) { side.Close(); }); });
}

// With `gpu`, a long copy goes by DMA.
void CopyFromRing(CpuView& ring, uint64_t position, std::span<std::byte> to, GpuView* gpu) {
  const size_t capacity = ring.window().size() - kRingLine;
  const size_t first = std::min(to.size(), capacity - position % capacity);
  ring.Copy({false, position % capacity, to.data(), first}, gpu);
  if (first != to.size()) ring.Copy({false, 0, to.data() + first, to.size() - first}, gpu);
}

struct SteppedConsumer : RingConsumer {
  using RingConsumer::Pass;
  using RingConsumer::Peek;
  using RingConsumer::position;
  using RingConsumer::Release;
  using RingConsumer::RingConsumer;
};

struct Consumer : Placed<SteppedConsumer> {
  using Placed::Placed;

  // The length of the frame that Peek has found, until it is taken.
  std::optional<size_t> found;
};

// Copies out the frame that Peek found.
void CopyFound(Consumer& consumer, std::span<std::byte> frame, GpuView* gpu) {
  const Turn turn = consumer.TakeTurn();
  if (consumer.found != frame.size()) FailForThreads();
  CopyFromRing(consumer.data(), consumer->position() + kRingLine, frame, gpu);
}

void Skip(Consumer& consumer, size_t length) {
  const Turn turn = consumer.TakeTurn();
  if (std::exchange(consumer.found, std::nullopt) != length) FailForThreads();
  consumer->Pass(length);
}

void Take(Consumer& consumer, size_t length) {
  Skip(consumer, length);
  consumer.Tell([](auto& side) { side.Release(side.position()); }, /*in_index=*/true);
}

void BindConsumer(nb::module_& module) {
  nb::class_<Consumer>(module, "RingConsumer")
      .def(nb::init<CpuView&, CpuView&>())
      .def_prop_ro("max_length", [](const Consumer& consumer) { return consumer->max_length(); })
      .def_prop_ro("position", [](const Consumer& consumer) { return consumer->position(); })
      .def("peek",
           [](Consumer& consumer) {
             size_t length = 0;
             const RingStatus status =
                 consumer.Use(0, false, [&](auto& side) { return side.Peek(length, kOnlyLook); });
             return consumer.found = Succeeded(status) ? std::optional(length) : std::nullopt;
           })
      .def("copy",
           [](Consumer& consumer, size_t length, std::optional<GpuView*> gpu) {
             const NewBytes frame(length);
             CopyFound(consumer, frame.span, gpu.value_or(nullptr));
             return frame.object;
           })
      .def("copy_into",
           [](Consumer& consumer, nb::handle out, std::optional<GpuView*> gpu) {
             const Bytes frame(out, /*writable=*/true);
             CopyFound(consumer, {frame.data(), frame.size()}, gpu.value_or(nullptr));
           })
      .def_prop_rw(
          "taken", [](const Consumer&) { return nb::none(); }, Take)
      .def("skip", Skip)
      .def("release", [](Consumer& consumer, uint64_t end) {
        consumer.Tell([&](auto& side) { side.Release(end); }, /*in_index=*/true);
      });
}

struct SteppedRawReader : RawRingReader {
  using RawRingReader::AwaitUpTo;
  using RawRingReader::Finish;
  using RawRingReader::RawRingReader;
};

// Returns the next `length` bytes, or a closed ring's last, or None if too few have come.
nb::object ReadRaw(Placed<SteppedRawReader>& reader, size_t length, std::optional<GpuView*> gpu) {
  const Turn turn = reader.TakeTurn();
  const auto step = [&, lost_before = reader->lost_bytes()](const auto& call) {
    const RingStatus status = reader.Use(0, /*write=*/false, call);
    if (status != RingStatus::kOverrun) return Succeeded(status);
    RaiseOurs("OverrunError", std::to_string(reader->lost_bytes() - lost_before) +
                                  " bytes were passed over, as the peer has overwritten some; "
                                  "read on, and faster, or use a larger ring");
  };
  if (!step([&](auto& side) { return side.AwaitUpTo(length, kOnlyLook); })) return nb::none();
  const NewBytes samples(length);
  CopyFromRing(reader.data(), reader->position(), samples.span, gpu.value_or(nullptr));
  return step([&](auto& side) { return side.Finish(length); }) ? samples.object : nb::none();
}

void BindRawRing(nb::module_& module) {
  using Publisher = Placed<RawRingPublisher>;
  using Reader = Placed<SteppedRawReader>;
  nb::class_<Publisher>(module, "RawRingPublisher")
      .def("__init__", [](Publisher* self, CpuView& ring,
                          uint64_t lead) { new (self) Publisher(ring, ring, ring.window(), lead); })
      .def_prop_ro("head", [](const Publisher& publisher) { return publisher->head(); })
      .def_prop_ro("offset", [](const Publisher& publisher) { return publisher->offset(); })
      .def("advance",
           [](Publisher& publisher, uint64_t bytes) {
             publisher.Use(0, true, [&](auto& side) { return side.Advance(bytes), true; });
           })
      .def("close", [](Publisher& publisher) { publisher.Tell([](auto& side) { side.Close(); }); });
  nb::class_<Reader>(module, "RawRingReader")
      .def("__init__",
           [](Reader* self, CpuView& ring) { new (self) Reader(ring, ring, ring.window()); })
      .def_prop_ro("position", [](const Reader& reader) { return reader->position(); })
      .def_prop_ro("overruns", [](const Reader& reader) { return reader->overruns(); })
      .def_prop_ro("lost_bytes", [](const Reader& reader) { return reader->lost_bytes(); })
      .def("read", ReadRaw);
}

}  // namespace

void BindSides(nb::module_& module) {
  BindMeter(module);
  BindChannels(module);
  BindProducer(module);
  BindConsumer(module);
  BindRawRing(module);
}

}  // namespace barlease::python
