#include "daemon/rpc/grpc_runtime.h"

#include <absl/synchronization/mutex.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "barlease/v1/broker.grpc.pb.h"
#include "grpc/health/v1/health.pb.h"

namespace barlease::rpc {
namespace {

void KeepAwake(const std::future<void>& stop) {
  // It answers every call with UNIMPLEMENTED, on one of the threads in question.
  v1::BrokerService::CallbackService service;
  const std::unique_ptr<grpc::Server> server =
      grpc::ServerBuilder().RegisterService(&service).BuildAndStart();
  const auto stub = v1::BrokerService::NewStub(server->InProcessChannel({}));
  while (stop.wait_for(std::chrono::milliseconds(250)) == std::future_status::timeout) {
    grpc::ClientContext context;
    v1::PingResponse response;
    stub->Ping(&context, {}, &response);
  }
}

}  // namespace

GrpcRuntime::GrpcRuntime() {
  // Never undone: the process ends with us.
  grpc_init();
  // Debian builds abseil with this on, and every lock inside gRPC then pays for it.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // Links the descriptor in, for reflection.
  grpc::health::v1::HealthCheckRequest::descriptor();
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  thread_ = std::thread(KeepAwake, stop_.get_future());
}

GrpcRuntime::~GrpcRuntime() {
  stop_.set_value();
  thread_.join();
}

}  // namespace barlease::rpc
