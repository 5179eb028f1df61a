// The loads and stores that Python cannot express: whole words, fences, and the streaming
// instructions that write-combined memory needs. It also has the handlers that cannot be Python
// code. _native.pyi has the contracts.

#include <patchlevel.h>
#if PY_VERSION_HEX >= 0x030B0000
#define Py_LIMITED_API 0x030B0000
#endif
#include <Python.h>
#include <errno.h>
#include <immintrin.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

// As in window.py.
enum Mode { kPlain, kWords, kCombined };
// Copies that take a few microseconds or more let other threads run.
enum { kLine = 64, kLongCopy = 64 << 10, kLongCombinedLoad = 4 << 10 };

typedef uint64_t TwoWords __attribute__((vector_size(16)));

// Volatile, so that the compiler neither splits the unit nor merges it with the next.
#define MOVE_IF_IT_FITS(Unit)                                          \
  if (size >= sizeof(Unit) && (uintptr_t)window % sizeof(Unit) == 0) { \
    Unit unit;                                                         \
    if (store) {                                                       \
      memcpy(&unit, data, sizeof unit);                                \
      *(volatile Unit*)window = unit;                                  \
    } else {                                                           \
      unit = *(volatile Unit*)window;                                  \
      memcpy(data, &unit, sizeof unit);                                \
    }                                                                  \
    return sizeof unit;                                                \
  }

// Moves the widest unit that is aligned, since every load is a round trip. Returns its size.
static size_t MoveUnit(bool store, char* window, char* data, size_t size) {
  MOVE_IF_IT_FITS(TwoWords)
  MOVE_IF_IT_FITS(uint64_t)
  MOVE_IF_IT_FITS(uint32_t)
  MOVE_IF_IT_FITS(uint16_t)
  MOVE_IF_IT_FITS(uint8_t)
  return 0;
}

// Aligned words move whole and in ascending order.
static void MoveWords(bool store, char* window, char* data, size_t size) {
  for (size_t i = 0; i < size;) i += MoveUnit(store, window + i, data + i, size - i);
}

// Whole lines of the window. A streaming load fetches a line in one round trip.
__attribute__((target("avx2"))) static void StreamAvx2(bool store, char* window, char* data,
                                                       size_t size) {
  for (size_t i = 0; store && i < size; i += 32) {
    _mm256_stream_si256((__m256i*)(window + i), _mm256_loadu_si256((__m256i*)(data + i)));
  }
  for (size_t i = 0; !store && i < size; i += 32) {
    _mm256_storeu_si256((__m256i*)(data + i), _mm256_stream_load_si256((__m256i*)(window + i)));
  }
}

static void Move(bool store, enum Mode mode, char* window, char* data, size_t size) {
  // Loads come after earlier stores, and not from the buffers of earlier streaming loads.
  if (!store) _mm_mfence();
  if (mode == kPlain) {
    memmove(store ? window : data, store ? data : window, size);
  } else {
    size_t head = -(uintptr_t)window % kLine;
    if (head > size || mode == kWords || !__builtin_cpu_supports("avx2")) head = size;
    const size_t tail = head + (size - head) / kLine * kLine;
    MoveWords(store, window, data, head);
    if (tail != head) StreamAvx2(store, window + head, data + head, tail - head);
    MoveWords(store, window + tail, data + tail, size - tail);
  }
  // These stores leave the CPU before any later one.
  if (store) _mm_sfence();
}

// The copy that this thread is making, if any.
static _Thread_local struct Guard {
  const Py_buffer* window;
  sigjmp_buf way_out;
}* volatile guard;

static void (*next_handler)(int, siginfo_t*, void*);

static void OnBusError(int number, siginfo_t* about, void* context) {
  // faulthandler raises a fault again with no address, after it has put this handler back. So on
  // return the same instruction faults once more, and then the address is known.
  if (guard && about->si_code == SI_TKILL) return;
  if (guard && about->si_code > 0 &&
      (uintptr_t)about->si_addr - (uintptr_t)guard->window->buf < (size_t)guard->window->len) {
    // The mask is put back here, as saving it would cost each copy a system call.
    pthread_sigmask(SIG_SETMASK, &((ucontext_t*)context)->uc_sigmask, NULL);
    siglongjmp(guard->way_out, 1);
  }
  next_handler(number, about, context);
}

