// Catch2, version 2 or 3, and what every test program shares.

#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

namespace barlease::testing {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

inline auto Says(const std::string& part) {
#if __has_include(<catch2/catch_test_macros.hpp>)
  return Catch::Matchers::ContainsSubstring(part);
#else
  return Catch::Matchers::Contains(part);
#endif
}

// Ends the program with the status that CTest counts as skipped.
[[noreturn]] void Skip(const std::string& why);

// For what nothing announces: asks until `condition` holds, or gives up after `timeout`.
bool Eventually(const std::function<bool()>& condition,
                std::chrono::milliseconds timeout = std::chrono::seconds(30));

// The environment variable `name` as a number, or `otherwise`.
uint64_t Setting(const char* name, uint64_t otherwise);

}  // namespace barlease::testing
