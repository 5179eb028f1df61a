#include "daemon/core/element_type.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "common/text/text.h"
#include "daemon/core/limits.h"

namespace barlease::core {
namespace {

// This is NumPy's limit. A client must be able to open whatever type the broker lists.
constexpr uint64_t kLongestElement = INT32_MAX;

struct NumberType {
  const char* name;
  char kind;
  uint64_t bytes;
};

constexpr std::array<NumberType, 16> kNumberTypes = {{{"bool", 'b', 1},
                                                      {"int8", 'i', 1},
                                                      {"int16", 'i', 2},
                                                      {"int32", 'i', 4},
                                                      {"int64", 'i', 8},
                                                      {"uint8", 'u', 1},
                                                      {"uint16", 'u', 2},
                                                      {"uint32", 'u', 4},
                                                      {"uint64", 'u', 8},
                                                      {"float16", 'f', 2},
                                                      {"float32", 'f', 4},
                                                      {"float64", 'f', 8},
                                                      {"float128", 'f', 16},
                                                      {"complex64", 'c', 8},
                                                      {"complex128", 'c', 16},
                                                      {"complex256", 'c', 32}}};

absl::string_view TakeWhile(absl::string_view& rest, auto wanted) {
  const absl::string_view taken =
      rest.substr(0, std::ranges::find_if_not(rest, wanted) - rest.begin());
  rest.remove_prefix(taken.size());
  return taken;
}

// What follows "M8" or "m8": nothing, or a unit like "[ns]" or "[25us]".
bool IsTimeUnit(absl::string_view unit) {
  if (unit.empty()) return true;
  if (!absl::ConsumePrefix(&unit, "[") || !absl::ConsumeSuffix(&unit, "]")) return false;
  const absl::string_view count = TakeWhile(unit, absl::ascii_isdigit);
  if (count.size() > 9 || count.substr(0, 1) == "0") return false;
  return std::ranges::count(
             std::array{"Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as"},
             unit) != 0;
}

// Reads a name like "uint16", or a type string like ">u2", "S16" or "<M8[ns]".
std::optional<ElementType> ParseScalar(absl::string_view rest) {
  for (const NumberType& type : kNumberTypes) {
    if (rest == type.name) return ElementType{type.name, type.bytes};
  }
  const bool big_endian = absl::ConsumePrefix(&rest, ">");
  if (!big_endian && rest.find_first_of("<=|") == 0) rest.remove_prefix(1);
  if (rest.empty()) return std::nullopt;
  const char kind = rest.front();
  rest.remove_prefix(1);
  uint32_t count = 0;
  if (!absl::SimpleAtoi(TakeWhile(rest, absl::ascii_isdigit), &count) || count == 0) return {};
  const auto spelt = [&](char order) {
    return absl::StrFormat("%c%c%d%s", order, kind, count, rest);
  };
  const std::string ordered = spelt(big_endian ? '>' : '<');
  if ((kind == 'M' || kind == 'm') && count == 8 && IsTimeUnit(rest))
    return ElementType{ordered, 8};
  if (!rest.empty()) return std::nullopt;
  if (kind == 'S' || kind == 'V') return ElementType{spelt('|'), count};
  if (kind == 'U') return ElementType{ordered, uint64_t{4} * count};
  for (const NumberType& type : kNumberTypes) {
    if (type.kind == kind && type.bytes == count)
      return ElementType{big_endian && count > 1 ? ordered : type.name, count};
  }
  return std::nullopt;
}

// Reads a list of fields: [('name', 'int16'), ('other', [...], (2, 3))].
class FieldReader {
 public:
  explicit FieldReader(absl::string_view input) : rest_(input) {}

  std::optional<ElementType> ReadAll() {
    std::optional<ElementType> type = ReadList(1);
    return absl::StripLeadingAsciiWhitespace(rest_).empty() ? type : std::nullopt;
  }

