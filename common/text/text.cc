#include "common/text/text.h"

#include <absl/numeric/int128.h>
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include <array>
#include <charconv>

namespace barlease::text {
namespace {

std::optional<uint64_t> ParseWhole(const std::string& digits, int base) {
  uint64_t value = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value, base);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

std::optional<int> UnitShift(std::string_view unit) {
  if (unit.empty() || unit == "b") return 0;
  const size_t prefix = std::string_view("kmgtp").find(unit.front());
  unit.remove_prefix(1);
  if (prefix == std::string_view::npos) return std::nullopt;
  if (!unit.empty() && unit != "b" && unit != "i" && unit != "ib") return std::nullopt;
  return 10 * static_cast<int>(prefix + 1);
}

}  // namespace

std::optional<uint64_t> ParseSize(std::string_view input) {
  std::string lower(input);
  absl::StripAsciiWhitespace(&lower);
  absl::AsciiStrToLower(&lower);
  if (lower.starts_with("0x")) return ParseWhole(lower.substr(2), 16);

  std::string number = lower.substr(0, lower.find_first_not_of("0123456789."));
  std::string unit = lower.substr(number.size());
  absl::StripAsciiWhitespace(&unit);
  const std::optional<int> shift = UnitShift(unit);
  if (!shift) return std::nullopt;

  absl::uint128 divisor = 1;
  if (const size_t point = number.find('.'); point != std::string::npos) {
    // Without a unit, "4.000" is more likely four thousand than four.
    if (*shift == 0 || number.size() > 20) return std::nullopt;
    number.erase(point, 1);
    for (size_t i = point; i < number.size(); ++i) divisor *= 10;
  }
  const std::optional<uint64_t> digits = ParseWhole(number, 10);
  if (!digits) return std::nullopt;
  const absl::uint128 scaled = absl::uint128(*digits) << *shift;
  if (scaled % divisor != 0 || absl::Uint128High64(scaled / divisor) != 0) return std::nullopt;
  return absl::Uint128Low64(scaled / divisor);
}

std::string FormatSize(uint64_t bytes) {
  static constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(bytes);
  size_t unit = 0;
  for (; bytes >= 1024; bytes /= 1024, ++unit) value /= 1024;
  std::string number = absl::StrFormat("%.2f", value);
  number.erase(number.find_last_not_of('0') + 1);
  if (number.back() == '.') number.pop_back();
  return number + " " + kUnits.at(unit);
}

std::optional<std::chrono::nanoseconds> ParseDuration(std::string_view input) {
  absl::Duration duration;
  if (!absl::ParseDuration(absl::StrReplaceAll(std::string(input), {{" ", ""}}), &duration) ||
      duration < absl::ZeroDuration() || duration > absl::Hours(24 * 365 * 100)) {
    return std::nullopt;
  }
  return absl::ToChronoNanoseconds(duration);
}

std::optional<std::string> ParsePciAddress(std::string_view input) {
  const std::optional<PciSlot> slot = PciSlot::Parse(input);
  return slot ? std::optional(slot->Format()) : std::nullopt;
}

std::string PciSlot::Format() const {
  return absl::StrFormat("%04x:%02x:%02x.%x", domain, bus, device, function);
}

std::optional<PciSlot> PciSlot::Parse(std::string_view input) {
  // From the right: a function, a device, a bus, and maybe a domain.
  constexpr size_t kTail = sizeof "3b:00.0" - 1;
  if (input.size() < kTail) return std::nullopt;
  const std::string tail(input.substr(input.size() - kTail));
  const std::string head(input.substr(0, input.size() - kTail));
  if (tail[2] != ':' || tail[5] != '.' ||
      (!head.empty() && (head.size() < 5 || head.back() != ':'))) {
    return std::nullopt;
  }
  const auto domain = head.empty() ? 0 : ParseWhole(head.substr(0, head.size() - 1), 16);
  const auto bus = ParseWhole(tail.substr(0, 2), 16);
  const auto device = ParseWhole(tail.substr(3, 2), 16);
  const auto function = ParseWhole(tail.substr(6), 8);
  if (!domain || !bus || !device || !function || *domain > UINT32_MAX || *device > 0x1f) {
    return std::nullopt;
  }
  return PciSlot{static_cast<uint32_t>(*domain), static_cast<uint32_t>(*bus),
                 static_cast<uint32_t>(*device), static_cast<uint32_t>(*function)};
}

std::string Quote(std::string_view input) {
  constexpr size_t kLongest = 130;
  return '"' + absl::CHexEscape(std::string(input.substr(0, kLongest))) +
         (input.size() > kLongest ? "\"..." : "\"");
}

}  // namespace barlease::text
