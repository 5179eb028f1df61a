#pragma once

#include <string>

#include "daemon/core/errors.h"

namespace barlease::os {

// Reads to the end, so it suits /proc too. On failure errno says why.
absl::StatusOr<std::string> ReadFile(const std::string& path);

// What follows `label` on the first line of `contents` that starts with it, less white space.
std::string FieldOf(const std::string& contents, const std::string& label);

}  // namespace barlease::os
