#include "daemon/rpc/reflection.h"

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/server_builder_option.h>
#include <grpcpp/impl/server_builder_plugin.h>

#include <optional>

namespace barlease::rpc {
namespace {

class WithoutPlugins final : public grpc::ServerBuilderOption {
  void UpdateArguments(grpc::ChannelArguments* /*arguments*/) override {}
  void UpdatePlugins(std::vector<std::unique_ptr<grpc::ServerBuilderPlugin>>* plugins) override {
    plugins->clear();
  }
};

// Each request is a short call of its own, so a stream that stays open holds no thread.
class RelayedStream final : public grpc::ServerGenericBidiReactor {
 public:
  RelayedStream(const std::shared_ptr<grpc::Channel>& reflecting, std::string method)
      : stub_(reflecting), method_(std::move(method)) {
    StartRead(&request_);
  }

 private:
  void OnReadDone(bool ok) override {
    if (!ok) return Finish(grpc::Status::OK);
    stub_.UnaryCall(&context_.emplace(), method_, {}, &request_, &response_,
                    [this](const grpc::Status& status) {
                      status.ok() ? StartWrite(&response_) : Finish(status);
                    });
  }
  void OnWriteDone(bool ok) override {
    ok ? StartRead(&request_) : Finish(grpc::Status::CANCELLED);
  }
  void OnDone() override { delete this; }

  grpc::GenericStub stub_;
  const std::string method_;
  std::optional<grpc::ClientContext> context_;
  grpc::ByteBuffer request_;
  grpc::ByteBuffer response_;
};

}  // namespace

ReflectionRelay::ReflectionRelay(std::shared_ptr<grpc::Channel> reflecting,
                                 grpc::ServerBuilder& builder)
    : reflecting_(std::move(reflecting)) {
  builder.SetOption(std::make_unique<WithoutPlugins>());
  builder.RegisterCallbackGenericService(this);
}

grpc::ServerGenericBidiReactor* ReflectionRelay::CreateReactor(
    grpc::GenericCallbackServerContext* context) {
  if (!context->method().starts_with("/grpc.reflection.")) {
    return CallbackGenericService::CreateReactor(context);
  }
  return new RelayedStream(reflecting_, context->method());
}

}  // namespace barlease::rpc
