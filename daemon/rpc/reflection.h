// gRPC's reflection service takes a thread for each server that has it, and aborts the process if
// it cannot get one. Each connection has a server of its own. So those servers go without, and pass
// reflection requests on to one server that has it.

#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/server_builder.h>

#include <memory>

namespace barlease::rpc {

// One for each server. It answers every other unknown method with UNIMPLEMENTED.
class ReflectionRelay final : public grpc::CallbackGenericService {
 public:
  // `reflecting` leads to the server that has the real service.
  ReflectionRelay(std::shared_ptr<grpc::Channel> reflecting, grpc::ServerBuilder& builder);

  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override;

 private:
  const std::shared_ptr<grpc::Channel> reflecting_;
};

}  // namespace barlease::rpc
