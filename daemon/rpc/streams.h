// The two streaming calls.

#pragma once

#include <grpcpp/support/server_callback.h>

#include "barlease/v1/broker.pb.h"
#include "daemon/rpc/call.h"

namespace barlease::rpc {

grpc::ServerWriteReactor<v1::WatchEventsResponse>* StartWatchEvents(
    const Client& client, grpc::CallbackServerContext& context,
    const v1::WatchEventsRequest& request);

grpc::ServerWriteReactor<v1::HoldLeaseResponse>* StartHoldLease(
    const Client& client, grpc::CallbackServerContext& context,
    const v1::HoldLeaseRequest& request);

}  // namespace barlease::rpc
