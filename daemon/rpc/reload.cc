#include "daemon/rpc/reload.h"

#include <grpcpp/create_channel_posix.h>
#include <sys/socket.h>

#include "barlease/v1/broker.grpc.pb.h"
#include "common/posix/unix_socket.h"
#include "daemon/core/errors.h"

namespace barlease::rpc {

absl::Status AskForReload(const std::string& socket) {
  UniqueFd connection = ConnectUnix(socket, SOCK_STREAM | SOCK_NONBLOCK);
  if (!connection) {
    return core::Error(Reason::kBrokerUnavailable,
                       "no broker answers at %s (%s); start it, or name its socket with --socket",
                       socket, ErrnoText(errno));
  }
  grpc::ClientContext context;
  // A reload may have to open GPUs, and one that hangs takes a minute to fail.
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(5));
  v1::ReloadConfigResponse response;
  const grpc::Status status =
      v1::BrokerService::NewStub(grpc::CreateInsecureChannelFromFd("broker", connection.Release()))
          ->ReloadConfig(&context, {}, &response);
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

}  // namespace barlease::rpc
