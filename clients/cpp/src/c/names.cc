#include <initializer_list>

#include "clients/cpp/src/c/call.h"

namespace barlease::c {
namespace {

// `words` are those of the numbers from `first` on.
template <class Enum>
const char* Word(const Enum& value, int first, std::initializer_list<const char*> words) {
  const int64_t index = int64_t{Number(value)} - first;
  return index >= 0 && index < std::ssize(words) ? words.begin()[index] : "unknown";
}

}  // namespace
}  // namespace barlease::c

namespace c = barlease::c;

const char* barlease_status_name(barlease_status_t status) {
  return c::Word(status, BARLEASE_ERROR_SYSTEM,
                 {"system", "unavailable", "lease_lost", "unsupported", "invalid_argument",
                  "not_found", "access_denied", "quota", "conflict", "ok", "timed_out", "closed",
                  "too_long", "overrun", "corrupt"});
}

const char* barlease_access_name(barlease_access_t value) {
  return c::Word(value, BARLEASE_ACCESS_READ, {"read", "write", "exclusive"});
}

const char* barlease_enforcement_name(barlease_enforcement_t value) {
  return c::Word(value, BARLEASE_ENFORCEMENT_NONE, {"none", "revocable", "quarantine"});
}

const char* barlease_lease_state_name(barlease_lease_state_t value) {
  return c::Word(value, BARLEASE_LEASE_ACTIVE, {"active", "revoking", "quarantined", "ended"});
}

const char* barlease_end_cause_name(barlease_end_cause_t value) {
  return c::Word(value, BARLEASE_END_NONE,
                 {"none", "released", "abandoned", "session_closed", "holder_exited", "expired",
                  "revoked", "right_withdrawn", "buffer_deleted", "device_drained", "device_failed",
                  "taken_over", "cleared", "broker_restarted"});
}

const char* barlease_device_kind_name(barlease_device_kind_t value) {
  return c::Word(value, BARLEASE_DEVICE_HOST, {"host", "cuda", "pci"});
}

const char* barlease_device_state_name(barlease_device_state_t value) {
  return c::Word(value, BARLEASE_DEVICE_READY, {"ready", "failed", "draining", "drained"});
}

const char* barlease_resource_name(barlease_resource_t value) {
  return c::Word(value, BARLEASE_RESOURCE_MEMORY, {"memory", "aperture", "leases", "connections"});
}
