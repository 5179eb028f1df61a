#include "clients/cpp/c_api/call.h"

#include <cxxabi.h>

#include <array>
#include <cstdio>
#include <stdexcept>

#include "barlease/error.h"

namespace barlease::c {
namespace {

// Of fixed size, so that they can report a lack of memory and outlast the thread's destructors.
thread_local std::array<char, 64> last_reason;
thread_local std::array<char, 2048> last_message;

class BadArgument : public std::runtime_error {
  using runtime_error::runtime_error;
};

// The message begins with the name of `function`, unless that is empty.
void Record(const char* reason, const char* message, const char* function = "") {
  std::snprintf(last_reason.data(), last_reason.size(), "%s", reason);
  std::snprintf(last_message.data(), last_message.size(), "%s%s%s", function,
                *function == '\0' ? "" : ": ", message);
}

template <class Kind>
bool Is(const Error& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

barlease_status_t StatusOf(const Error& error) {
  if (Is<ConflictError>(error)) return BARLEASE_ERROR_CONFLICT;
  if (Is<QuotaError>(error)) return BARLEASE_ERROR_QUOTA;
  if (Is<AccessDeniedError>(error)) return BARLEASE_ERROR_ACCESS_DENIED;
  if (Is<NotFoundError>(error)) return BARLEASE_ERROR_NOT_FOUND;
  if (Is<InvalidArgumentError>(error)) return BARLEASE_ERROR_INVALID_ARGUMENT;
  if (Is<UnsupportedError>(error)) return BARLEASE_ERROR_UNSUPPORTED;
  if (Is<LeaseLostError>(error)) return BARLEASE_ERROR_LEASE_LOST;
  if (Is<UnavailableError>(error)) return BARLEASE_ERROR_UNAVAILABLE;
  return BARLEASE_ERROR_SYSTEM;
}

}  // namespace

barlease_status_t RecordError(const char* function) {
  try {
    throw;
  } catch (const Error& error) {
    Record(error.reason().c_str(), error.what());
    return StatusOf(error);
  } catch (const BadArgument& error) {
    Record(WordFor(Reason::kBadRequest), error.what(), function);
    return BARLEASE_ERROR_INVALID_ARGUMENT;
  } catch (const std::bad_alloc&) {
    Record(WordFor(Reason::kSystemError),
           "this process is out of memory; ask for less, or see `ulimit -v`", function);
  } catch (const std::exception& error) {
    Record(WordFor(Reason::kSystemError), error.what(), function);
  } catch (const abi::__forced_unwind&) {
    throw;
  } catch (...) {
    Record(WordFor(Reason::kSystemError), "a callback threw an exception; let it return instead",
           function);
  }
  return BARLEASE_ERROR_SYSTEM;
}

void Refuse(const std::string& message) { throw BadArgument(message); }

void RefuseNull(const char* name) {
  Refuse(std::string(name) + " is NULL; pass one, and check the status of the call that makes it");
}

std::optional<Duration> OptionalDuration(barlease_duration_t nanoseconds, const char* name) {
  if (nanoseconds < 0) {
    Refuse(std::string(name) + " is " + std::to_string(nanoseconds) +
           " ns; give more than zero, or zero for the default");
  }
  if (nanoseconds == 0) return std::nullopt;
  return Duration(nanoseconds);
}

}  // namespace barlease::c

const char* barlease_error_message() { return barlease::c::last_message.data(); }
const char* barlease_error_reason() { return barlease::c::last_reason.data(); }
barlease_reason_t barlease_error_typed_reason() {
  return ToC(barlease::ValueNamed<barlease::Reason>(barlease_error_reason()));
}
const char* barlease_version() { return BARLEASE_VERSION; }
