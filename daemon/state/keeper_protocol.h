// What a keeper and its broker say to each other. docs/architecture.md gives the whole exchange.
//
// No update replaces a running keeper, so every later broker must speak every version that was
// released. The socket is of type SOCK_SEQPACKET. Each packet is a word, and maybe a space and an
// argument, and carries at most one descriptor.

#pragma once

#include <absl/status/statusor.h>
#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "common/posix/unix_socket.h"

namespace barlease::state {

inline constexpr int kKeeperVersion = 1;
inline constexpr const char* kKeeperProgram = "barlease-keeper";

// What would be lost with the keeper. The numbers are part of the protocol.
enum class Stake {
  kNothing = 0,
  kBuffers = 1,
  // A peer may still write to the memory.
  kAddresses = 2,
};

struct KeeperMessage {
  std::string word;
  std::string argument;
  UniqueFd fd;
};

bool SendToKeeperSocket(int socket, const std::string& word, const std::string& argument = "",
                        int fd = -1);
// Absent, with errno set, at the end of the stream and after the socket's time-out.
std::optional<KeeperMessage> ReceiveFromKeeperSocket(int socket);

// Sets the socket's time-outs, and fails unless the other end runs as this process's user. Tenants
// can see the keeper's socket, and where the folder is open to them they can put theirs in its
// place. Returns the other end's pid, which is 0 if it is in another PID namespace.
absl::StatusOr<pid_t> TrustKeeperSocket(int socket, const std::string& path);

// A connection to a keeper, and what the keeper said of itself.
struct KeeperVisit {
  UniqueFd socket;
  pid_t pid = 0;
  // It runs in a unit or a pod of its own, or a person started it. Otherwise a broker did.
  bool supervised = false;
  // How many descriptors it can hold.
  uint64_t capacity = 0;
  Stake stake = Stake::kNothing;
};

// Connects, sends `request` ("attach" or "succeed"), and gives `take` each message of the answer.
// Fails with absl's NotFound if no keeper listens, or if it hangs up.
absl::StatusOr<KeeperVisit> VisitKeeper(const std::string& socket, const char* request,
                                        const std::function<void(KeeperMessage)>& take);

}  // namespace barlease::state
