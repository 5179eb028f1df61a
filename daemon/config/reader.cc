#include "daemon/config/reader.h"

#include <absl/strings/ascii.h>
#include <absl/strings/cord.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <numeric>

#include "common/text/text.h"
#include "daemon/core/limits.h"

namespace barlease::config {
namespace {

// The payload that marks a KeyError.
constexpr const char* kKeyErrorMark = "barlease/config-key";

size_t EditDistance(const std::string& a, const std::string& b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replace = diagonal + (absl::ascii_tolower(letter) == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replace, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

absl::Status ErrorAt(const toml::source_region& place, const std::string& message) {
  return core::MakeError(Reason::kBadRequest, absl::StrCat(place.begin.line, ": ", message));
}

const std::string& Nearest(const std::string& name, const std::vector<std::string>& names) {
  return *std::ranges::min_element(
      names, {}, [&](const std::string& other) { return EditDistance(name, other); });
}

absl::Status Value::KeyError(const std::string& message) const {
  absl::Status status = Error(message);
  status.SetPayload(kKeyErrorMark, absl::Cord());
  return status;
}

absl::Status Value::Error(const std::string& message) const {
  return ErrorAt(node.source(), absl::StrCat(text::Quote(key), " ", message));
}

absl::Status Value::Read(bool& out) const {
  if (!node.is_boolean()) return Error("must be true or false, without quotes");
  out = node.as_boolean()->get();
  return absl::OkStatus();
}

absl::Status Value::Read(std::string& out) const {
  if (!node.is_string()) return Error("must be text in quotes");
  out = node.as_string()->get();
  return absl::OkStatus();
}

absl::Status Value::ReadCount(uint64_t& out) const {
  if (!node.is_integer() || node.as_integer()->get() < 0) {
    return Error("must be a whole number, 0 or more, without quotes");
  }
  out = static_cast<uint64_t>(node.as_integer()->get());
  return absl::OkStatus();
}

absl::Status Value::ReadSize(uint64_t& out) const {
  if (node.is_integer()) return ReadCount(out);
  const std::optional<uint64_t> size = text::ParseSize(node.value_or(std::string()));
  if (!size) return Error("is no size; " + std::string(text::kSizeForms) + ", in quotes");
  out = *size;
  return absl::OkStatus();
}

absl::Status Value::ReadDuration(core::Duration& out) const {
  const auto duration = text::ParseDuration(node.value_or(std::string()));
  if (!duration || *duration > core::limits::kLongestDuration) {
    return Error("is no duration of up to a year; " + std::string(text::kDurationForms) +
                 ", in quotes");
  }
  out = *duration;
  return absl::OkStatus();
}

absl::Status Value::ForEachItem(const Visit& visit) const {
  if (!node.is_array()) return Error("must be a list; put it in [ ]");
  for (const toml::node& item : *node.as_array()) RETURN_IF_ERROR(visit({key, item}));
  return absl::OkStatus();
}

absl::Status Value::ForEachEntry(const Visit& visit) const {
  if (!node.is_table()) return Error("must be a table; see docs/administration.md");
  std::multimap<toml::source_position, Value> entries;
  for (const auto& [name, child] : *node.as_table()) {
    entries.emplace(name.source().begin, Value{std::string(name.str()), child});
  }
  absl::Status first;
  for (const auto& [position, entry] : entries) {
    absl::Status status = visit(entry);
    if (status.GetPayload(kKeyErrorMark)) return status;
    first.Update(status);
  }
  return first;
}

absl::Status Value::ReadTable(const std::map<std::string, Visit>& keys, const char* hint) const {
  return ForEachEntry([&](const Value& entry) {
    if (const auto found = keys.find(entry.key); found != keys.end()) return found->second(entry);
    std::vector<std::string> names;
    names.reserve(keys.size());
    for (const auto& [name, visit] : keys) names.push_back(name);
    return entry.KeyError(
        absl::StrCat("is no key here; the nearest is \"", Nearest(entry.key, names), "\"", hint));
  });
}

}  // namespace barlease::config
