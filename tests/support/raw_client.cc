#include "tests/support/raw_client.h"

#include <sys/socket.h>

#include <stdexcept>

#include "common/posix/unix_socket.h"

namespace barlease::testing {
namespace {

template <class Response>
Response Must(Answer<Response> answer) {
  if (!answer.status.ok()) throw std::runtime_error(answer.status.error_message());
  return std::move(answer.response);
}

}  // namespace

RawClient::RawClient(std::string socket, std::string tenant)
    : socket_(std::move(socket)), tenant_(std::move(tenant)) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  // Or gRPC would widen a stream's window, and read on behalf of a client that does not.
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  channel_ =
      grpc::CreateCustomChannel("unix:" + socket_, grpc::InsecureChannelCredentials(), arguments);
  stub_ = v1::BrokerService::NewStub(channel_);
}

void RawClient::Prepare(grpc::ClientContext& context) const {
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(2));
  if (!tenant_.empty()) context.AddMetadata("barlease-tenant", tenant_);
}

std::string RawClient::ReasonOf(const grpc::ClientContext& context, const grpc::Status& status) {
  if (status.ok()) return "OK";
  const auto& trailers = context.GetServerTrailingMetadata();
  const auto found = trailers.find("barlease-reason");
  return found == trailers.end() ? "no reason: " + status.error_message()
                                 : std::string(found->second.data(), found->second.size());
}

uint64_t RawClient::session() {
  if (session_ == 0)
    session_ = Must(Call(&Stub::OpenSession, v1::OpenSessionRequest())).session().id();
  return session_;
}

v1::AcquiredLease RawClient::Acquire(const std::string& buffer, v1::Access access) {
  v1::AcquireLeaseRequest request;
  request.set_session_id(session());
  request.mutable_spec()->set_buffer(buffer);
  request.mutable_spec()->set_access(access);
  request.mutable_spec()->add_views(v1::VIEW_KIND_CPU);
  return Must(Call(&Stub::AcquireLease, request)).acquired();
}

v1::Lease RawClient::Release(const v1::Lease& lease) {
  v1::ReleaseLeaseRequest request;
  request.set_session_id(lease.session_id());
  request.set_lease_id(lease.id());
  return Must(Call(&Stub::ReleaseLease, request)).lease();
}

Redemption RawClient::Redeem(uint64_t ticket) const {
  const UniqueFd socket = ConnectUnix(DescriptorSocketPath(socket_), SOCK_SEQPACKET);
  v1::RedeemTicketRequest request;
  request.set_ticket(ticket);
  SendPacket(socket.get(), request.SerializeAsString());
  std::optional<Packet> packet = ReceivePacket(socket.get(), /*accept_fd=*/true);
  Redemption redemption;
  if (!packet || !redemption.response.ParseFromString(packet->bytes)) {
    throw std::runtime_error("the descriptor socket does not answer");
  }
  redemption.fd = std::move(packet->fd);
  return redemption;
}

}  // namespace barlease::testing
