#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>

#include "daemon/core/limits.h"
#include "daemon/rpc/connection.h"
#include "daemon/rpc/service.h"

namespace barlease::rpc {
namespace {

// Reflection is gRPC's one service that takes a thread for each call.
constexpr int kReflectionThreads = 8;

class GrpcConnection final : public Connection {
 public:
  GrpcConnection(Client client, UniqueFd socket)
      : client_(std::move(client)), service_(MakeService(client_)) {
    grpc::ServerBuilder builder;
    builder.RegisterService(service_.get());
    builder.SetMaxReceiveMessageSize(core::limits::kRequestBytes);
    builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kReflectionThreads));
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS,
                               core::limits::kStreamsPerConnection);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    server_ = builder.BuildAndStart();
    server_->GetHealthCheckService()->SetServingStatus("barlease.v1.BrokerService", true);
    grpc::AddInsecureChannelFromFd(server_.get(), socket.Release());
  }

  // A deadline that has passed cancels the calls that are left.
  ~GrpcConnection() override { server_->Shutdown(std::chrono::system_clock::time_point()); }

 private:
  const Client client_;
  const std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

std::unique_ptr<Connection> ServeGrpc(Backend& backend, UniqueFd socket, core::Identity identity,
                                      absl::Status refusal) {
  UidLoad& load = backend.LoadOf(identity.uid);
  return std::make_unique<GrpcConnection>(
      Client{backend, std::move(identity), load, std::move(refusal)}, std::move(socket));
}

}  // namespace barlease::rpc
