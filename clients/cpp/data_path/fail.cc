#include "clients/cpp/data_path/fail.h"

#include <array>
#include <cerrno>
#include <charconv>

#include "common/posix/unix_socket.h"

namespace barlease::internal {

void Throw(int code, const std::string& reason, const std::string& message) {
  if (const Reason why = ValueNamed<Reason>(reason);
      why == Reason::kLeaseLost || why == Reason::kSessionLost) {
    throw LeaseLostError(code, reason, message);
  }
  // The class goes by the code, so that it is right for a newer broker's reasons too.
  switch (code) {
    case CodeOf(Reason::kBadRequest):
    case CodeOf(Reason::kRangePastEnd):
      throw InvalidArgumentError(code, reason, message);
    case CodeOf(Reason::kBufferNotFound):
      throw NotFoundError(code, reason, message);
    case CodeOf(Reason::kBufferExists):
    case CodeOf(Reason::kRangeConflict):
    case CodeOf(Reason::kWrongState):
      throw ConflictError(code, reason, message);
    case CodeOf(Reason::kQuotaExceeded):
      throw QuotaError(code, reason, message);
    case CodeOf(Reason::kRightMissing):
      throw AccessDeniedError(code, reason, message);
    case CodeOf(Reason::kViewUnsupported):
      throw UnsupportedError(code, reason, message);
    case CodeOf(Reason::kBrokerUnavailable):
      throw UnavailableError(code, reason, message);
    default:
      throw Error(code, reason, message);
  }
}

std::string FillIn(std::string_view format, std::initializer_list<std::string> texts) {
  std::string filled;
  for (const std::string& text : texts) {
    const size_t gap = format.find("{}");
    filled.append(format.substr(0, gap)).append(text);
    format = gap == format.npos ? "" : format.substr(gap + 2);
  }
  return filled.append(format);
}

std::string Hex(uint64_t number) {
  std::array<char, 18> text{'0', 'x'};
  return {text.data(), std::to_chars(&text[2], text.end(), number, 16).ptr};
}

void FailToMap(const std::string& name, uint64_t length) {
  if (errno == ESTALE) {
    Fail(Reason::kLeaseLost, "{} has just been revoked; acquire the range again", name);
  }
  Fail(Reason::kSystemError,
       "cannot map a window of {} bytes: {}; see `ulimit -v` and vm.max_map_count", length,
       ErrnoText(errno));
}

}  // namespace barlease::internal
