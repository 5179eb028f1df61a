#pragma once

#include <grpcpp/server_context.h>

#include <chrono>
#include <functional>

#include "daemon/rpc/backend.h"

namespace barlease::rpc {

// The client at the other end of one connection.
struct Client {
  Backend& backend;
  core::Identity identity;
  UidLoad& load;
  // See core::PayersOf.
  std::vector<std::string> payers;
  // If not OK, the connection is past a limit, and every call gets this.
  absl::Status refusal;
};

// One RPC from arrival to answer: who calls, its share of the limits, its metrics and audit line.
class Call {
 public:
  Call(const Client& client, grpc::CallbackServerContext& context, const char* method);

  // Not OK if the call is past a limit.
  const absl::Status& admitted() const { return admitted_; }
  const core::Caller& caller() const { return caller_; }
  Backend& backend() const { return client_.backend; }

  // As much of the caller's share as a call takes.
  absl::StatusOr<core::Charge> TakeShare() const {
    return backend().broker.shares().Take(core::Pool::kCalls, client_.payers);
  }
  // Runs `work` on a thread that may block, unless the caller has too many of those.
  absl::Status RunSlow(std::function<void()> work);
  void EndSlow() { slow_charge_ = {}; }
  // Returns the status to finish the call with. Call it once.
  grpc::Status Conclude(const absl::Status& status);
  // Refunds the charges, as the destructor does. Call it only after the reply has left.
  void Retire() {
    charge_ = {};
    share_ = {};
    slow_charge_ = {};
  }

 private:
  const Client& client_;
  grpc::CallbackServerContext& context_;
  const char* method_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  core::Caller caller_;
  core::Charge charge_;
  core::Charge share_;
  core::Charge slow_charge_;
  absl::Status admitted_;
};

}  // namespace barlease::rpc
