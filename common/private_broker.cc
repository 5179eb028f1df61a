#include "common/private_broker.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "common/unix_socket.h"

namespace barlease {
namespace {

constexpr int kFirstPassed = 3;

// Leaves copies of `fds` as 3, 4, 5 and so on. All of `fds` lie above those.
void PassDescriptors(const std::vector<UniqueFd>& fds) {
  int next = kFirstPassed;
  for (const UniqueFd& fd : fds) dup2(fd.get(), next++);
}

}  // namespace

std::string FreeLoopbackAddress() {
  const UniqueFd probe(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(probe.get(), generic, size) != 0 || getsockname(probe.get(), generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot find a free port");
  }
  return absl::StrCat("127.0.0.1:", ntohs(address.sin_port));
}

TemporaryFolder::TemporaryFolder() {
  // A socket's path is short, so a deep $TMPDIR will not do.
  std::error_code error;
  path_ = std::filesystem::temp_directory_path(error);
  if (error || path_.size() > 60) path_ = "/tmp";
  path_ += "/barlease-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr || chmod(path_.c_str(), 0755) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot create " + path_);
  }
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

PrivateBroker::PrivateBroker(PrivateBrokerOptions options)
    : options_(std::move(options)),
      notifications_(BindUnix(folder_ / "notify", SOCK_DGRAM | SOCK_NONBLOCK)) {
  if (!notifications_)
    throw std::system_error(errno, std::generic_category(), "cannot bind a socket");
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  if (options_.config) WriteConfig(*options_.config);
  Start();
}

PrivateBroker::~PrivateBroker() {
  try {
    Stop();
  } catch (const std::exception&) {
    Stop(SIGKILL);
  }
}

void PrivateBroker::WriteConfig(const std::string& contents) {
  std::ofstream(folder_ / "config.toml", std::ios::binary) << contents;
}

void PrivateBroker::Start() {
  std::vector<std::string> argv = {SiblingProgram(options_.program), "--socket", socket(),
                                   "--metrics", options_.metrics};
  if (options_.config) argv.insert(argv.end(), {"--config", folder_ / "config.toml"});
  const UniqueFd log(
      open((folder_ / "log").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  ChildOptions child{.environment = options_.environment, .error_fd = log.get()};
  child.environment.push_back("NOTIFY_SOCKET=" + folder_ / "notify");
  child.environment.push_back(absl::StrCat("FDSTORE=", options_.store_size));

  std::vector<UniqueFd> passed;
  std::vector<std::string> names;
  for (const auto& [name, fd] : store_) {
    passed.emplace_back(fcntl(fd.get(), F_DUPFD_CLOEXEC, kFirstPassed + store_.size()));
    names.push_back(name);
  }
  if (!passed.empty()) {
    child.environment.push_back(absl::StrCat("LISTEN_FDS=", passed.size()));
    child.environment.push_back("LISTEN_FDNAMES=" + absl::StrJoin(names, ":"));
    child.before_exec = [&] { PassDescriptors(passed); };
    // Only the child knows its pid in time.
    argv.insert(argv.begin(), {"/bin/sh", "-c", R"(LISTEN_PID=$$ exec "$0" "$@")"});
  }
  ready_ = false;
  process_ = std::make_unique<ChildProcess>(argv, child);
  passed.clear();
  while (!ready_) {
    if (!process_->Running()) throw std::runtime_error("the broker did not start:\n" + Log());
    pollfd readable{.fd = notifications_.get(), .events = POLLIN};
    poll(&readable, 1, 20);
    Receive();
  }
  stopped_ = false;
  listener_ = std::thread(&PrivateBroker::Listen, this);
}

int PrivateBroker::Stop(int signal) {
  process_->Signal(signal);
  process_->Signal(SIGCONT);
  const int status = process_->Wait();
  stopped_ = true;
  // Wakes the listener.
  SendPacket(ConnectUnix(folder_ / "notify", SOCK_DGRAM | SOCK_NONBLOCK).get(), "\n");
  if (listener_.joinable()) listener_.join();
  Receive();
  return status;
}

void PrivateBroker::Listen() {
  while (!stopped_) {
    pollfd readable{.fd = notifications_.get(), .events = POLLIN};
    poll(&readable, 1, -1);
    Receive();
  }
}

void PrivateBroker::Receive() {
  const std::lock_guard lock(mutex_);
  while (std::optional<Packet> packet = ReceivePacket(notifications_.get(), /*accept_fd=*/true)) {
    std::map<std::string, std::string> fields;
    for (const absl::string_view line : absl::StrSplit(packet->bytes, '\n')) {
      const std::pair<std::string, std::string> field =
          absl::StrSplit(line, absl::MaxSplits('=', 1));
      fields.insert(field);
    }
    ready_ |= fields["READY"] == "1";
    if (fields["FDSTOREREMOVE"] == "1") store_.erase(fields["FDNAME"]);
    // Like systemd's, it drops without a word what it has already, and what it has no room for.
    const auto same = [&](const auto& kept) {
      return syscall(SYS_kcmp, getpid(), getpid(), KCMP_FILE, kept.second.get(),
                     packet->fd.get()) == 0;
    };
    if (fields["FDSTORE"] == "1" && packet->fd && store_.size() < options_.store_size &&
        std::none_of(store_.begin(), store_.end(), same)) {
      store_.emplace(fields["FDNAME"], std::move(packet->fd));
    }
  }
}

size_t PrivateBroker::StoredDescriptors() {
  Receive();
  const std::lock_guard lock(mutex_);
  return store_.size();
}

std::string PrivateBroker::Scrape() const {
  const auto port =
      static_cast<uint16_t>(std::stoi(options_.metrics.substr(options_.metrics.find(':') + 1)));
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const UniqueFd http(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (connect(http.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      !SendPacket(http.get(), "GET /metrics HTTP/1.0\r\n\r\n")) {
    throw std::system_error(errno, std::generic_category(), "cannot scrape the broker");
  }
  std::string page;
  while (const std::optional<Packet> piece = ReceivePacket(http.get(), false)) page += piece->bytes;
  return page;
}

std::string PrivateBroker::Log() const {
  std::ostringstream contents;
  contents << std::ifstream(folder_ / "log").rdbuf();
  return contents.str();
}

}  // namespace barlease
