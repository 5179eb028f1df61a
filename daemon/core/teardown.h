// Ends a buffer, a session or a process, and with it the leases that depend on it.

#pragma once

#include "daemon/core/broker.h"

namespace barlease::core {

// Frees the buffer's name and revokes its leases. The memory goes with the last of them.
void EndBuffer(Parts& parts, Buffer& buffer, EndCause cause, Duration grace);
// Revokes the session's leases, ends its transient buffers, and closes it.
void EndSession(Parts& parts, Session& session, EndCause cause, Duration grace);
void EndProcess(Parts& parts, Process process);

}  // namespace barlease::core
