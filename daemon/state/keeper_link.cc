#include "daemon/state/keeper_link.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <set>

#include "daemon/os/log.h"
#include "daemon/os/system_error.h"

namespace barlease::state {
namespace {

constexpr std::chrono::milliseconds kRetryPause(20);
// How long a call, or a stopping broker, waits for a dead keeper to be replaced.
constexpr std::chrono::seconds kRefillPatience(2);
constexpr std::chrono::seconds kStartPatience(10);

// Returns once the keeper listens, or has found that another one does.
absl::Status StartKeeper(const std::string& socket) {
  std::error_code ignored;
  const std::string program =
      std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename(kKeeperProgram);
  const std::array<const char*, 5> argv = {kKeeperProgram, "--socket", socket.c_str(), "--spawned"};
  pid_t pid = 0;
  if (const int error = posix_spawn(&pid, program.c_str(), nullptr, nullptr,
                                    const_cast<char**>(argv.data()), environ);
      error != 0) {
    return os::SystemError("start " + program + ", which must lie beside the broker", error);
  }
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  // One that was killed is started again.
  if (status == 0 || WIFSIGNALED(status)) return absl::OkStatus();
  return core::Error(Reason::kSystemError,
                     "the keeper did not start; its reason is on the broker's standard error");
}

}  // namespace

absl::StatusOr<KeeperVisit> KeeperLink::FindOrStart(
    bool may_start, const std::function<void(KeeperMessage)>& take) const {
  absl::StatusOr<KeeperVisit> visit = VisitKeeper(socket_, "attach", take);
  if (!absl::IsNotFound(visit.status()) || !may_start) return visit;
  RETURN_IF_ERROR(StartKeeper(socket_));
  return VisitKeeper(socket_, "attach", take);
}

absl::StatusOr<NamedFds> KeeperLink::Attach(const std::string& socket, Supervision supervision,
                                            std::function<bool()> owns_socket) {
  socket_ = socket;
  supervision_ = supervision;
  const bool must_be_supervised = supervision == Supervision::kCertain;
  owns_socket_ = std::move(owns_socket);
  const auto give_up = std::chrono::steady_clock::now() + kStartPatience;
  for (;; std::this_thread::sleep_for(kRetryPause)) {
    NamedFds inherited;
    absl::StatusOr<KeeperVisit> visit = FindOrStart(
        !must_be_supervised,
        [&](KeeperMessage message) { inherited[message.argument] = std::move(message.fd); });
    if (visit.ok() && (visit->supervised || !must_be_supervised)) {
      const std::lock_guard lock(mutex_);
      keeper_ = *std::move(visit);
      stake_ = keeper_.stake;
      return inherited;
    }
    if (!visit.ok() && !absl::IsNotFound(visit.status())) return visit.status();
    if (std::chrono::steady_clock::now() < give_up) continue;
    if (!must_be_supervised) {
      return core::Error(Reason::kBrokerUnavailable,
                         "no keeper listens at %s, and none could be started there; see whether "
                         "another program has that path",
                         KeeperSocketPath(socket));
    }
    return core::Error(Reason::kBrokerUnavailable,
                       "no keeper with a unit or a pod of its own listens at %s, and one that the "
                       "broker started would die with the broker; install barlease-keeper.service "
                       "or the keeper's DaemonSet, with the same --socket",
                       KeeperSocketPath(socket));
  }
}

bool KeeperLink::Send(const std::string& word, const std::string& argument, int fd) {
  if (!broken_.empty()) return false;
  if (!keeper_.socket || SendToKeeperSocket(keeper_.socket.get(), word, argument, fd)) return true;
  broken_ = "the keeper takes no messages: " + ErrnoText(errno);
  shutdown(keeper_.socket.get(), SHUT_RDWR);
  return false;
}

absl::Status KeeperLink::Keep(const std::string& name, int fd) {
  std::unique_lock lock(mutex_);
  if (left_) return core::Error(Reason::kBrokerUnavailable, "the broker is stopping");
  kept_[name] = fd;
  if (Send("keep", name, fd) ||
      changed_.wait_for(lock, kRefillPatience, [&] { return broken_.empty(); })) {
    return absl::OkStatus();
  }
  kept_.erase(name);
  return core::Error(Reason::kBrokerUnavailable,
                     "this would not outlast the broker, as %s; see `barlease doctor`", broken_);
}

void KeeperLink::KeepSoon(const std::string& name, int fd) {
  const std::lock_guard lock(mutex_);
  if (left_) return;
  kept_[name] = fd;
  Send("keep", name, fd);
}

void KeeperLink::Adopt(const std::string& name, int fd) {
  const std::lock_guard lock(mutex_);
  kept_[name] = fd;
}

void KeeperLink::Drop(const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (kept_.erase(name) != 0 && !left_) Send("drop", name);
}

void KeeperLink::SetStake(Stake stake) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(stake_, stake) != stake) Send("stake", std::to_string(static_cast<int>(stake)));
}

