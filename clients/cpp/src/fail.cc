#include "clients/cpp/src/fail.h"

#include "barlease/error.h"

namespace barlease::internal {

void Throw(int code, const std::string& reason, const std::string& message) {
  if (reason == "LEASE_LOST" || reason == "SESSION_LOST")
    throw LeaseLostError(code, reason, message);
  switch (code) {
    case grpc::INVALID_ARGUMENT:
    case grpc::OUT_OF_RANGE:
      throw InvalidArgumentError(code, reason, message);
    case grpc::NOT_FOUND:
      throw NotFoundError(code, reason, message);
    case grpc::ALREADY_EXISTS:
    case grpc::ABORTED:
    case grpc::FAILED_PRECONDITION:
      throw ConflictError(code, reason, message);
    case grpc::RESOURCE_EXHAUSTED:
      throw QuotaError(code, reason, message);
    case grpc::PERMISSION_DENIED:
      throw AccessDeniedError(code, reason, message);
    case grpc::UNIMPLEMENTED:
      throw UnsupportedError(code, reason, message);
    case grpc::UNAVAILABLE:
      throw UnavailableError(code, reason, message);
    default:
      throw Error(code, reason, message);
  }
}

}  // namespace barlease::internal
