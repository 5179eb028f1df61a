#include "common/posix/unix_socket.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace barlease {
namespace {

constexpr size_t kMaxPacket = 4096;

struct Control {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> bytes{};
};

UniqueFd OpenUnix(const std::string& path, int type, decltype(&connect) attach) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  if (path.size() >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return {};
  }
  path.copy(address.sun_path, path.size());
  UniqueFd fd(socket(AF_UNIX, type | SOCK_CLOEXEC, 0));
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  if (fd && TEMP_FAILURE_RETRY(attach(fd.get(), generic, sizeof address)) != 0) fd.Reset();
  return fd;
}

}  // namespace

UniqueFd ConnectUnix(const std::string& path, int type) { return OpenUnix(path, type, &connect); }

UniqueFd BindUnix(const std::string& path, int type) { return OpenUnix(path, type, &bind); }

bool SendPacket(int socket, std::string_view bytes, int fd) {
  iovec data{const_cast<char*>(bytes.data()), bytes.size()};
  msghdr message{};
  message.msg_iov = &data;
  message.msg_iovlen = 1;
  Control control;
  if (fd >= 0) {
    message.msg_control = control.bytes.data();
    message.msg_controllen = control.bytes.size();
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(sizeof fd);
    std::memcpy(CMSG_DATA(header), &fd, sizeof fd);
  }
  return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) >= 0;
}

std::optional<Packet> ReceivePacket(int socket, bool accept_fd) {
  std::array<char, kMaxPacket> buffer;
  iovec data{buffer.data(), buffer.size()};
  msghdr message{};
  message.msg_iov = &data;
  message.msg_iovlen = 1;
  Control control;
  if (accept_fd) {
    message.msg_control = control.bytes.data();
    // CMSG_SPACE's padding would leave room for a second descriptor.
    message.msg_controllen = CMSG_LEN(sizeof(int));
  }
  const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
  if (size < 0) return std::nullopt;

  Packet packet{std::string(buffer.data(), static_cast<size_t>(size)), {}};
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (header != nullptr && header->cmsg_type == SCM_RIGHTS) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(header), sizeof fd);
    packet.fd.Reset(fd);
  }
  if (size == 0) {
    errno = ECONNRESET;
  } else if ((message.msg_flags & MSG_TRUNC) != 0) {
    errno = EMSGSIZE;
  } else if (accept_fd && (message.msg_flags & MSG_CTRUNC) != 0) {
    errno = EMFILE;
  } else {
    return packet;
  }
  return std::nullopt;
}

std::string ErrnoText(int error) { return std::generic_category().message(error); }

}  // namespace barlease
