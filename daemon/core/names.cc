#include "daemon/core/names.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "common/text/text.h"
#include "daemon/core/limits.h"

namespace barlease::core {

absl::Status CheckName(const char* what, const std::string& name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
  };
  if (!name.empty() && name.size() <= limits::kNameLength && absl::ascii_isalnum(name.front()) &&
      std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return Error(Reason::kBadName,
               "%s is no %s name; use 1 to %d letters, digits, '.', '_' and '-', starting with a "
               "letter or digit",
               text::Quote(name), what, limits::kNameLength);
}

absl::StatusOr<BufferName> ParseBufferName(const std::string& input, const std::string& own_tenant,
                                           const char* what) {
  const size_t slash = input.find('/');
  BufferName parsed = slash == std::string::npos
                          ? BufferName{own_tenant, input}
                          : BufferName{input.substr(0, slash), input.substr(slash + 1)};
  RETURN_IF_ERROR(CheckName("tenant", parsed.tenant));
  RETURN_IF_ERROR(CheckName(what, parsed.name));
  return parsed;
}

}  // namespace barlease::core
