#include "daemon/rpc/server.h"

#include <spdlog/spdlog.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include <system_error>

#include "daemon/core/limits.h"
#include "daemon/os/system_error.h"

namespace barlease::rpc {
namespace {

constexpr uint64_t kRefusedPerUid = 16;
constexpr itimerspec kRefusedLife{.it_interval = {}, .it_value = {.tv_sec = 1, .tv_nsec = 0}};

}  // namespace

absl::Status Server::Start() {
  reserve_.Reset(eventfd(0, EFD_CLOEXEC));
  for (const int listener : {sockets_.grpc(), sockets_.descriptors()}) {
    RETURN_IF_ERROR(loop_.Add(listener, EPOLLIN, [this, listener] { Accept(listener); }));
  }
  return absl::OkStatus();
}

Server::~Server() {
  backend_.stopping = true;
  loop_.Remove(sockets_.grpc());
  loop_.Remove(sockets_.descriptors());
  while (!slots_.empty()) Drop(slots_.begin()->first);
  // Last. A client that gets tickets and cannot redeem them gives up, where one that is cut off
  // waits for the next broker.
  sockets_.StopListening();
}

void Server::Accept(int listener) {
  const bool grpc = listener == sockets_.grpc();
  UniqueFd socket(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | (grpc ? SOCK_NONBLOCK : 0)));
  absl::Status status;
  if (socket) {
    status = Serve(std::move(socket), grpc);
  } else if (errno == EMFILE || errno == ENFILE) {
    status = os::SystemError("accept");
    reserve_.Reset();
    socket.Reset(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
    socket.Reset();
    reserve_.Reset(eventfd(0, EFD_CLOEXEC));
  }
  if (!status.ok()) spdlog::warn("dropped a connection: {}", std::string(status.message()));
}

absl::Status Server::Admit(const core::Identity& identity, bool grpc, Slot& slot) {
  const bool tenant = backend_.broker.Authenticate({identity, ""}).ok();
  const uint64_t limit =
      tenant ? core::limits::kConnectionsPerUid : core::limits::kConnectionsPerStranger;
  slot.uid_charge = backend_.LoadOf(identity.uid).connections.Take(1, limit);
  if (!slot.uid_charge) {
    RETURN_IF_ERROR(backend_.broker.Authenticate({identity, ""}));
    return core::Error(core::Reason::kLimitExceeded,
                       "uid %d has %d connections to the two sockets, the most allowed; close some",
                       identity.uid, limit);
  }
  if (grpc) {
    ASSIGN_OR_RETURN(slot.tenant_charge, backend_.broker.AdmitConnection(identity));
  }
  return absl::OkStatus();
}

absl::Status Server::Serve(UniqueFd socket, bool grpc) {
  ASSIGN_OR_RETURN(core::Identity identity, os::IdentifyPeer(socket.get()));
  Slot slot{.socket = UniqueFd::Duplicate(socket.get())};
  if (!slot.socket) return os::SystemError("watch a connection");
  const int key = slot.socket.get();

  absl::Status refusal = Admit(identity, grpc, slot);
  if (!refusal.ok()) {
    slot.uid_charge = backend_.LoadOf(identity.uid).refused_connections.Take(1, kRefusedPerUid);
    slot.timer.Reset(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    if (!slot.uid_charge || timerfd_settime(slot.timer.get(), 0, &kRefusedLife, nullptr) != 0) {
      return refusal;
    }
  }
  try {
    slot.connection = (grpc ? ServeGrpc : ServeDescriptors)(backend_, std::move(socket),
                                                            std::move(identity), refusal);
  } catch (const std::system_error& error) {
    return os::SystemError("start a thread", error.code().value());
  }

  const int timer = slot.timer.get();
  slots_.emplace(key, std::move(slot));
  absl::Status status = loop_.Add(key, EPOLLRDHUP, [this, key] { Drop(key); });
  if (status.ok() && timer >= 0) status = loop_.Add(timer, EPOLLIN, [this, key] { Drop(key); });
  if (!status.ok()) Drop(key);
  return status;
}

void Server::Drop(int key) {
  Slot slot = std::move(slots_.extract(key).mapped());
  loop_.Remove(key);
  if (slot.timer) loop_.Remove(slot.timer.get());
  // The client may reconnect at once. The uid's charge stays until the work is done.
  slot.tenant_charge = {};
  shutdown(key, SHUT_RDWR);
  closers_.Dispose(std::move(slot));
}

}  // namespace barlease::rpc