 private:
  bool Take(const char* token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  std::optional<std::string> ReadQuoted() {
    const char* quote = Take("'") ? "'" : Take("\"") ? "\"" : nullptr;
    if (quote == nullptr) return std::nullopt;
    const absl::string_view inside = TakeWhile(rest_, [](char c) {
      return c != '\'' && c != '"' && c != '\\' && !absl::ascii_iscntrl(c);
    });
    return absl::ConsumePrefix(&rest_, quote) ? std::optional<std::string>(inside) : std::nullopt;
  }

  // Reads up to and with the bracket that ends the field.
  std::optional<std::vector<uint64_t>> ReadShape() {
    std::vector<uint64_t> shape;
    if (Take(",") && Take("(")) {
      while (!Take(")")) {
        if (!absl::SimpleAtoi(TakeWhile(rest_, absl::ascii_isdigit), &shape.emplace_back()))
          return {};
        Take(",");
      }
    }
    return Take(")") ? std::optional(shape) : std::nullopt;
  }

  std::optional<ElementType> ReadList(size_t depth) {
    if (depth > limits::kDimensions || !Take("[")) return std::nullopt;
    std::vector<std::string> fields;
    std::set<std::string> names;
    uint64_t total = 0;
    for (; !Take("]"); Take(",")) {
      const std::optional<std::string> name = Take("(") ? ReadQuoted() : std::nullopt;
      // A field with no name is padding.
      if (!name || !Take(",") || (!name->empty() && !names.insert(*name).second)) return {};
      const std::optional<std::string> scalar = ReadQuoted();
      const std::optional<ElementType> type = scalar ? ParseScalar(*scalar) : ReadList(depth + 1);
      const std::optional<std::vector<uint64_t>> shape = type ? ReadShape() : std::nullopt;
      const uint64_t bytes = shape ? ArrayBytes(type->bytes, *shape) : 0;
      total += bytes;
      if (bytes == 0 || total > kLongestElement || shape->size() > limits::kDimensions) return {};
      if (name->empty() && (!type->text.starts_with("|V") || !shape->empty())) return {};
      fields.push_back(absl::StrCat("('", *name, "', ",
                                    scalar ? "'" + type->text + "'" : type->text,
                                    shape->empty() ? "" : ", " + FormatShape(*shape), ")"));
    }
    if (fields.empty()) return std::nullopt;
    return ElementType{"[" + absl::StrJoin(fields, ", ") + "]", total};
  }

  absl::string_view rest_;
};

}  // namespace

absl::StatusOr<ElementType> ParseElementType(const std::string& input) {
  const absl::string_view bare = absl::StripAsciiWhitespace(input);
  std::optional<ElementType> type;
  if (bare.size() <= limits::kElementTypeLength)
    type = bare.substr(0, 1) == "[" ? FieldReader(bare).ReadAll() : ParseScalar(bare);
  // NumPy has no bfloat16, so arrays and recordings show it as a field of that name.
  if (bare == "bfloat16" || (type && type->text == "[('bfloat16', 'uint16')]"))
    return ElementType{"bfloat16", 2};
  if (type && type->text.size() <= limits::kElementTypeLength && type->bytes <= kLongestElement)
    return *type;
  return Error(Reason::kBadRequest,
               "%s is no element type; give a name like uint16, float32 or bfloat16, a NumPy type "
               "string like >i2, or fields like [('i', 'int16'), ('q', 'int16')], in at most %d "
               "bytes",
               text::Quote(input), limits::kElementTypeLength);
}

std::string FormatShape(const std::vector<uint64_t>& shape) {
  return absl::StrCat("(", absl::StrJoin(shape, ", "), shape.size() == 1 ? ",)" : ")");
}

uint64_t ArrayBytes(uint64_t element_bytes, const std::vector<uint64_t>& shape) {
  uint64_t bytes = element_bytes;
  for (const uint64_t size : shape) {
    if (__builtin_mul_overflow(bytes, size, &bytes) || bytes > limits::kBufferBytes) return 0;
  }
  return bytes;
}

}  // namespace barlease::core
