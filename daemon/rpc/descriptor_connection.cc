#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "common/posix/unix_socket.h"
#include "daemon/core/calls.h"
#include "daemon/metrics/meters.h"
#include "daemon/rpc/audit.h"
#include "daemon/rpc/connection.h"
#include "daemon/rpc/convert.h"

namespace barlease::rpc {
namespace {

constexpr const char* kMethod = "RedeemTicket";

bool SendRefusal(int socket, const core::Identity& identity, const absl::Status& status) {
  AuditRefusal({identity, ""}, kMethod, status);
  v1::RedeemTicketResponse response;
  v1::RedeemError& error = *response.mutable_error();
  error.set_code(static_cast<int>(status.code()));
  error.set_reason(ToWire(core::ReasonOf(status)));
  error.set_message(std::string(status.message()));
  return SendPacket(socket, response.SerializeAsString());
}

class DescriptorConnection final : public Connection {
 public:
  DescriptorConnection(Backend& backend, UniqueFd socket, core::Identity identity)
      : backend_(backend),
        socket_(std::move(socket)),
        identity_(std::move(identity)),
        thread_([this] { Serve(); }) {}

  ~DescriptorConnection() override {
    shutdown(socket_.get(), SHUT_RDWR);
    thread_.join();
  }

 private:
  void Serve() {
    while (std::optional<Packet> packet = ReceivePacket(socket_.get(), BringsDescriptor())) {
      if (!AwaitLastAnswerRead() || !Answer(*std::move(packet))) break;
    }
    shutdown(socket_.get(), SHUT_RDWR);
  }

  // The kernel counts each descriptor that is on its way against our limit on open files, so a
  // connection may have only one. A client that leaves an answer unread for a second is dropped.
  bool AwaitLastAnswerRead() {
    pollfd hang_up{.fd = socket_.get()};
    for (int waited_ms = 0; HasUnreadPackets(socket_.get()); ++waited_ms) {
      if (waited_ms == 1000 || poll(&hang_up, 1, 1) > 0) return false;
    }
    return true;
  }

  // Waits for the next packet. Merely closing a stranger's descriptor can block for good, as on a
  // FUSE file, so we take one only from a tenant whose request needs it.
  bool BringsDescriptor() {
    std::array<char, 512> bytes;
    const ssize_t size =
        TEMP_FAILURE_RETRY(recv(socket_.get(), bytes.data(), bytes.size(), MSG_PEEK));
    v1::RedeemTicketRequest request;
    if (size <= 0 || !request.ParseFromArray(bytes.data(), static_cast<int>(size))) return false;
    if (request.has_register_buffer() || request.has_register_meter()) {
      const core::SessionId id{request.has_register_buffer()
                                   ? request.register_buffer().session_id()
                                   : request.register_meter().session_id()};
      return core::GetSession(backend_.broker, identity_, id).ok();
    }
    return request.has_vfio_container() &&
           core::AwaitsContainer(backend_.broker, identity_, core::Ticket{request.ticket()});
  }

  absl::Status Register(const v1::CreateBufferRequest& request, UniqueFd allocation,
                        v1::Buffer& buffer) {
    ASSIGN_OR_RETURN(const core::BufferSpec spec, Read(request));
    RETURN_IF_ERROR(FillFrom(
        core::RegisterBuffer(backend_.broker, identity_, core::SessionId{request.session_id()},
                             spec, std::move(allocation)),
        &buffer));
    AuditAction({identity_, ""}, absl::StrFormat("registered buffer=%s device=%s size=%d",
                                                 buffer.name(), buffer.device(), spec.size));
    return absl::OkStatus();
  }

  absl::Status Register(const v1::MeterPage& request, const UniqueFd& page) {
    const core::SessionId id{request.session_id()};
    ASSIGN_OR_RETURN(const core::SessionRecord session,
                     core::GetSession(backend_.broker, identity_, id));
    return backend_.metrics.meters().Add(session.tenant, request.name(), page,
                                         [&broker = backend_.broker, identity = identity_, id] {
                                           return core::GetSession(broker, identity, id).ok();
                                         });
  }

