// A stream's reader, and the frames that it lends. Only the calls that sleep wait.

#include "clients/cpp/data_path/fail.h"
#include "clients/cpp/data_path/stream/reading.h"
#include "clients/python/native/placed.h"

namespace barlease::python {
namespace {

struct Reading : Placed<internal::StreamReading> {
  using Placed::Placed;

  void CheckNoneBorrowed() {
    if (loan == LoanState::kNone) [[likely]]
      return;
    if (loan == LoanState::kOut) {
      internal::Fail(Reason::kWrongState,
                     "a frame is still borrowed; end its `with` block, or release it, before you "
                     "take the next");
    }
    loan = LoanState::kNone;
    internal::Fail(Reason::kWrongState,
                   "a borrowed frame was dropped and never given back, so it may have been "
                   "overwritten while it was used; borrow frames in a `with` block. The next call "
                   "finds that frame again, if it is still there");
  }

  enum class LoanState { kNone, kOut, kDropped };
  LoanState loan = LoanState::kNone;
};

// Returns false if the call must look again, and raises if no frame can come that way.
bool HasFrame(StreamStatus status) {
  switch (status) {
    case StreamStatus::kClosed:
      Raise(PyExc_EOFError, "the stream's writer has closed it");
    case StreamStatus::kWriterLost:
      RaiseOurs(
          "WriterLostError",
          "the stream's writer has died or lost its lease, and did not close the stream; stop "
          "reading, or call wait_for_writer");
    case StreamStatus::kOverrun:
      RaiseOurs(
          "OverrunError",
          "a frame was overwritten while this reader needed it, and counts as missed; throw away "
          "what came from it. Copy frames with read, use policy='lossless', or give the stream "
          "more slots");
    case StreamStatus::kEvicted:
      RaiseOurs(
          "EvictedError",
          "this lossless reader held the writer back for longer than its patience, and gets no "
          "more frames; open the stream again, and read faster");
    case StreamStatus::kCorrupt:
      RaiseOurs("CorruptRingError",
                "the writer has given a frame an impossible length; it counts as missed");
    default:
      return status == StreamStatus::kOk;
  }
}

nb::object Describe(const FrameInfo& frame) {
  return nb::make_tuple(frame.number, frame.time_ns, frame.length,
                        nb::bytes(frame.meta.data(), frame.meta.size()));
}

bool FindFrame(Reading& reader, bool in_place, FrameInfo& frame) {
  return HasFrame(
      reader.Use(0, /*write=*/false, [&](auto& side) { return side.Find(in_place, frame); }));
}

// Fills `out` with a frame, and describes it. Returns None if there is none. The frame stays the
// next one until TakeFrame.
nb::object CopyFrame(Reading& reader, nb::handle out, std::optional<GpuView*> gpu) {
  const Turn turn = reader.TakeTurn();
  reader.CheckNoneBorrowed();
  const Bytes to(out, /*writable=*/true);
  Window(to.data(), to.size(), true, false).Check(0, reader->slots().geometry.frame_bytes, true);
  FrameInfo frame;
  if (reader.Use(0, /*write=*/false, [&](auto& side) { return side.CopyTagged(to.data(), frame); }))
    return Describe(frame);
  // A lossy reader that loses a frame under its copy takes the newest next.
  for (int attempt = 0; attempt < 2 && FindFrame(reader, /*in_place=*/false, frame); ++attempt) {
    reader.data().Copy({false, reader->slots().BytesOf(frame.number), to.data(), frame.length},
                       gpu.value_or(nullptr));
    if (reader.Use(0, /*write=*/false, [](auto& side) { return side.Verify(); }))
      return Describe(frame);
    HasFrame(reader->AfterTornCopy());
  }
  return nb::none();
}

void TakeFrame(Reading& reader, uint64_t number) {
  const Turn turn = reader.TakeTurn();
  if (number != reader->cursor().place() || reader.loan == Reading::LoanState::kOut)
    FailForThreads();
  reader->Take();
}

// The base of BorrowedFrame. A call in Python takes as long as a small frame does, so the usual
// borrow makes none. For all else, this calls BorrowedFrame's _array and _end.
struct Loan {
  ~Loan() {
    if (side != nullptr) side->loan = Reading::LoanState::kDropped;
  }

  // Whether the frame is still borrowed, and its lease is usable.
  bool Stands() const {
    static const nb::handle usable = PyUnicode_InternFromString("usable");
    return side != nullptr &&
           nb::steal(PyObject_GetAttr(status.ptr(), usable.ptr())).ptr() == Py_True;
  }

  void GiveBack() {
    Reading& from = *side;
    const nb::object keeps_side = reader;
    const Turn turn = from.TakeTurn();
    End();
    if (from.Use(0, /*write=*/false, [](auto& reading) { return reading.Finish(); })) return;
    HasFrame(from->AfterTornCopy());
    HasFrame(StreamStatus::kOverrun);
  }

  // Gives a whole frame back. Otherwise it changes nothing, and GiveBack will say what is wrong.
  bool GiveBackIfWhole() noexcept try {
    if (!side->Use(0, /*write=*/false, [](auto& reading) { return reading.IsWhole(); }))
      return false;
    (*side)->Take();
    End();
    return true;
  } catch (const Error&) {
    return false;
  }

