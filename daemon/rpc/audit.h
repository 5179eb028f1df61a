// The audit log: one line for each grant, refusal and end, saying who, what and why. A caller's
// text reaches it only as a checked name or through text::Quote, so a line cannot be forged.

#pragma once

#include <string>

#include "daemon/core/messages.h"

namespace barlease::rpc {

void AuditEvent(const core::Event& event);
// `action` says what a call that succeeded did, like `created buffer=optics/adc`.
void AuditAction(const core::Caller& caller, const std::string& action);
void AuditAddresses(const core::Caller& caller, core::LeaseId lease,
                    const std::vector<core::Extent>& extents);
void AuditAddresses(const core::Caller& caller, const core::BusAddresses& addresses);
void AuditRefusal(const core::Caller& caller, const char* method, const absl::Status& status);

}  // namespace barlease::rpc
