#include "clients/cpp/control_plane/session_state.h"

#include <absl/strings/str_cat.h>

#include "clients/cpp/control_plane/background.h"
#include "clients/cpp/control_plane/convert.h"

namespace barlease::internal {

std::shared_ptr<SessionState> SessionState::Open(const SessionOptions& options) {
  return {new SessionState(options), [](SessionState* state) {
            if (!InForkedChild()) delete state;
          }};
}

SessionState::~SessionState() {
  monitor_->Stop();
  warnings_->Stop();
  // If this fails, the session ends with the process.
  Survive("closing a session", [&] { CloseInBackground(); });
}

void SessionState::CloseInBackground() {
  v1::CloseSessionRequest request;
  request.set_session_id(id_);
  if (!closed_) monitor_->GiveBackLater(&Transport::Stub::CloseSession, request);
  if (monitor_->DoChores()) return;
  // Nobody waits for a broker that is away. If this process exits first, the broker sees that.
  StartThread([monitor = monitor_, transport = transport_] {
    bool done = false;
    while (!done) {
      Survive("closing a session", [&] {
        done = transport->AwaitBroker(std::chrono::minutes(1)) && monitor->DoChores();
      });
      if (!done) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }).detach();
}

SessionState::SessionState(const SessionOptions& options)
    : transport_(std::make_shared<Transport>(options)),
      join_mps_(options.join_mps),
      warnings_(std::make_shared<Warnings>(options.on_warning)) {
  const v1::OpenSessionResponse response = transport_->Call(
      &Transport::Stub::OpenSession, v1::OpenSessionRequest(), {.patience = Duration::zero()});
  id_ = response.session().id();
  tenant_ = response.session().tenant();
  monitor_ = std::make_shared<LeaseMonitor>(transport_, id_, warnings_);
}

std::vector<DeviceInfo> SessionState::Devices() const {
  return Read(transport_->Call(&Transport::Stub::ListDevices, v1::ListDevicesRequest()).devices());
}

void SessionState::JoinMpsByDefault(const MpsRequest& request) const {
  if (join_mps_ && !MpsIsSettled()) JoinMps(Devices(), request);
}

std::string SessionState::NewRequestId() {
  return absl::StrCat(absl::Hex(id_), "-", absl::Hex(++requests_));
}

void SessionState::Close() {
  if (closed_) return;
  v1::CloseSessionRequest request;
  request.set_session_id(id_);
  monitor_->SetClosing(true);
  try {
    transport_->Call(&Transport::Stub::CloseSession, request);
  } catch (const LeaseLostError&) {  // NOLINT(bugprone-empty-catch): it has ended, as asked.
  } catch (const Error&) {
    monitor_->SetClosing(false);
    throw;
  }
  closed_ = true;
  monitor_->SessionEnded(EndCause::kSessionClosed);
}

}  // namespace barlease::internal
