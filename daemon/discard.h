#pragma once

#include <absl/status/status.h>

#include <string>

namespace barlease {

// `barleased --discard`: frees every buffer, lease and quarantine that a stopped broker has left
// with its keeper, and prints what those were. Unless forced, it refuses while a peer may still
// run.
absl::Status Discard(const std::string& socket, bool force);

// The command line that does so.
std::string DiscardCommand(const std::string& socket);

}  // namespace barlease
