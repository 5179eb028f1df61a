// Makes a meter's page known to the broker, and to each broker that follows it.

#include "clients/cpp/control_plane/convert.h"
#include "clients/cpp/control_plane/session_state.h"
#include "clients/cpp/data_path/meter_page.h"

namespace barlease {

Meter::Meter(const Session& session, const std::string& name, std::optional<Duration> deadline)
    : Meter(deadline) {
  v1::RedeemTicketRequest request;
  request.mutable_register_meter()->set_session_id(session.state_->id());
  request.mutable_register_meter()->set_name(internal::Sendable(name).substr(0, 160));
  const auto again = std::make_shared<const internal::LeaseMonitor::Chore>(
      [request, file = page_->file](internal::Transport& transport) {
        transport.Register(request, file->get(), internal::Hasty());
      });
  session.state_->transport().Register(request, file());
  session.state_->monitor().RepeatOnReconnection(again);
  // The monitor repeats the chore only for as long as someone else keeps it.
  auto kept = std::pair(session, again);
  page_->registration = std::make_shared<decltype(kept)>(std::move(kept));
}

}  // namespace barlease
