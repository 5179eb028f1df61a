// Typed reading of TOML values, with errors that give the line and what was expected.

#pragma once

#include <toml++/toml.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "daemon/core/errors.h"
#include "daemon/core/types.h"

namespace barlease::config {

// "12: <message>". The caller puts the file's name in front.
absl::Status ErrorAt(const toml::source_region& place, const std::string& message);

// Of `names`, which is not empty, the one that is spelt most like `name`.
const std::string& Nearest(const std::string& name, const std::vector<std::string>& names);

// A value, and the key that it stands under.
struct Value {
  std::string key;
  const toml::node& node;

  absl::Status Error(const std::string& message) const;
  // For a key that does not belong where it stands.
  absl::Status KeyError(const std::string& message) const;
  absl::Status Read(bool& out) const;
  absl::Status Read(std::string& out) const;
  absl::Status ReadCount(uint64_t& out) const;
  absl::Status ReadSize(uint64_t& out) const;
  absl::Status ReadDuration(core::Duration& out) const;

  using Visit = std::function<absl::Status(const Value&)>;
  absl::Status ForEachItem(const Visit& visit) const;
  // Visits all, in the file's order. It returns the first KeyError, or else the first error: what a
  // misspelt key should have declared is missing, and that can cause errors on earlier lines.
  absl::Status ForEachEntry(const Visit& visit) const;
  // A key that `keys` lacks is an error that names the nearest one, and ends with `hint`.
  absl::Status ReadTable(const std::map<std::string, Visit>& keys, const char* hint = "") const;
};

}  // namespace barlease::config
