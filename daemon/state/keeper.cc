#include "daemon/state/keeper.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <chrono>
#include <filesystem>

#include "daemon/core/errors.h"
#include "daemon/os/host_limits.h"

namespace barlease::state {
namespace {

constexpr int kLookAroundMs = 250;
// With an address out and no broker, a deleted socket must be back before a broker can start.
constexpr int kLookAroundSoonMs = 5;
// How long a keeper waits for the broker that started it.
constexpr std::chrono::seconds kTimeToAttach(5);
// The descriptors that the keeper needs for itself.
constexpr uint64_t kOwnDescriptors = 16;

std::string KeeperLockPath(const std::string& socket) { return KeeperSocketPath(socket) + ".lock"; }

std::pair<dev_t, ino_t> InodeOf(const std::string& path) {
  struct stat file{};
  stat(path.c_str(), &file);
  return {file.st_dev, file.st_ino};
}

uint64_t Capacity() {
  return std::max(os::SoftLimit(RLIMIT_NOFILE), kOwnDescriptors) - kOwnDescriptors;
}

}  // namespace

Keeper::Keeper(std::string socket, bool supervised)
    : socket_(std::move(socket)),
      folder_path_(std::filesystem::path(socket_).replace_filename(".")),
      supervised_(supervised) {}

absl::Status Keeper::Start() {
  absl::Status status = ClaimPaths();
  // The other keeper may be just starting, or just leaving.
  for (int tries = 0; tries < 100 && supervised_ && absl::IsUnavailable(status); ++tries) {
    if (absl::Status taken = TakeOver(); absl::IsNotFound(taken)) {
      poll(nullptr, 0, 20);
    } else if (!taken.ok()) {
      return taken;
    }
    status = ClaimPaths();
  }
  return status;
}

absl::Status Keeper::ClaimPaths() {
  if (!lock_.Stands()) {
    ASSIGN_OR_RETURN(lock_, os::Lock(KeeperLockPath(socket_)));
  }
  if (!listener_.Stands()) {
    ASSIGN_OR_RETURN(listener_, os::Listen(KeeperSocketPath(socket_), SOCK_SEQPACKET, 0600));
    folder_.Reset(open(folder_path_.c_str(), O_PATH | O_CLOEXEC));
  }
  return absl::OkStatus();
}

absl::Status Keeper::TakeOver() {
  UniqueFd lock;
  kept_.clear();
  ASSIGN_OR_RETURN(const KeeperVisit other,
                   VisitKeeper(socket_, "succeed", [&](KeeperMessage message) {
                     if (message.word == "lock") lock = std::move(message.fd);
                     Obey(std::move(message));
                   }));
  stake_ = other.stake;
  // The lock belongs to the open file, so it passes to us with no moment in which it is free.
  lock_ = os::Claim(KeeperLockPath(socket_), std::move(lock));
  SendToKeeperSocket(other.socket.get(), "leave");
  return absl::OkStatus();
}

void Keeper::ListenAsThisProcess() { listen(listener_.fd(), SOMAXCONN); }

void Keeper::Run(const volatile std::sig_atomic_t& stop) {
  const auto started = std::chrono::steady_clock::now();
  auto looked = started;
  while (stop == 0 && !dismissed_) {
    std::array<pollfd, 2> ready = {
        {{.fd = broker_.get(), .events = POLLIN}, {.fd = listener_.fd(), .events = POLLIN}}};
    poll(ready.data(), ready.size(),
         !broker_ && stake_ == Stake::kAddresses ? kLookAroundSoonMs : kLookAroundMs);
    // The broker comes first, so that all that a dead one sent is done before the next attaches.
    if (ready[0].revents != 0) {
      Serve();
    } else if (ready[1].revents != 0) {
      Accept();
    }
    const auto now = std::chrono::steady_clock::now();
    if (broker_ && now - looked < std::chrono::milliseconds(kLookAroundMs)) continue;
    looked = now;
    if ((had_broker_ || supervised_ || now - started > kTimeToAttach) && !LookAround()) return;
  }
}

bool Keeper::LookAround() {
  const bool reachable = listener_.Stands();
  const bool on_its_own = !supervised_ && !broker_;
  if (on_its_own && stake_ == Stake::kNothing) return false;
  const bool was_reachable = std::exchange(was_reachable_, reachable);
  if (reachable) return true;
  if (on_its_own && stake_ == Stake::kBuffers) {
    if (InodeOf(folder_path_) != InodeOf(absl::StrCat("/proc/self/fd/", folder_.get())))
      return false;
    // The folder may be half way through its deletion, which a new file would make fail.
    if (was_reachable) return true;
    return !absl::IsUnavailable(ClaimPaths());
  }
  // If the paths cannot be had now, the next look tries again.
  ClaimPaths().IgnoreError();
  return true;
}

void Keeper::Accept() {
  UniqueFd caller(accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC));
  const absl::StatusOr<pid_t> pid = TrustKeeperSocket(caller.get(), KeeperSocketPath(socket_));
  if (!pid.ok()) return;
  const std::optional<KeeperMessage> request = ReceiveFromKeeperSocket(caller.get());
  if (!request) return;
  const bool successor = request->word == "succeed";
  if (successor && supervised_) {
    SendToKeeperSocket(caller.get(), "refused", "runs already; one is enough for a socket");
    return;
  }
  if (successor && broker_) {
    // The broker's next message fails, and it then refills the successor.
    shutdown(broker_.get(), SHUT_RD);
    while (broker_) Serve();
  }
  if (broker_) {
    SendToKeeperSocket(caller.get(), "refused",
                       absl::StrCat("serves another broker (pid ", broker_pid_,
                                    "); stop that one, or choose another --socket"));
    return;
  }
  if (successor) listener_ = {};
  if (Greet(caller.get(), successor)) {
    broker_ = std::move(caller);
    broker_pid_ = *pid;
    had_broker_ = true;
    if (successor) Serve();
  }
  // A successor that failed must not look like a folder that is gone.
  if (successor && !dismissed_) ClaimPaths().IgnoreError();
}

bool Keeper::Greet(int socket, bool with_lock) {
  bool sent = SendToKeeperSocket(socket, "keeper",
                                 absl::StrCat(kKeeperVersion, " ", supervised_ ? 1 : 0, " ",
                                              Capacity(), " ", static_cast<int>(stake_)));
  for (const auto& [name, fd] : kept_)
    sent = sent && SendToKeeperSocket(socket, "keep", name, fd.get());
  if (with_lock) sent = sent && SendToKeeperSocket(socket, "lock", "", lock_.fd());
  return sent && SendToKeeperSocket(socket, "end");
}

void Keeper::Serve() {
  if (std::optional<KeeperMessage> message = ReceiveFromKeeperSocket(broker_.get())) {
    Obey(*std::move(message));
  } else {
    broker_.Reset();
  }
}

void Keeper::Obey(KeeperMessage message) {
  if (message.word == "keep") {
    kept_[message.argument] = std::move(message.fd);
  } else if (message.word == "drop") {
    kept_.erase(message.argument);
  } else if (int stake = 0; message.word == "stake" && absl::SimpleAtoi(message.argument, &stake)) {
    stake_ = static_cast<Stake>(stake);
  } else if (message.word == "sync") {
    SendToKeeperSocket(broker_.get(), "end");
  } else if (message.word == "leave") {
    lock_.Abandon();
    dismissed_ = true;
  }
}

}  // namespace barlease::state
