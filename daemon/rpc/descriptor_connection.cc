#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "common/unix_socket.h"
#include "daemon/rpc/audit.h"
#include "daemon/rpc/connection.h"
#include "daemon/rpc/convert.h"

namespace barlease::rpc {
namespace {

constexpr const char* kMethod = "RedeemTicket";

class DescriptorConnection final : public Connection {
 public:
  DescriptorConnection(Backend& backend, UniqueFd socket, core::Identity identity,
                       absl::Status refusal)
      : backend_(backend),
        socket_(std::move(socket)),
        identity_(std::move(identity)),
        refusal_(std::move(refusal)),
        thread_([this] { Serve(); }) {}

  ~DescriptorConnection() override {
    shutdown(socket_.get(), SHUT_RDWR);
    thread_.join();
  }

 private:
  void Serve() {
    // A client that does not read its answers is dropped, and never waited for.
    const timeval no_wait{.tv_sec = 0, .tv_usec = 1};
    setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &no_wait, sizeof no_wait);
    while (std::optional<Packet> packet = ReceivePacket(socket_.get(), BringsContainer())) {
      if (!Answer(*std::move(packet))) break;
    }
    shutdown(socket_.get(), SHUT_RDWR);
  }

  // Waits for the next packet. Merely closing a stranger's descriptor can block for good, as on a
  // FUSE file, so we take one only from the holder of a peer view's ticket.
  bool BringsContainer() {
    std::array<char, 128> bytes{};
    const ssize_t size =
        TEMP_FAILURE_RETRY(recv(socket_.get(), bytes.data(), bytes.size(), MSG_PEEK));
    v1::RedeemTicketRequest request;
    return size > 0 && request.ParseFromArray(bytes.data(), static_cast<int>(size)) &&
           request.has_vfio_container() &&
           backend_.broker.AwaitsContainer(identity_, core::Ticket{request.ticket()});
  }

  absl::StatusOr<core::Redeemed> Redeem(Packet packet) {
    RETURN_IF_ERROR(refusal_);
    v1::RedeemTicketRequest request;
    if (!request.ParseFromString(packet.bytes)) {
      return core::Error(core::Reason::kBadRequest,
                         "the packet is no RedeemTicketRequest; see descriptors.proto");
    }
    const core::Ticket ticket{request.ticket()};
    if (!request.has_vfio_container()) return backend_.broker.Redeem(identity_, ticket);
    RETURN_IF_ERROR(backend_.broker.PassContainer(identity_, ticket, std::move(packet.fd),
                                                  Read(request.vfio_container().limits())));
    return core::Redeemed{.handout = {.kind = core::Handout::Kind::kPeer}};
  }

  bool Answer(Packet packet) {
    const auto start = std::chrono::steady_clock::now();
    absl::StatusOr<core::Redeemed> redeemed = Redeem(std::move(packet));
    const absl::Status status = redeemed.status();
    const auto duration = std::chrono::steady_clock::now() - start;
    v1::RedeemTicketResponse response;
    bool sent = false;
    if (status.ok()) {
      Fill(*redeemed, response);
      const std::lock_guard lock(backend_.HandoverLock(identity_));
      const UniqueFd fd = std::move(redeemed->handout.fd);
      sent = SendPacket(socket_.get(), response.SerializeAsString(), fd.get());
    } else {
      AuditRefusal({identity_, ""}, kMethod, status);
      v1::RedeemError& error = *response.mutable_error();
      error.set_code(static_cast<int>(status.code()));
      error.set_reason(static_cast<v1::ErrorReason>(core::ReasonOf(status)));
      error.set_message(std::string(status.message()));
      sent = SendPacket(socket_.get(), response.SerializeAsString());
    }
    backend_.metrics.RecordCall(kMethod, ReasonName(status), duration);
    return sent;
  }

  Backend& backend_;
  const UniqueFd socket_;
  const core::Identity identity_;
  const absl::Status refusal_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Connection> ServeDescriptors(Backend& backend, UniqueFd socket,
                                             core::Identity identity, absl::Status refusal) {
  return std::make_unique<DescriptorConnection>(backend, std::move(socket), std::move(identity),
                                                std::move(refusal));
}

}  // namespace barlease::rpc
