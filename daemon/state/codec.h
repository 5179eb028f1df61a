// The core's records as bytes (state.proto).

#pragma once

#include <string>

#include "daemon/core/records.h"

namespace barlease::state {

std::string Encode(const core::Changes& changes);
absl::StatusOr<core::Changes> Decode(const std::string& bytes);

// Brings `state`, which has no erased entries, up to date.
void Apply(const core::Changes& changes, core::Changes& state);

// Whether the core can take `state` up: every reference resolves, and every range fits.
absl::Status CheckWhole(const core::Changes& state);

}  // namespace barlease::state
