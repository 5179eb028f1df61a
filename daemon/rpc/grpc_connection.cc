#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>

#include "daemon/core/calls.h"
#include "daemon/core/limits.h"
#include "daemon/rpc/connection.h"
#include "daemon/rpc/reflection.h"
#include "daemon/rpc/service.h"

namespace barlease::rpc {
namespace {

class GrpcConnection final : public Connection {
 public:
  GrpcConnection(const GrpcRuntime& runtime, Client client, UniqueFd socket)
      : client_(std::move(client)), service_(MakeService(client_)) {
    grpc::ServerBuilder builder;
    builder.RegisterService(service_.get());
    reflection_.emplace(runtime.reflecting(), builder);
    builder.SetMaxReceiveMessageSize(core::limits::kRequestBytes);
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
  std::optional<ReflectionRelay> reflection_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

std::unique_ptr<Connection> ServeGrpc(const GrpcRuntime& runtime, Backend& backend, UniqueFd socket,
                                      const core::Identity& identity, absl::Status refusal) {
  Client client{backend, identity, backend.LoadOf(identity.uid),
                core::PayersOf(backend.broker, identity), std::move(refusal)};
  return std::make_unique<GrpcConnection>(runtime, std::move(client), std::move(socket));
}

}  // namespace barlease::rpc
