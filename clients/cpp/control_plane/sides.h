// A side of a channel or a ring is made on a Window, which does not know its lease. So the leases'
// windows are listed by address, for AddSide to find.

#pragma once

#include <memory>

#include "barlease/window.h"
#include "clients/cpp/control_plane/session_state.h"

namespace barlease::internal {

// Lists the window for as long as the result lives. Its sides are forgotten with it.
std::shared_ptr<void> ListWindow(const Window& window, const std::shared_ptr<SessionState>& session,
                                 const std::shared_ptr<LeaseStatus>& lease);

}  // namespace barlease::internal
