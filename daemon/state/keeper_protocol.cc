#include "daemon/state/keeper_protocol.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <sys/socket.h>
#include <unistd.h>

#include <vector>

#include "daemon/os/system_error.h"

namespace barlease::state {
namespace {

// Either side answers at once unless it is stopped.
constexpr timeval kKeeperPatience{.tv_sec = 2, .tv_usec = 0};

absl::Status CutShort(const std::string& path, pid_t pid) {
  if (errno == EMFILE) return os::SystemError("take the keeper's descriptors");
  if (errno != EAGAIN) return absl::NotFoundError("the keeper at " + path + " has just gone");
  return core::Error(Reason::kBrokerUnavailable,
                     "the keeper at %s (pid %d) does not answer; if it is stopped, continue it",
                     path, pid);
}

// "VERSION SUPERVISED CAPACITY STAKE". Only the version's place is fixed for all time.
absl::Status ReadGreeting(const KeeperMessage& greeting, const std::string& path,
                          KeeperVisit& visit) {
  std::vector<uint64_t> numbers;
  for (const absl::string_view word : absl::StrSplit(greeting.argument, ' ')) {
    if (uint64_t number = 0; absl::SimpleAtoi(word, &number)) numbers.push_back(number);
  }
  if (greeting.word != "keeper" || numbers.size() < 4 || numbers[0] != kKeeperVersion) {
    return core::Error(Reason::kBrokerUnavailable,
                       "the keeper at %s (pid %d) speaks version %d of its protocol, and this "
                       "release speaks version %d; run the release that started that keeper",
                       path, visit.pid, numbers.empty() ? 0 : numbers[0], kKeeperVersion);
  }
  visit.supervised = numbers[1] != 0;
  visit.capacity = numbers[2];
  visit.stake = static_cast<Stake>(numbers[3]);
  return absl::OkStatus();
}

}  // namespace

bool SendToKeeperSocket(int socket, const std::string& word, const std::string& argument, int fd) {
  return SendPacket(socket, argument.empty() ? word : word + " " + argument, fd);
}

std::optional<KeeperMessage> ReceiveFromKeeperSocket(int socket) {
  std::optional<Packet> packet = ReceivePacket(socket, /*accept_fd=*/true);
  if (!packet) return std::nullopt;
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(packet->bytes, absl::MaxSplits(' ', 1));
  return KeeperMessage{parts.first, parts.second, std::move(packet->fd)};
}

absl::StatusOr<pid_t> TrustKeeperSocket(int socket, const std::string& path) {
  ucred other{};
  socklen_t size = sizeof other;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &other, &size) != 0) {
    return os::SystemError("read the credentials on " + path);
  }
  if (other.uid != geteuid()) {
    return core::Error(Reason::kRightMissing,
                       "the other end of %s runs as uid %d (pid %d), and this process as uid %d; "
                       "run a broker and its keeper as one user, or choose another --socket",
                       path, other.uid, other.pid, geteuid());
  }
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(socket, SOL_SOCKET, option, &kKeeperPatience, sizeof kKeeperPatience);
  return other.pid;
}

absl::StatusOr<KeeperVisit> VisitKeeper(const std::string& socket, const char* request,
                                        const std::function<void(KeeperMessage)>& take) {
  const std::string path = KeeperSocketPath(socket);
  KeeperVisit visit{.socket = ConnectUnix(path, SOCK_SEQPACKET)};
  if (!visit.socket) {
    if (errno == ENOENT || errno == ECONNREFUSED) return absl::NotFoundError("no keeper runs");
    return core::Error(Reason::kSystemError,
                       "cannot reach the keeper at %s: %s; run a broker and its keeper as one user",
                       path, ErrnoText(errno));
  }
  const int fd = visit.socket.get();
  ASSIGN_OR_RETURN(visit.pid, TrustKeeperSocket(fd, path));
  std::optional<KeeperMessage> message;
  if (SendToKeeperSocket(fd, request)) message = ReceiveFromKeeperSocket(fd);
  if (!message) return CutShort(path, visit.pid);
  if (message->word == "refused") {
    return core::Error(Reason::kBrokerUnavailable, "the keeper at %s (pid %d) %s", path, visit.pid,
                       message->argument);
  }
  RETURN_IF_ERROR(ReadGreeting(*message, path, visit));
  while ((message = ReceiveFromKeeperSocket(fd))) {
    if (message->word == "end") return visit;
    take(*std::move(message));
  }
  return CutShort(path, visit.pid);
}

}  // namespace barlease::state
