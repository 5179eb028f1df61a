// What every function of the C API does at its border: check the arguments, and turn exceptions
// into a status and this thread's message.

#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "barlease.h"
#include "barlease/window.h"
#include "clients/cpp/c_api/enums.h"

namespace barlease::c {

// Only for a catch block. It lets a thread's cancellation pass.
barlease_status_t RecordError(const char* function);

// `body` returns nothing, or an outcome of the data path.
template <class Body>
barlease_status_t Call(const Body& body, const char* function = __builtin_FUNCTION()) {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return BARLEASE_OK;
    } else {
      return body();
    }
  } catch (...) {
    return RecordError(function);
  }
}

// The message gets the name of the function that was called.
[[noreturn]] void Refuse(const std::string& message);
[[noreturn]] void RefuseNull(const char* name);

template <class T>
T* NotNull(T* pointer, const char* name) {
  if (pointer == nullptr) [[unlikely]]
    RefuseNull(name);
  return pointer;
}

// Clears an out-parameter, so it comes before anything else that can fail.
template <class T>
T& Out(T* out, const char* name) {
  return *NotNull(out, name) = T{};
}

// As Call, for a `body` that returns the value of the out-parameter. A failure leaves that zero.
template <class T, class Body>
barlease_status_t CallInto(T* out, const char* name, const Body& body,
                           const char* function = __builtin_FUNCTION()) {
  const auto fill = [&] {
    T& cleared = Out(out, name);
    cleared = body();
  };
  return Call(fill, function);
}

// As CallInto, for an out-parameter that may be NULL.
template <class T, class Body>
barlease_status_t CallIntoOptional(T* out, const Body& body,
                                   const char* function = __builtin_FUNCTION()) {
  T unwanted;
  return CallInto(out != nullptr ? out : &unwanted, "", body, function);
}

inline std::string OrEmpty(const char* text) { return text == nullptr ? "" : text; }

inline std::span<const std::byte> Bytes(const void* data, size_t length, const char* name) {
  return {static_cast<const std::byte*>(length == 0 ? data : NotNull(data, name)), length};
}

inline std::span<std::byte> Bytes(void* data, size_t length, const char* name) {
  return {static_cast<std::byte*>(length == 0 ? data : NotNull(data, name)), length};
}

// Above any limit of a broker's. It tells a count from garbage before an array is touched.
constexpr size_t kMostItems = 1 << 10;

template <class Item>
std::span<const Item> Items(const Item* items, size_t count, const char* name) {
  if (count > kMostItems)
    Refuse(std::string(name) + " has " + std::to_string(count) + " items; give fewer");
  return {count == 0 ? items : NotNull(items, name), count};
}

inline std::vector<uint64_t> ReadShape(const uint64_t* sizes, size_t dimensions) {
  const std::span shape = Items(sizes, dimensions, "shape");
  return {shape.begin(), shape.end()};
}

// In C an enum may hold any int. In C++ it may not even be loaded then.
template <class Enum>
int Number(const Enum& value) {
  static_assert(sizeof value == sizeof(int));
  int number = 0;
  std::memcpy(&number, &value, sizeof number);
  return number;
}

// Which of `allowed` the C constant `value` stands for.
template <class To>
To Convert(const auto& value, std::initializer_list<To> allowed, const char* name,
           const char* constants) {
  for (const To known : allowed) {
    if (Number(value) == Number(ToC(known))) return known;
  }
  Refuse(std::string(name) + " is " + std::to_string(Number(value)) + "; give " + constants);
}

// NULL stands for the defaults.
template <class T>
const T& Options(const T* options, const char* name) {
  static constexpr T kDefaults{};
  if (options == nullptr) return kDefaults;
  if (std::ranges::any_of(options->reserved, [](uint64_t word) { return word != 0; })) {
    Refuse(std::string(name) +
           " has reserved words that are not zero; begin with a zeroed struct, or load a "
           "libbarlease as new as the header");
  }
  return *options;
}

// Absent for zero.
std::optional<Duration> OptionalDuration(barlease_duration_t nanoseconds, const char* name);

inline Window WindowOf(const barlease_window_t* window, const char* name) {
  if (NotNull(window, name)->data == nullptr) [[unlikely]] {
    Refuse(std::string(name) + " has no data; pass one that barlease_map has filled in");
  }
  return {static_cast<std::byte*>(window->data), window->size, window->writable,
          window->write_combined};
}

inline barlease_window_t Describe(const Window& window) {
  return {window.data(), window.size(), window.writable(), window.write_combined()};
}

}  // namespace barlease::c

namespace c = barlease::c;
