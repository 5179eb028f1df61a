// What the parts of the binding need from Python.

#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <sys/mman.h>
#include <unistd.h>

#include <span>

namespace barlease::python {

namespace nb = nanobind;

// The bytes of an object that has them in one piece.
class Bytes {
 public:
  Bytes(nb::handle object, bool writable) {
    if (PyObject_GetBuffer(object.ptr(), &view_, writable ? PyBUF_WRITABLE : PyBUF_SIMPLE) != 0) {
      throw nb::python_error();
    }
  }
  Bytes(const Bytes&) = delete;
  Bytes& operator=(const Bytes&) = delete;
  ~Bytes() { PyBuffer_Release(&view_); }

  std::byte* data() const { return static_cast<std::byte*>(view_.buf); }
  size_t size() const { return static_cast<size_t>(view_.len); }

 private:
  Py_buffer view_{};
};

// A new `bytes` object, which is filled in place before Python sees it.
struct NewBytes {
  explicit NewBytes(size_t size)
      : object(nb::steal(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size)))) {
    if (!object.is_valid()) throw nb::python_error();
    span = {reinterpret_cast<std::byte*>(PyBytes_AsString(object.ptr())), size};
    // Page faults would take most of a long copy's time. NumPy does the same for its arrays.
    constexpr size_t kHugePage = size_t{2} << 20;
    const size_t skipped = -reinterpret_cast<uintptr_t>(span.data()) % kHugePage;
    if (size >= 2 * kHugePage) madvise(span.data() + skipped, size - skipped, MADV_HUGEPAGE);
  }

  nb::object object;
  std::span<std::byte> span;
};

// Lets other threads run. Python ends a daemon thread that wants the GIL back during the process's
// exit by unwinding it, which would abort under nb::gil_scoped_release. Here the thread sleeps.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { TakeBack(state_); }

 private:
  [[gnu::noinline]] static void TakeBack(PyThreadState* state) {
    struct Sleeper {
      ~Sleeper() {
        while (unwinding) pause();  // NOLINT(bugprone-infinite-loop)
      }
      bool unwinding = true;
    } sleeper;
    PyEval_RestoreThread(state);
    sleeper.unwinding = false;
  }

  PyThreadState* state_ = PyEval_SaveThread();
};

void BindCpuView(nb::module_& module);
void BindGpuView(nb::module_& module);
void BindLoops(nb::module_& module);
void BindOwnMemory(nb::module_& module);
void BindSides(nb::module_& module);
void BindStreams(nb::module_& module);
void BindStreamReader(nb::module_& module);
void BindVfio(nb::module_& module);

}  // namespace barlease::python
