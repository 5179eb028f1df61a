#include "clients/cpp/c_api/call.h"

barlease_status_t barlease_window_write(const barlease_window_t* window, size_t offset,
                                        const void* from, size_t length) {
  return c::Call([&] {
    c::WindowOf(window, "window").Write(offset, c::Bytes(from, length, "from").data(), length);
  });
}

barlease_status_t barlease_window_read(const barlease_window_t* window, size_t offset, void* to,
                                       size_t length) {
  return c::Call([&] {
    c::WindowOf(window, "window").Read(offset, c::Bytes(to, length, "to").data(), length);
  });
}

barlease_status_t barlease_window_flush(const barlease_window_t* window) {
  return c::Call([&] { c::WindowOf(window, "window").Flush(); });
}

barlease_status_t barlease_subwindow(const barlease_window_t* window, size_t offset, size_t length,
                                     barlease_window_t* part) {
  return c::Call([&] {
    if (part != nullptr && part == window)
      c::Refuse("part is the window itself; give another struct");
    auto& out = c::Out(part, "part");
    out = c::Describe(c::WindowOf(window, "window").Subwindow(offset, length));
  });
}
