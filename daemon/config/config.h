// The config file. docs/administration.md describes its keys.

#pragma once

#include <cstdint>
#include <string>

#include "daemon/core/policy.h"

namespace barlease::config {

// With no file: one tenant, "default", of root and `own_uid`, which may do everything.
core::Policy DefaultPolicy(uint32_t own_uid);

// An error begins with `name` and the line.
absl::StatusOr<core::Policy> ParsePolicy(const std::string& contents, const std::string& name,
                                         uint32_t own_uid);
absl::StatusOr<core::Policy> LoadPolicy(const std::string& path, uint32_t own_uid);

}  // namespace barlease::config
