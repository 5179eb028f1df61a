#include "clients/cpp/src/session_state.h"

#include <absl/strings/str_cat.h>

namespace barlease::internal {
namespace {

// Enough for a broker that is restarting, and little for a program that is ending without one.
constexpr Duration kClosingPatience = std::chrono::seconds(2);

}  // namespace

std::shared_ptr<SessionState> SessionState::Open(const SessionOptions& options) {
  return {new SessionState(options), [](SessionState* state) {
            if (InForkedChild()) return;
            const std::unique_ptr<SessionState> owned(state);
            state->monitor().Stop();
            try {
              state->Close(std::min(kClosingPatience, state->transport().reconnect_timeout()));
            } catch (const Error&) {
              // The broker ends the session when this process exits.
              return;
            }
          }};
}

SessionState::SessionState(const SessionOptions& options)
    : transport_(std::make_shared<Transport>(options)) {
  const v1::OpenSessionResponse response = transport_->Call(
      &Transport::Stub::OpenSession, v1::OpenSessionRequest(), {.patience = Duration::zero()});
  id_ = response.session().id();
  tenant_ = response.session().tenant();
  monitor_ = std::make_shared<LeaseMonitor>(transport_, id_);
}

std::string SessionState::NewRequestId() {
  return absl::StrCat(absl::Hex(id_), "-", absl::Hex(++requests_));
}

void SessionState::Close(std::optional<Duration> patience) {
  if (closed_) return;
  v1::CloseSessionRequest request;
  request.set_session_id(id_);
  try {
    transport_->Call(&Transport::Stub::CloseSession, request, {.patience = patience});
  } catch (const LeaseLostError&) {  // NOLINT(bugprone-empty-catch): it has ended, as asked.
  }
  closed_ = true;
  monitor_->SessionEnded(EndCause::kSessionClosed);
}

}  // namespace barlease::internal
