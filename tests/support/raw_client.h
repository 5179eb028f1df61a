// A client of generated stubs and system calls, for what the library would never do.

#pragma once

#include <grpcpp/create_channel.h>

#include <memory>
#include <string>

#include "barlease/v1/broker.grpc.pb.h"
#include "barlease/v1/descriptors.pb.h"
#include "common/posix/unique_fd.h"

namespace barlease::testing {

template <class Response>
struct Answer {
  grpc::Status status;
  // "OK", or the trailer.
  std::string reason;
  Response response;

  const Response* operator->() const { return &response; }
};

struct Redemption {
  v1::RedeemTicketResponse response;
  UniqueFd fd;
};

class RawClient {
 public:
  using Stub = v1::BrokerService::Stub;

  explicit RawClient(std::string socket, std::string tenant = "");

  template <class Request, class Response>
  Answer<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                     Response*),
                        const Request& request) {
    grpc::ClientContext context;
    Prepare(context);
    Answer<Response> answer;
    answer.status = (stub_.get()->*method)(&context, request, &answer.response);
    answer.reason = ReasonOf(context, answer.status);
    return answer;
  }

  void Prepare(grpc::ClientContext& context) const;
  static std::string ReasonOf(const grpc::ClientContext& context, const grpc::Status& status);

  // Opened on first use.
  uint64_t session();
  // With a ticket for a CPU view. Throws if it is refused.
  v1::AcquiredLease Acquire(const std::string& buffer, v1::Access access);
  v1::Lease Release(const v1::Lease& lease);
  Redemption Redeem(uint64_t ticket) const;

  Stub& stub() { return *stub_; }
  const std::shared_ptr<grpc::Channel>& channel() { return channel_; }

 private:
  const std::string socket_;
  const std::string tenant_;
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<Stub> stub_;
  uint64_t session_ = 0;
};

}  // namespace barlease::testing
