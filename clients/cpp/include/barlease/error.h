#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "barlease/types.h"

namespace barlease {

// What every function of the library throws. what() names the cause and the way out. A call that
// throws has changed nothing.
class BARLEASE_API Error : public std::runtime_error {
 public:
  Error(int code, std::string reason, const std::string& message)
      : std::runtime_error(message), code_(code), reason_(std::move(reason)) {}
  Error(Reason reason, const std::string& message)
      : Error(CodeOf(reason), WordFor(reason), message) {}

  // The canonical gRPC code.
  int code() const { return code_; }
  // An ErrorReason of proto/barlease/v1/errors.proto, less its prefix: "RANGE_CONFLICT".
  const std::string& reason() const { return reason_; }
  // The same as a value to compare. It is none of the named values if only a newer broker knows it.
  Reason typed_reason() const { return ValueNamed<Reason>(reason_); }

 private:
  int code_;
  std::string reason_;
};

// The range is leased or quarantined, the name is taken, or the thing is in use.
class BARLEASE_API ConflictError : public Error {
  using Error::Error;
};
// A quota, a device's memory, its aperture, or one of the broker's limits is used up.
class BARLEASE_API QuotaError : public Error {
  using Error::Error;
};
class BARLEASE_API AccessDeniedError : public Error {
  using Error::Error;
};
class BARLEASE_API NotFoundError : public Error {
  using Error::Error;
};
class BARLEASE_API InvalidArgumentError : public Error {
  using Error::Error;
};
// It cannot be had on this device or host.
class BARLEASE_API UnsupportedError : public Error {
  using Error::Error;
};
// The lease, or the whole session, has ended or is being revoked.
class BARLEASE_API LeaseLostError : public Error {
  using Error::Error;
};
// The broker or the device is not there. Here alone, a call may have taken effect: if the broker
// died before it could answer.
class BARLEASE_API UnavailableError : public Error {
  using Error::Error;
};

}  // namespace barlease
