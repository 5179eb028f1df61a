#include "clients/cpp/control_plane/transport.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <grpcpp/create_channel.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <thread>

#include "clients/cpp/control_plane/background.h"
#include "clients/cpp/control_plane/convert.h"
#include "clients/cpp/data_path/fail.h"
#include "common/posix/unix_socket.h"

namespace barlease::internal {
namespace {

// Zeroing the largest buffers takes tens of seconds.
constexpr std::chrono::milliseconds kAnswerTimeout = std::chrono::minutes(2);
constexpr Duration kLongestWait = std::chrono::hours(24 * 366);

std::string FindSocket(const SessionOptions& options) {
  const char* variable = std::getenv("BARLEASE_SOCKET");  // NOLINT(concurrency-mt-unsafe)
  std::string path = options.socket;
  if (path.empty()) path = variable != nullptr && *variable != '\0' ? variable : kDefaultSocket;
  // As gRPC's tools write it.
  if (path.starts_with("unix://")) path.erase(0, sizeof "unix://" - 1);
  // So that a reconnection finds it after a chdir.
  std::error_code error;
  const std::string absolute = std::filesystem::absolute(path, error);
  return !error && absolute.size() <= 100 ? absolute : path;
}

std::string TargetOf(const std::string& socket) {
  std::string target = "unix:";
  for (const char c : socket) {
    if (absl::ascii_isalnum(c)) {
      target += c;
    } else {
      absl::StrAppendFormat(&target, "%%%02X", static_cast<unsigned char>(c));
    }
  }
  return target;
}

std::chrono::system_clock::time_point After(Duration duration) {
  return std::chrono::system_clock::now() + std::min(duration, kLongestWait);
}

// The answer takes tens of microseconds, no longer than it takes to wake a core, so this keeps the
// core for a moment before it sleeps.
bool AwaitAnswer(int socket) {
  pollfd answer{.fd = socket, .events = POLLIN};
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
  while (poll(&answer, 1, 0) != 1) {
    if (std::chrono::steady_clock::now() > end) {
      return TEMP_FAILURE_RETRY(poll(&answer, 1, kAnswerTimeout.count())) == 1;
    }
    sched_yield();
  }
  return true;
}

// Returns if the call failed only because the connection did.
void ThrowIfRefused(const grpc::ClientContext& context, const grpc::Status& status) {
  const auto& trailers = context.GetServerTrailingMetadata();
  const auto reason = trailers.find({kReasonTrailer.data(), kReasonTrailer.size()});
  if (reason != trailers.end()) {
    Throw(status.error_code(), {reason->second.data(), reason->second.size()},
          status.error_message());
  }
  switch (status.error_code()) {
    case grpc::DEADLINE_EXCEEDED:
      Fail(Reason::kBrokerUnavailable,
           "the broker does not answer; see whether it is stopped, and its log");
    case grpc::UNIMPLEMENTED:
      throw UnsupportedError(grpc::UNIMPLEMENTED, WordFor(Reason::kBadRequest),
                             "the broker does not know this call; upgrade it");
    case grpc::RESOURCE_EXHAUSTED:
      Fail(Reason::kLimitExceeded, "{}; ask for less in one call", status.error_message());
    default:
      break;
  }
}

}  // namespace

void CheckNotForked() {
  if (!InForkedChild()) return;
  throw UnsupportedError(
      grpc::UNIMPLEMENTED, WordFor(Reason::kBrokerUnavailable),
      "this process was forked from one that had used barlease, and gRPC does not survive that; "
      "exec, or fork before the first session");
}

void ThrowNoDescriptorSocket() {
  Fail(Reason::kBrokerUnavailable,
       "the broker's descriptor socket, its own path plus \".fd\", does not answer; in a "
       "container, mount the socket's whole folder");
}

Transport::Transport(const SessionOptions& options)
    : socket_(FindSocket(options)),
      tenant_(Sendable(options.tenant)),
      reconnect_timeout_(std::min(options.reconnect_timeout, kLongestWait)) {
  CheckNotForked();
  // Starts the watch for forks.
  ForkMutex();
  if (access(socket_.c_str(), W_OK) != 0) ThrowUnavailable();
  grpc::ChannelArguments arguments;
  // A connection of its own, since the broker knows a caller by its connection.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, "localhost");
  arguments.SetMaxReceiveMessageSize(-1);
  const auto blocked = BlockSignals();
  // Never undone, or gRPC would stop and start its threads with each session.
  static std::once_flag once;
  std::call_once(once, grpc_init);
  channel_ =
      grpc::CreateCustomChannel(TargetOf(socket_), grpc::InsecureChannelCredentials(), arguments);
  stub_ = v1::BrokerService::NewStub(channel_);
}

void Transport::ThrowUnavailable() const {
  if (ConnectUnix(socket_, SOCK_STREAM | SOCK_NONBLOCK)) {
    Fail(Reason::kBrokerUnavailable,
         "{} takes connections but does not answer; see whether the broker is stopped, and its log",
         socket_);
  }
  std::string why = ErrnoText(errno);
  if (struct stat file{}; stat(socket_.c_str(), &file) == 0 && !S_ISSOCK(file.st_mode))
    why = "that is no socket";
  Fail(Reason::kBrokerUnavailable,
       "no broker answers at {} ({}); start barleased, or name its socket in BARLEASE_SOCKET",
       socket_, why);
}

void Transport::Prepare(grpc::ClientContext& context) const {
  if (!tenant_.empty()) context.AddMetadata(std::string(kTenantMetadata), tenant_);
}

bool Transport::AwaitBroker(Duration patience) {
  // The channel may not know yet that its connection is dead.
  std::this_thread::sleep_for(std::min<Duration>(patience, std::chrono::milliseconds(2)));
  return patience > Duration::zero() && channel_->WaitForConnected(After(patience));
}

void Transport::Retry(const CallOptions& options,
                      const std::function<grpc::Status(grpc::ClientContext&)>& attempt) {
  std::optional<std::chrono::steady_clock::time_point> give_up;
  for (;;) {
    CheckNotForked();
    grpc::ClientContext context;
    Prepare(context);
    context.set_deadline(
        After(std::min(options.wait, kLongestWait) + options.timeout.value_or(kAnswerTimeout)));
    const auto sent = std::chrono::steady_clock::now();
    const grpc::Status status = attempt(context);
    if (status.ok()) return;
    ThrowIfRefused(context, status);
    const auto now = std::chrono::steady_clock::now();
    // A call that lasted had a broker, so this is a new outage.
    if (!give_up || now - sent > std::chrono::seconds(1)) {
      give_up = now + options.patience.value_or(reconnect_timeout_);
    }
    if (!AwaitBroker(*give_up - now)) ThrowUnavailable();
    if (options.on_retry) options.on_retry();
  }
}

bool Transport::Watch(grpc::ClientContext& context, uint64_t session_id,
                      const std::function<bool(const v1::WatchEventsResponse&)>& on_message) {
  Prepare(context);
  v1::WatchEventsRequest request;
  request.set_session_id(session_id);
  const auto reader = stub_->WatchEvents(&context, request);
  for (v1::WatchEventsResponse message; reader->Read(&message);) {
    if (!on_message(message)) {
      context.TryCancel();
      return false;
    }
  }
  const grpc::Status status = reader->Finish();
  if (status.ok()) return false;
  ThrowIfRefused(context, status);
  return true;
}

bool Transport::Redeem(const v1::RedeemTicketRequest& request, int passed,
                       const UseDescriptor& use) {
  CheckNotForked();
  const std::lock_guard lock(mutex_);
  // Kept only after a whole round trip, so that no answer can be left over for the next.
  UniqueFd socket = std::move(descriptors_);
  if (!socket) socket = ConnectUnix(DescriptorSocketPath(socket_), SOCK_SEQPACKET);
  // A child with a copy of a window's descriptor would keep the range quarantined.
  std::unique_lock no_fork(ForkMutex(), std::defer_lock);
  std::optional<Packet> packet;
  if (socket && SendPacket(socket.get(), request.SerializeAsString(), passed) &&
      AwaitAnswer(socket.get())) {
    no_fork.lock();
    packet = ReceivePacket(socket.get(), /*accept_fd=*/true);
  }
  if (!packet && errno == EMFILE) {
    Fail(Reason::kLimitExceeded,
         "this process is out of file descriptors; close some, or raise `ulimit -n`");
  }
  v1::RedeemTicketResponse response;
  if (!packet || !response.ParseFromString(packet->bytes)) return false;
  descriptors_ = std::move(socket);
  if (response.has_error()) {
    const v1::RedeemError& error = response.error();
    Throw(error.code(), WordFor(FromWire(error.reason())), error.message());
  }
  use(response, std::move(packet->fd));
  return true;
}

void Transport::RedeemPatiently(const v1::RedeemTicketRequest& request, int passed,
                                const UseDescriptor& use, const CallOptions& options) {
  if (Redeem(request, passed, use)) return;
  Call(&Stub::Ping, v1::PingRequest(), options);
  if (!Redeem(request, passed, use)) ThrowNoDescriptorSocket();
}

v1::RedeemTicketResponse Transport::Register(const v1::RedeemTicketRequest& request, int passed,
                                             const CallOptions& options) {
  v1::RedeemTicketResponse answer;
  RedeemPatiently(
      request, passed, [&](const auto& response, const UniqueFd&) { answer = response; }, options);
  return answer;
}

}  // namespace barlease::internal
