// The two sockets to the broker. Calls ride out a restart of it. Thread-safe.

#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "barlease/session.h"
#include "barlease/v1/broker.grpc.pb.h"
#include "barlease/v1/descriptors.pb.h"
#include "clients/cpp/data_path/fork.h"
#include "common/posix/unique_fd.h"

namespace barlease::internal {

// Throws in a child that was forked after the first session.
void CheckNotForked();

[[noreturn]] void ThrowNoDescriptorSocket();

struct CallOptions {
  // How long the broker may keep the call waiting.
  Duration wait{};
  // In place of the session's reconnect_timeout.
  std::optional<Duration> patience;
  // For one answer, in place of two minutes.
  std::optional<Duration> timeout;
  // Called before the request is sent again, when the first may have taken effect.
  std::function<void()> on_retry;
};

// For a call that nobody should have to wait for, as it can be made again later.
inline const CallOptions& Hasty() {
  static const auto& options =
      *new CallOptions{.patience = Duration::zero(), .timeout = std::chrono::seconds(2)};
  return options;
}

class Transport {
 public:
  using Stub = v1::BrokerService::Stub;

  explicit Transport(const SessionOptions& options);

  template <class Request, class Response>
  Response Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                const Request& request, const CallOptions& options = {}) {
    Response response;
    Retry(options, [&](grpc::ClientContext& context) {
      return (stub_.get()->*method)(&context, request, &response);
    });
    return response;
  }

  // Reads a watch until `on_message` returns false, or the stream ends. Returns whether it was cut
  // off and is worth opening again; throws if the broker refused it.
  bool Watch(grpc::ClientContext& context, uint64_t session_id,
             const std::function<bool(const v1::WatchEventsResponse&)>& on_message);
  // Returns whether the broker can be reached within `patience`.
  bool AwaitBroker(Duration patience);
  [[noreturn]] void ThrowUnavailable() const;
  Duration reconnect_timeout() const { return reconnect_timeout_; }

  // Gives `use` what the ticket stands for; no fork can copy the descriptor meanwhile. Returns
  // false if the connection broke. `passed` goes along unless it is negative.
  using UseDescriptor = std::function<void(const v1::RedeemTicketResponse&, UniqueFd)>;
  bool Redeem(const v1::RedeemTicketRequest& request, int passed, const UseDescriptor& use);

  // As Redeem, for a request that has no ticket, and so rides out a restart.
  void RedeemPatiently(const v1::RedeemTicketRequest& request, int passed, const UseDescriptor& use,
                       const CallOptions& options = {});
  // The same, for a request that passes a descriptor and gets none.
  v1::RedeemTicketResponse Register(const v1::RedeemTicketRequest& request, int passed,
                                    const CallOptions& options = {});

 private:
  void Retry(const CallOptions& options,
             const std::function<grpc::Status(grpc::ClientContext&)>& attempt);
  void Prepare(grpc::ClientContext& context) const;

  const std::string socket_;
  const std::string tenant_;
  const Duration reconnect_timeout_;
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<Stub> stub_;

  // Guards a round trip on `descriptors_`, which is connected on first use.
  std::mutex mutex_;
  UniqueFd descriptors_;
};

}  // namespace barlease::internal
