// How the library throws its errors.

#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "barlease/error.h"

namespace barlease::internal {

// Throws the subclass of Error that a gRPC code and a reason's word call for.
[[noreturn]] void Throw(int code, const std::string& reason, const std::string& message);

// Replaces each "{}" in `format` with the next of `texts`. GCC 12 has no std::format.
std::string FillIn(std::string_view format, std::initializer_list<std::string> texts);
std::string Hex(uint64_t number);
inline std::string ToText(std::string_view text) { return std::string(text); }
std::string ToText(std::integral auto number) { return std::to_string(number); }

[[noreturn]] void Fail(Reason reason, std::string_view format, const auto&... arguments) {
  Throw(CodeOf(reason), WordFor(reason), FillIn(format, {ToText(arguments)...}));
}

// For a window that mmap has refused, with its cause in errno.
[[noreturn]] void FailToMap(const std::string& name, uint64_t length);

}  // namespace barlease::internal
