#pragma once

#include <absl/status/status.h>

#include <string>

namespace barlease::rpc {

// `barleased --reload`: has the broker at `socket` read its config again, and returns its verdict.
absl::Status AskForReload(const std::string& socket);

}  // namespace barlease::rpc
