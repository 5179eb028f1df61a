#include <array>

#include "clients/cpp/c_api/call.h"

namespace barlease::c {
namespace {

// The word for the C constant `value`, whose number is that of the C++ enum's.
template <class Enum>
const char* Word(const auto& value, const char* for_zero = "unknown") {
  const auto number = static_cast<size_t>(Number(value));
  return number == 0 ? for_zero : number < kWords<Enum>.size() ? kWords<Enum>[number] : "unknown";
}

}  // namespace
}  // namespace barlease::c

const char* barlease_status_name(barlease_status_t status) {
  static constexpr std::array kWords{
      "system",        "unavailable", "lease_lost", "unsupported", "invalid_argument", "not_found",
      "access_denied", "quota",       "conflict",   "ok",          "timed_out",        "closed",
      "too_long",      "overrun",     "corrupt",    "writer_lost", "evicted"};
  const int64_t index = int64_t{c::Number(status)} - BARLEASE_ERROR_SYSTEM;
  return index >= 0 && index < std::ssize(kWords) ? kWords[index] : "unknown";
}

const char* barlease_access_name(barlease_access_t value) {
  return c::Word<barlease::Access>(value);
}

const char* barlease_enforcement_name(barlease_enforcement_t value) {
  return c::Word<barlease::Enforcement>(value, "none");
}

const char* barlease_lease_state_name(barlease_lease_state_t value) {
  return c::Word<barlease::LeaseState>(value);
}

const char* barlease_end_cause_name(barlease_end_cause_t value) {
  return c::Word<barlease::EndCause>(value, "none");
}

const char* barlease_device_kind_name(barlease_device_kind_t value) {
  return c::Word<barlease::DeviceKind>(value);
}

const char* barlease_device_state_name(barlease_device_state_t value) {
  return c::Word<barlease::DeviceState>(value);
}

const char* barlease_resource_name(barlease_resource_t value) {
  return c::Word<barlease::Resource>(value);
}