  // Returns the descriptor that goes with `response`, if any.
  absl::StatusOr<UniqueFd> Redeem(Packet packet, v1::RedeemTicketResponse& response) {
    v1::RedeemTicketRequest request;
    if (!request.ParseFromString(packet.bytes)) {
      return core::Error(Reason::kBadRequest,
                         "the packet is no RedeemTicketRequest; see descriptors.proto");
    }
    const core::Ticket ticket{request.ticket()};
    if (request.has_register_buffer()) {
      RETURN_IF_ERROR(
          Register(request.register_buffer(), std::move(packet.fd), *response.mutable_buffer()));
    } else if (request.has_register_meter()) {
      RETURN_IF_ERROR(Register(request.register_meter(), packet.fd));
      response.mutable_meter();
    } else if (request.has_stream_page()) {
      const v1::StreamPageRequest& asked = request.stream_page();
      const core::LeaseRef ref{core::SessionId{asked.session_id()},
                               core::LeaseId{asked.lease_id()}};
      ASSIGN_OR_RETURN(core::Redeemed page, core::OpenStreamPage(backend_.broker, identity_, ref,
                                                                 FromWire(asked.page())));
      Fill(page, response);
      return std::move(page.handout.fd);
    } else if (request.has_vfio_container()) {
      const v1::VfioContainer& asked = request.vfio_container();
      std::optional<core::BusExtent> range;
      if (asked.has_bus_range())
        range = {core::BusAddress{asked.bus_range().address()}, asked.bus_range().length()};
      RETURN_IF_ERROR(core::PassContainer(backend_.broker, identity_, ticket, std::move(packet.fd),
                                          Read(asked.limits()), range));
      response.mutable_peer();
    } else {
      const auto start = std::chrono::steady_clock::now();
      ASSIGN_OR_RETURN(
          core::Redeemed redeemed,
          core::RedeemTicket(backend_.broker, identity_, ticket, request.private_window()));
      if (redeemed.view)
        backend_.metrics.RecordMap(*redeemed.view, std::chrono::steady_clock::now() - start);
      Fill(redeemed, response);
      return std::move(redeemed.handout.fd);
    }
    return UniqueFd();
  }

  bool Answer(Packet packet) {
    const auto start = std::chrono::steady_clock::now();
    v1::RedeemTicketResponse response;
    absl::StatusOr<UniqueFd> redeemed = Redeem(std::move(packet), response);
    const absl::Status status = redeemed.status();
    const auto duration = std::chrono::steady_clock::now() - start;
    bool sent = false;
    if (status.ok()) {
      const std::lock_guard lock(backend_.HandoverLock(identity_));
      const UniqueFd fd = *std::move(redeemed);
      sent = SendPacket(socket_.get(), response.SerializeAsString(), fd.get());
    } else {
      sent = SendRefusal(socket_.get(), identity_, status);
    }
    backend_.metrics.RecordCall(kMethod, ReasonName(status), duration);
    return sent;
  }

  Backend& backend_;
  const UniqueFd socket_;
  const core::Identity identity_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Connection> ServeDescriptors(Backend& backend, UniqueFd socket,
                                             core::Identity identity) {
  return std::make_unique<DescriptorConnection>(backend, std::move(socket), std::move(identity));
}

bool HasUnreadPackets(int socket) {
  int bytes = 0;
  return ioctl(socket, SIOCOUTQ, &bytes) == 0 && bytes != 0;
}

void RefuseDescriptors(Backend& backend, int socket, const core::Identity& identity,
                       const absl::Status& refusal) {
  backend.metrics.RecordCall(kMethod, ReasonName(refusal), {});
  SendRefusal(socket, identity, refusal);
  // A second request finds the end of the stream, and its client connects again.
  shutdown(socket, SHUT_WR);
}

}  // namespace barlease::rpc
