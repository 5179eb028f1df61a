#pragma once

#include <string>

#include "daemon/core/errors.h"

namespace barlease::core {

struct BufferName {
  std::string tenant;
  std::string name;

  std::string Full() const { return tenant + "/" + name; }
  auto operator<=>(const BufferName&) const = default;
};

// `what` is like "buffer" or "tenant". Names are plain ASCII, so they are safe in logs and
// labels.
absl::Status CheckName(const char* what, const std::string& name);

// Reads "adc" as `own_tenant`'s, and "optics/adc" as anyone's.
absl::StatusOr<BufferName> ParseBufferName(const std::string& input, const std::string& own_tenant,
                                           const char* what = "buffer");

}  // namespace barlease::core