absl::Status KeeperLink::Sync() {
  const std::lock_guard lock(mutex_);
  if (Send("sync", "") && ReceiveFromKeeperSocket(keeper_.socket.get())) return absl::OkStatus();
  return core::Error(Reason::kBrokerUnavailable, "the keeper at %s does not answer",
                     KeeperSocketPath(socket_));
}

void KeeperLink::Watch() { watcher_ = std::thread(&KeeperLink::KeepWatch, this); }

void KeeperLink::KeepWatch() {
  for (;;) {
    // Only this thread replaces the socket.
    pollfd hang_up{.fd = keeper_.socket.get(), .events = POLLRDHUP};
    TEMP_FAILURE_RETRY(poll(&hang_up, 1, -1));
    std::unique_lock lock(mutex_);
    if (left_) return;
    if (broken_.empty()) broken_ = "its keeper has gone";
    log::Warn("%s; looking for another", broken_);
    while (!broken_.empty()) {
      lock.unlock();
      const absl::Status status = Refill();
      lock.lock();
      if (status.ok()) break;
      if (!absl::IsNotFound(status) && broken_ != status.message()) {
        broken_ = std::string(status.message());
        log::Error("nothing would outlast this broker just now: %s", broken_);
      }
      if (changed_.wait_for(lock, kRetryPause, [&] { return left_; })) return;
    }
  }
}

absl::Status KeeperLink::Refill() {
  if (!owns_socket_()) return absl::NotFoundError("the socket's folder has gone");
  // Even under a supervisor, a keeper of our own is better than none until the other is back.
  std::set<std::string> stale;
  ASSIGN_OR_RETURN(KeeperVisit visit, FindOrStart(/*may_start=*/true, [&](KeeperMessage message) {
                     stale.insert(std::move(message.argument));
                   }));
  const std::lock_guard lock(mutex_);
  if (left_) return absl::NotFoundError("the broker is stopping");
  keeper_ = std::move(visit);
  broken_.clear();
  // The stake comes first, so that a keeper which gets only a part does not end with that.
  Send("stake", std::to_string(static_cast<int>(stake_)));
  for (const std::string& name : stale) {
    if (!kept_.contains(name)) Send("drop", name);
  }
  for (const auto& [name, fd] : kept_) Send("keep", name, fd);
  if (!broken_.empty()) return absl::UnavailableError(broken_);
  log::Info("the keeper (pid %d) has everything again", keeper_.pid);
  changed_.notify_all();
  return absl::OkStatus();
}

void KeeperLink::Leave() {
  {
    std::unique_lock lock(mutex_);
    if (left_) return;
    // A keeper that has only just died is noticed here, and not too late.
    if (watcher_.joinable() && !Send("stake", std::to_string(static_cast<int>(stake_))))
      changed_.wait_for(lock, kRefillPatience, [&] { return broken_.empty(); });
    left_ = true;
    shutdown(keeper_.socket.get(), SHUT_RDWR);
    changed_.notify_all();
  }
  if (watcher_.joinable()) watcher_.join();
}

bool KeeperLink::left() {
  const std::lock_guard lock(mutex_);
  return left_;
}

Stake KeeperLink::stake() {
  const std::lock_guard lock(mutex_);
  return stake_;
}

uint64_t KeeperLink::capacity() {
  const std::lock_guard lock(mutex_);
  return keeper_.capacity;
}

std::string KeeperLink::Problem() {
  const std::lock_guard lock(mutex_);
  if (!broken_.empty() || keeper_.supervised || supervision_ == Supervision::kNone) return broken_;
  if (supervision_ == Supervision::kLikely) {
    return "the broker seems to be all that its unit or container runs, and the end of that would "
           "end the keeper too; run barlease-keeper in a unit or a container of its own";
  }
  return "the keeper's unit or pod is not running, and the keeper that stands in for it would die "
         "with the broker";
}

}  // namespace barlease::state
