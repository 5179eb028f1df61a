#pragma once

#include <grpcpp/impl/service_type.h>
#include <grpcpp/support/server_callback.h>

#include <memory>

#include "barlease/v1/broker.pb.h"
#include "daemon/rpc/call.h"

namespace barlease::rpc {

// BrokerService for one connection. `client` must outlive it.
std::unique_ptr<grpc::Service> MakeService(const Client& client);

// The service's two streaming calls, which are in streams.cc.
grpc::ServerWriteReactor<v1::WatchEventsResponse>* StartWatchEvents(
    const Client& client, grpc::CallbackServerContext& context,
    const v1::WatchEventsRequest& request);
grpc::ServerWriteReactor<v1::HoldLeaseResponse>* StartHoldLease(
    const Client& client, grpc::CallbackServerContext& context,
    const v1::HoldLeaseRequest& request);

}  // namespace barlease::rpc