  void End() {
    std::exchange(side, nullptr)->loan = Reading::LoanState::kNone;
    array.reset();
    status.reset();
    reader = nb::none();
  }

  uint64_t number;
  int64_t time_ns;
  uint64_t length;
  uint32_t slot;
  nb::bytes meta;
  // The next four are dropped as the frame is given back.
  Reading* side;
  nb::object reader;
  nb::object status;
  // The frame's array, if it was ready-made.
  nb::object array;
  bool on_gpu = false;
  std::optional<uintptr_t> cuda_stream;
};

nb::object Lend(Reading& side, nb::handle type, nb::object reader, nb::object status,
                const nb::dict& arrays) {
  side.CheckNoneBorrowed();
  FrameInfo frame;
  if (!FindFrame(side, /*in_place=*/true, frame)) return nb::none();
  const uint32_t slot = side->slots().geometry.SlotOf(frame.number);
  nb::object loan = nb::inst_alloc(type);
  new (nb::inst_ptr<Loan>(loan))
      Loan{frame.number,
           frame.time_ns,
           frame.length,
           slot,
           nb::bytes(frame.meta.data(), frame.meta.size()),
           &side,
           std::move(reader),
           std::move(status),
           nb::borrow(PyDict_GetItemWithError(arrays.ptr(), nb::int_(slot).ptr()))};
  nb::inst_mark_ready(loan);
  side.loan = Reading::LoanState::kOut;
  return loan;
}

PyObject* ArrayOf(PyObject* self, void* /*closure*/) {
  const Loan& loan = *nb::inst_ptr<Loan>(self);
  if (!nb::inst_ready(self) || !loan.array.is_valid() || !loan.Stands())
    return PyObject_CallMethod(self, "_array", nullptr);
  // A new view, since the caller may change its shape.
  return PyObject_GetItem(loan.array.ptr(), Py_Ellipsis);
}

PyObject* Exit(PyObject* self, PyObject* const* arguments, Py_ssize_t count) {
  Loan& loan = *nb::inst_ptr<Loan>(self);
  PyObject* kind = count == 0 ? Py_None : arguments[0];
  if (nb::inst_ready(self) && kind == Py_None && !loan.on_gpu && loan.Stands() &&
      loan.GiveBackIfWhole())
    return Py_NewRef(Py_None);
  return PyObject_CallMethod(self, "_end", "(O)", kind);
}

void BindLoan(nb::module_& module) {
  // Python's own kinds of attribute are quicker than nanobind's.
  static std::array<PyGetSetDef, 2> fields = {
      {{"array", ArrayOf, nullptr,
        "A read-only NumPy array. Take a `.copy()` of anything that is to outlast the block."}}};
  static std::array<PyMethodDef, 3> methods = {
      {{"__enter__", [](PyObject* self, PyObject*) { return Py_NewRef(self); }, METH_NOARGS},
       {"__exit__", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(Exit)),
        METH_FASTCALL}}};
  std::array<PyType_Slot, 3> slots = {
      {{Py_tp_getset, fields.data()}, {Py_tp_methods, methods.data()}}};
  nb::class_<Loan>(module, "Loan", nb::type_slots(slots.data()))
      .def_ro("number", &Loan::number)
      .def_ro("time_ns", &Loan::time_ns)
      .def_ro("meta", &Loan::meta)
      .def_ro("slot", &Loan::slot)
      .def_ro("_length", &Loan::length)
      .def_ro("_reader", &Loan::reader)
      .def_rw("_on_gpu", &Loan::on_gpu)
      .def_rw("_stream", &Loan::cuda_stream)
      .def("_give_back", &Loan::GiveBack);
}

}  // namespace

void BindStreamReader(nb::module_& module) {
  BindLoan(module);
  nb::class_<Reading>(module, "StreamReader")
      .def(
          "__init__",
          [](Reading* self, CpuView& view, const StreamGeometry& geometry,
             internal::StreamPages& pages, int policy) {
            new (self) Reading(view, view, view.window(), geometry,
                               static_cast<ReaderPolicy>(policy), pages);
          },
          nb::keep_alive<1, 2>(), nb::keep_alive<1, 4>())
      .def_prop_ro("missed", [](const Reading& reader) { return reader->cursor().missed(); })
      .def_prop_ro("has_writer_or_frames",
                   [](const Reading& reader) { return reader->HasWriterOrFrames(); })
      .def("copy_into", CopyFrame)
      .def_prop_rw(
          "taken", [](const Reading& reader) { return reader->cursor().place() - 1; }, TakeFrame)
      .def("lend", Lend)
      .def("sleep_for_frame",
           [](Reading& reader, double seconds) {
             reader.Sleep([&](auto& side) { side.SleepForFrame(SleepOf(seconds)); });
           })
      .def("sleep_for_writer",
           [](Reading& reader, double seconds) {
             reader.Sleep([&](auto& side) { side.SleepForWriter(SleepOf(seconds)); });
           })
      .def("fileno", [](Reading& reader) { return reader->fd(); })
      .def("close", [](Reading& reader) { reader->CloseFd(); });
}

}  // namespace barlease::python
