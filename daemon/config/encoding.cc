#include "daemon/config/encoding.h"

#include <absl/strings/str_replace.h>
#include <iconv.h>

#include <cstdint>
#include <optional>

namespace barlease::config {
namespace {

std::optional<std::string> ToUtf8(std::string input, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) return std::nullopt;
  std::string output(3 * input.size(), '\0');
  char* from = input.data();
  char* to = output.data();
  size_t unread = input.size();
  size_t room = output.size();
  const bool whole = iconv(converter, &from, &unread, &to, &room) != SIZE_MAX;
  iconv_close(converter);
  output.resize(output.size() - room);
  return whole ? std::optional(output) : std::nullopt;
}

}  // namespace

std::string NormalizeText(const std::string& bytes) {
  const bool utf16 = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  std::optional<std::string> decoded = ToUtf8(bytes, utf16 ? "UTF-16" : "UTF-8");
  if (!decoded && !utf16) decoded = ToUtf8(bytes, "WINDOWS-1252");
  std::string result = decoded.value_or(bytes);
  while (result.starts_with("\xef\xbb\xbf")) result.erase(0, 3);
  return absl::StrReplaceAll(result, {{"\r\r\n", "\n"}, {"\r\n", "\n"}, {"\r", "\n"}});
}

}  // namespace barlease::config
