#include "daemon/rpc/server.h"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include <system_error>

#include "daemon/core/calls.h"
#include "daemon/core/limits.h"
#include "daemon/os/log.h"
#include "daemon/os/system_error.h"

namespace barlease::rpc {
namespace {

constexpr uint64_t kRefusedPerUid = 16;
// The socket, our copy of it, and a window on its way or a refused connection's timer.
constexpr uint64_t kDescriptorsPerConnection = 3;
constexpr itimerspec kRefusedLife{.it_interval = {}, .it_value = {.tv_sec = 1, .tv_nsec = 0}};

}  // namespace

absl::Status Server::WatchListeners() {
  for (const int listener : {sockets_.grpc(), sockets_.descriptors()}) {
    RETURN_IF_ERROR(loop_.Add(listener, EPOLLIN, [this, listener] { Accept(listener); }));
  }
  return absl::OkStatus();
}

void Server::IgnoreListeners() {
  loop_.Remove(sockets_.grpc());
  loop_.Remove(sockets_.descriptors());
}

absl::Status Server::PutSocketsBack() {
  if (sockets_.Stand()) return absl::OkStatus();
  IgnoreListeners();
  absl::Status status = sockets_.Claim();
  status.Update(WatchListeners());
  if (status.ok()) log::Warn("the broker's sockets had been deleted, and are back");
  return status;
}

Server::~Server() {
  backend_.stopping = true;
  IgnoreListeners();
  while (!slots_.empty()) Drop(slots_.begin()->first);
  // Last. A client that gets tickets and cannot redeem them gives up, where one that is cut off
  // waits for the next broker.
  sockets_.StopListening();
}

void Server::Accept(int listener) {
  std::erase_if(unread_, [](const Slot& slot) { return !HasUnreadPackets(slot.socket.get()); });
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
  if (!status.ok()) log::Warn("dropped a connection: %s", status.message());
}

absl::Status Server::Admit(const core::Identity& identity, bool grpc, Slot& slot) {
  const absl::Status member = core::Authenticate(backend_.broker, {identity, ""}).status();
  const uint64_t limit =
      member.ok() ? core::limits::kConnectionsPerUid : core::limits::kConnectionsPerStranger;
  slot.uid_charge = backend_.LoadOf(identity.uid).connections.Take(1, limit);
  if (!slot.uid_charge) {
    RETURN_IF_ERROR(member);
    return core::Error(Reason::kLimitExceeded,
                       "uid %d has %d connections to the two sockets, the most allowed; close some",
                       identity.uid, limit);
  }
  core::Shares& shares = backend_.broker.shares();
  const std::vector<std::string> payers = core::PayersOf(backend_.broker, identity);
  slot.payer = payers.front();
  ASSIGN_OR_RETURN(slot.descriptors,
                   shares.Take(core::Pool::kDescriptors, payers, kDescriptorsPerConnection));
  if (grpc) {
    ASSIGN_OR_RETURN(slot.tenant_charge, core::AdmitConnection(backend_.broker, identity));
  } else {
    ASSIGN_OR_RETURN(slot.thread, shares.Take(core::Pool::kThreads, payers));
  }
  return absl::OkStatus();
}

bool Server::HoldForRefusal(const core::Identity& identity, Slot& slot) {
  absl::StatusOr<core::Charge> descriptors = backend_.broker.shares().Take(
      core::Pool::kDescriptors, {core::Shares::kStrangers}, kDescriptorsPerConnection);
  slot.uid_charge = backend_.LoadOf(identity.uid).refused_connections.Take(1, kRefusedPerUid);
  if (!descriptors.ok() || !slot.uid_charge) return false;
  slot.descriptors = *std::move(descriptors);
  slot.timer.Reset(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
  return timerfd_settime(slot.timer.get(), 0, &kRefusedLife, nullptr) == 0;
}

absl::Status Server::Serve(UniqueFd socket, bool grpc) {
  ASSIGN_OR_RETURN(const core::Identity identity, os::IdentifyPeer(socket.get()));
  Slot slot{.socket = UniqueFd::Duplicate(socket.get()), .grpc = grpc};
  if (!slot.socket) return os::SystemError("watch a connection");
  const int key = slot.socket.get();

  absl::Status refusal = Admit(identity, grpc, slot);
  if (grpc) {
    if (!refusal.ok() && !HoldForRefusal(identity, slot)) return refusal;
    slot.connection = ServeGrpc(runtime_, backend_, std::move(socket), identity, refusal);
  } else {
    try {
      if (refusal.ok()) slot.connection = ServeDescriptors(backend_, std::move(socket), identity);
    } catch (const std::system_error& error) {
      refusal = core::Error(Reason::kLimitExceeded,
                            "the broker cannot start a thread (%s), as other programs use up its "
                            "limit on threads or memory; end some, or have that limit raised",
                            error.code().message());
    }
    if (!refusal.ok() && !HoldForRefusal(identity, slot)) return refusal;
    if (!refusal.ok()) RefuseDescriptors(backend_, key, identity, refusal);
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
  if (!slot.grpc && slot.connection && HasUnreadPackets(key)) {
    unread_.push_back(
        {.socket = std::move(slot.socket), .descriptors = std::move(slot.descriptors)});
  }
  const std::string payer = slot.payer;
  closers_.Dispose(std::move(slot), payer);
}

}  // namespace barlease::rpc
