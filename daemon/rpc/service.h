#pragma once

#include <grpcpp/impl/service_type.h>

#include <memory>

#include "daemon/rpc/call.h"

namespace barlease::rpc {

// BrokerService for one connection. `client` must outlive it.
std::unique_ptr<grpc::Service> MakeService(const Client& client);

}  // namespace barlease::rpc
