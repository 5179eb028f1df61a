// What the bindings of all sides share.

#pragma once

#include "barlease/types.h"
#include "clients/cpp/data_path/fail.h"
#include "clients/python/native/cpu_view.h"
#include "clients/python/native/python.h"

namespace barlease::python {

[[noreturn]] inline void Raise(nb::handle kind, const std::string& message) {
  PyErr_SetString(kind.ptr(), message.c_str());
  throw nb::python_error();
}

[[noreturn]] inline void RaiseOurs(const char* kind, const std::string& message) {
  Raise(nb::module_::import_("barlease.errors").attr(kind), message);
}

// A sleep ends soon enough for Python's signal handlers to run.
inline Duration SleepOf(double seconds) {
  return std::chrono::duration_cast<Duration>(
      std::chrono::duration<double>(std::min(seconds, 1.0)));
}

[[noreturn]] inline void FailForThreads() {
  internal::Fail(Reason::kWrongState,
                 "another thread is using this side; give each thread a side of its own, or take "
                 "turns with a lock");
}

// While it lives, a side is this thread's, also where the thread lets go of the GIL.
class Turn {
 public:
  explicit Turn(const void*& user) : user_(user), before_(user) {
    // Unlike std::this_thread::get_id, this is no call.
    const void* self = __builtin_thread_pointer();
    if (user != nullptr && user != self) FailForThreads();
    user = self;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { user_ = before_; }

 private:
  const void*& user_;
  const void* const before_;
};

// One of the library's sides, with the views that it lies in. Python keeps those alive.
template <class Side>
class Placed {
 public:
  Placed(CpuView& data, CpuView& index, auto&&... arguments) : data_(data), index_(index) {
    data_.Use(index_, 0, /*write=*/true, [&] { side_.emplace(arguments...); });
  }

  // For a side of a ring, whose constructor takes the two windows.
  Placed(CpuView& ring, CpuView& index) : Placed(ring, index, ring.window(), index.window()) {}

  CpuView& data() const { return data_; }
  // For calls that touch no window.
  const Side* operator->() const { return &*side_; }
  Side* operator->() { return &*side_; }

  Turn TakeTurn() { return Turn(user_); }
  // Runs `call`, which touches no window, without the GIL.
  void Sleep(const auto& call) {
    const Turn turn = TakeTurn();
    const WithoutGil without_gil;
    call(*side_);
  }

  // Returns what `call` does with the side. The other arguments are as for CpuView::Use.
  auto Use(size_t bytes, bool write, const auto& call) {
    const Turn turn = TakeTurn();
    decltype(call(*side_)) result{};
    const auto work = [&] { result = call(*side_); };
    data_.Use(index_, bytes, write, std::cref(work));
    return result;
  }
  // Stores a word for the other side, in the data or in the index. It does nothing once that one
  // view has gone.
  void Tell(const auto& call, bool in_index = false) {
    CpuView& view = in_index ? index_ : data_;
    if (!view.retired()) view.Use([&] { call(*side_); });
  }

 private:
  CpuView& data_;
  CpuView& index_;
  std::optional<Side> side_;
  const void* user_ = nullptr;
};

}  // namespace barlease::python