// Returns false if the window gave a bus error.
static bool TryMove(bool store, enum Mode mode, const Py_buffer* window, Py_ssize_t offset,
                    const Py_buffer* data) {
  struct Guard here;
  here.window = window;
  if (sigsetjmp(here.way_out, 0)) {
    guard = NULL;
    return false;
  }
  guard = &here;
  // These fences keep the compiler from moving a load or store out of the guard.
  atomic_signal_fence(memory_order_seq_cst);
  Move(store, mode, (char*)window->buf + offset, data->buf, (size_t)data->len);
  atomic_signal_fence(memory_order_seq_cst);
  guard = NULL;
  return true;
}

// The arguments are the window, an offset in it, the other bytes, and the mode.
static PyObject* Copy(bool store, PyObject* const* arguments, Py_ssize_t count) {
  if (count != 4) return PyErr_Format(PyExc_TypeError, "4 arguments are needed, not %zd", count);
  const Py_ssize_t offset = PyLong_AsSsize_t(arguments[1]);
  const enum Mode mode = (enum Mode)PyLong_AsLong(arguments[3]);
  Py_buffer window;
  Py_buffer data;
  if (PyErr_Occurred() || PyObject_GetBuffer(arguments[0], &window, store ? PyBUF_WRITABLE : 0)) {
    return NULL;
  }
  if (PyObject_GetBuffer(arguments[2], &data, store ? 0 : PyBUF_WRITABLE) == 0) {
    if (offset < 0 || offset > window.len - data.len) {
      PyErr_SetString(PyExc_ValueError, "the range is not in the window");
    } else {
      const bool slow = data.len >= (mode == kCombined && !store ? kLongCombinedLoad : kLongCopy);
      PyThreadState* const paused = slow ? PyEval_SaveThread() : NULL;
      const bool moved = TryMove(store, mode, &window, offset, &data);
      if (slow) PyEval_RestoreThread(paused);
      if (!moved) {
        errno = EFAULT;
        PyErr_SetFromErrno(PyExc_OSError);
      }
    }
    PyBuffer_Release(&data);
  }
  PyBuffer_Release(&window);
  if (PyErr_Occurred()) return NULL;
  // Not Py_RETURN_NONE, which from 3.12's headers takes no reference, as 3.11 needs.
  return Py_NewRef(Py_None);
}

static PyObject* Store(PyObject* Py_UNUSED(module), PyObject* const* arguments, Py_ssize_t count) {
  return Copy(/*store=*/true, arguments, count);
}

static PyObject* Load(PyObject* Py_UNUSED(module), PyObject* const* arguments, Py_ssize_t count) {
  return Copy(/*store=*/false, arguments, count);
}

static PyObject* GuardCopies(PyObject* Py_UNUSED(module), PyObject* handler) {
  next_handler = (void (*)(int, siginfo_t*, void*))PyLong_AsVoidPtr(handler);
  return PyErr_Occurred() ? NULL : PyLong_FromVoidPtr((void*)OnBusError);
}

// As in _fork.py.
static struct Hole {
  void* address;
  size_t length;
  bool filled;
}** holes;

static void FillHoles(void) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
  for (struct Hole** next = holes; next && *next; ++next) {
    struct Hole* const hole = *next;
    hole->filled |= mmap(hole->address, hole->length, PROT_NONE, flags, -1, 0) == hole->address;
  }
}

static PyObject* FillHolesInChild(PyObject* Py_UNUSED(module), PyObject* address) {
  holes = (struct Hole**)PyLong_AsVoidPtr(address);
  return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

// NOLINTNEXTLINE(readability-identifier-naming): Python looks for this name.
PyMODINIT_FUNC PyInit__native(void) {
  static PyMethodDef methods[] = {
      {"store", (PyCFunction)(void (*)(void))Store, METH_FASTCALL, NULL},
      {"load", (PyCFunction)(void (*)(void))Load, METH_FASTCALL, NULL},
      {"guard_copies", GuardCopies, METH_O, NULL},
      {"fill_holes_in_child", FillHolesInChild, METH_O, NULL},
      {NULL, NULL, 0, NULL}};
  static PyModuleDef module = {
      .m_base = PyModuleDef_HEAD_INIT, .m_name = "_native", .m_methods = methods};
  if (pthread_atfork(NULL, NULL, FillHoles)) return PyErr_NoMemory();
  return PyModuleDef_Init(&module);
}
