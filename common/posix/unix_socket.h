// Unix sockets, and packets that carry a descriptor. Failures are reported through errno.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/posix/unique_fd.h"

namespace barlease {

inline constexpr std::string_view kDefaultSocket = "/run/barlease/broker.sock";
inline constexpr std::string_view kTenantMetadata = "barlease-tenant";
inline constexpr std::string_view kReasonTrailer = "barlease-reason";

inline std::string DescriptorSocketPath(const std::string& socket) { return socket + ".fd"; }
// Its suffix is no longer, so that it fits wherever the descriptor socket does.
inline std::string KeeperSocketPath(const std::string& socket) { return socket + ".kp"; }

// `type` is SOCK_STREAM or SOCK_SEQPACKET, with flags. Both fail with ENAMETOOLONG for a path of
// over 107 bytes.
UniqueFd ConnectUnix(const std::string& path, int type);
UniqueFd BindUnix(const std::string& path, int type);

struct Packet {
  std::string bytes;
  UniqueFd fd;
};

// Sends `fd` along unless it is negative. Never raises SIGPIPE. `bytes` must not be empty.
bool SendPacket(int socket, std::string_view bytes, int fd = -1);

// Fails with ECONNRESET at the end of the stream, EMSGSIZE for a packet of over 4 KiB, and EMFILE
// if a descriptor was dropped. With `accept_fd` false the kernel drops any that comes.
std::optional<Packet> ReceivePacket(int socket, bool accept_fd);

// The text of an errno value.
std::string ErrnoText(int error);

}  // namespace barlease
