#include "clients/cpp/src/session_state.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

namespace barlease::internal {

std::shared_ptr<SessionState> SessionState::Open(const SessionOptions& options) {
  return {new SessionState(options), [](SessionState* state) {
            if (!InForkedChild()) delete state;
          }};
}

SessionState::~SessionState() {
  monitor_->Stop();
  v1::CloseSessionRequest request;
  request.set_session_id(id_);
  if (!closed_) {
    monitor_->Later([request](Transport& transport) {
      transport.Call(&Transport::Stub::CloseSession, request, Hasty());
    });
  }
  if (monitor_->DoChores()) return;
  // Nobody waits for a broker that is away. If this process exits first, the broker sees that.
  const SignalsBlocked blocked;
  std::thread([monitor = monitor_, transport = transport_] {
    while (!transport->AwaitBroker(std::chrono::minutes(1)) || !monitor->DoChores()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }).detach();
}

SessionState::SessionState(const SessionOptions& options)
    : transport_(std::make_shared<Transport>(options)),
      join_mps_(options.join_mps),
      on_warning_(options.on_warning) {
  const v1::OpenSessionResponse response = transport_->Call(
      &Transport::Stub::OpenSession, v1::OpenSessionRequest(), {.patience = Duration::zero()});
  id_ = response.session().id();
  tenant_ = response.session().tenant();
  monitor_ = std::make_shared<LeaseMonitor>(transport_, id_);
}

void SessionState::Warn(const std::string& warning) const {
  if (on_warning_) {
    on_warning_(warning);
  } else {
    absl::FPrintF(stderr, "barlease: warning: %s\n", warning);
  }
}

std::string SessionState::NewRequestId() {
  return absl::StrCat(absl::Hex(id_), "-", absl::Hex(++requests_));
}

void SessionState::Close() {
  if (closed_) return;
  v1::CloseSessionRequest request;
  request.set_session_id(id_);
  try {
    transport_->Call(&Transport::Stub::CloseSession, request);
  } catch (const LeaseLostError&) {  // NOLINT(bugprone-empty-catch): it has ended, as asked.
  }
  closed_ = true;
  monitor_->SessionEnded(EndCause::kSessionClosed);
}

}  // namespace barlease::internal
