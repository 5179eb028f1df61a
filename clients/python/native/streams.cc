// A stream's writer, and what it shares with the readers. Only the calls that sleep wait.

#include <nanobind/stl/pair.h>

#include "clients/cpp/data_path/fork.h"
#include "clients/python/native/writing.h"

namespace barlease::python {
namespace {

using internal::StreamPages;
using Runs = std::vector<std::pair<uint64_t, uint64_t>>;

FrameNotes NotesOf(std::optional<int64_t> time_ns, const Bytes& meta) {
  return {time_ns, {meta.data(), meta.size()}};
}

Runs SlotExtents(const StreamGeometry& geometry, uint32_t slot, const Runs& runs,
                 uint32_t max_extents, uint64_t max_extent_bytes, uint64_t alignment_bytes) {
  std::vector<BusExtent> whole;
  for (const auto& [address, length] : runs) whole.push_back({BusAddress{address}, length});
  Runs fitted;
  for (const BusExtent& extent : internal::ExtentsOfSlot(
           geometry, slot, whole, {max_extents, max_extent_bytes, alignment_bytes}))
    fitted.emplace_back(static_cast<uint64_t>(extent.address), extent.length);
  return fitted;
}

void BindShared(nb::module_& module) {
  nb::class_<StreamGeometry>(module, "StreamGeometry")
      .def(nb::init<uint64_t, uint32_t, uint32_t, bool, uint64_t>())
      .def("slot_of", &StreamGeometry::SlotOf)
      .def("slot_offset", &StreamGeometry::SlotOffset)
      .def("slot_extents", SlotExtents);
  nb::class_<StreamPages>(module, "StreamPages")
      .def(nb::init<uint64_t, uint32_t>())
      .def("map",
           [](StreamPages& pages, int page, int fd, bool writable) {
             const std::lock_guard no_fork(internal::ForkMutex());
             pages.Map(static_cast<StreamPage>(page), fd, writable);
           })
      .def_prop_ro("readers", [](const StreamPages& pages) { return pages.board().readers.load(); })
      .def_prop_ro("writer",
                   [](const StreamPages& pages) { return WordFor(pages.board().State()); });
}

// Returns the frame's number, or zero if there is no room.
uint64_t WriteFrame(Writing& writer, nb::handle data, nb::handle meta_data,
                    std::optional<int64_t> time_ns, std::optional<GpuView*> gpu) {
  const Turn turn = writer.TakeTurn();
  const Bytes frame(data, /*writable=*/false);
  const Bytes meta(meta_data, /*writable=*/false);
  const FrameNotes notes = NotesOf(time_ns, meta);
  writer->CheckFrame(frame.size(), notes);
  writer->CheckNoneReserved();
  if (!writer->HasRoom()) return 0;
  internal::CopyOrder order{true, 0, frame.data(), frame.size()};
  if (!gpu || !internal::DmaIsFaster(order)) {
    return writer.Use(frame.size(), /*write=*/true, [&](auto& side) {
      side.Write({frame.data(), frame.size()}, notes);
      return side.written();
    });
  }
  const uint64_t number = writer.Use(0, /*write=*/true, [](auto& side) { return side.Reserve(); });
  order.offset = writer->slots().BytesOf(number);
  try {
    writer.data().Copy(order, *gpu);
  } catch (const Error&) {
    writer->Withdraw();
    throw;
  }
  writer.data().Use([&] { writer->Publish(frame.size(), notes); });
  return number;
}

// WriteFrame for a short array with no notes. Checking it in Python would take as long as writing
// it. Returns zero for any other frame too.
uint64_t WriteUsualFrame(Writing& writer, nb::handle array) {
  static const nb::handle dtype = PyUnicode_InternFromString("dtype");
  if (!array.type().is(writer.array_type) || !nb::getattr(array, dtype).equal(writer.dtype))
    return 0;
  const Turn turn = writer.TakeTurn();
  Py_buffer view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_ND) != 0) {
    PyErr_Clear();
    return 0;
  }
  const std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> held(&view, PyBuffer_Release);
  if (!std::ranges::equal(std::span(view.shape, view.ndim), writer.shape) ||
      writer->reserved() != 0 || !writer->HasRoom())
    return 0;
  return writer.Use(view.len, /*write=*/true, [&](auto& side) {
    side.Write({static_cast<std::byte*>(view.buf), static_cast<size_t>(view.len)}, {});
    return side.written();
  });
}

void BindWriter(nb::module_& module) {
  nb::class_<Writing>(module, "StreamWriter")
      .def(
          "__init__",
          [](Writing* self, CpuView& view, const StreamGeometry& geometry, StreamPages& pages,
             std::optional<int64_t> patience_ns) {
            new (self) Writing(view, view, view.window(), geometry, pages,
                               patience_ns ? std::optional(Duration(*patience_ns)) : std::nullopt);
          },
          nb::keep_alive<1, 2>(), nb::keep_alive<1, 4>())
      .def_prop_ro("written", [](const Writing& writer) { return writer->written(); })
      .def_prop_ro("reserved", [](const Writing& writer) { return writer->reserved(); })
      .def("expect",
           [](Writing& writer, nb::object array_type, nb::object dtype,
              std::vector<Py_ssize_t> shape) {
             writer.array_type = std::move(array_type);
             writer.dtype = std::move(dtype);
             writer.shape = std::move(shape);
           })
      .def("write_usual", WriteUsualFrame)
      .def("write", WriteFrame)
      .def("check_frame",
           [](const Writing& writer, uint64_t length, nb::handle meta) {
             writer->CheckFrame(length, NotesOf(std::nullopt, Bytes(meta, /*writable=*/false)));
           })
      .def("reserve",
           [](Writing& writer) {
             const Turn turn = writer.TakeTurn();
             if (!writer->HasRoom()) return uint64_t{0};
             return writer.Use(0, /*write=*/true, [](auto& side) { return side.Reserve(); });
           })
      .def("publish",
           [](Writing& writer, uint64_t length, nb::handle meta_data,
              std::optional<int64_t> time_ns) {
             const Turn turn = writer.TakeTurn();
             const Bytes meta(meta_data, /*writable=*/false);
             writer.data().Use([&] { writer->Publish(length, NotesOf(time_ns, meta)); });
           })
      .def("withdraw",
           [](Writing& writer) {
             const Turn turn = writer.TakeTurn();
             writer->Withdraw();
           })
      .def("sleep_for_room",
           [](Writing& writer, double seconds) {
             writer.Sleep([&](auto& side) { side.SleepForRoom(SleepOf(seconds)); });
           })
      .def("sleep_for_news",
           [](Writing& writer, double seconds, uint64_t readers) {
             writer.Sleep([&](auto& side) { side.SleepForNews(SleepOf(seconds), readers); });
           })
      .def("close", [](Writing& writer) { writer.Tell([](auto& side) { side.Close(); }); });
}

}  // namespace

void BindStreams(nb::module_& module) {
  BindShared(module);
  BindWriter(module);
  BindStreamReader(module);
}

}  // namespace barlease::python
