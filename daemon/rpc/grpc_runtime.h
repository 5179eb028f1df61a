#pragma once

#include <future>
#include <memory>
#include <thread>

namespace grpc {
class Channel;
class Server;
class Service;
}  // namespace grpc

namespace barlease::rpc {

// Sets gRPC up for the process, and keeps its callback threads awake.
//
// In gRPC 1.51 each of those threads sleeps for 100 ms after a second with nothing to do, so one
// call in ten to a quiet broker would wait for up to that long. A call to ourselves four times a
// second keeps one of them from it.
class GrpcRuntime {
 public:
  GrpcRuntime();
  GrpcRuntime(const GrpcRuntime&) = delete;
  GrpcRuntime& operator=(const GrpcRuntime&) = delete;
  ~GrpcRuntime();

  // Leads to the one server that has gRPC's reflection service.
  const std::shared_ptr<grpc::Channel>& reflecting() const { return channel_; }

 private:
  std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Server> server_;
  std::shared_ptr<grpc::Channel> channel_;
  std::promise<void> stop_;
  std::thread thread_;
};

}  // namespace barlease::rpc
