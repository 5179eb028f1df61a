// A survey and its findings, for people and as JSON. docs/command.md lists the keys.

#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "clients/cli/doctor/findings.h"
#include "clients/cli/doctor/survey.h"

namespace barlease::cli {

// Whole lines.
std::string AsText(const Survey& survey);
std::string AsText(const Findings& findings);

nlohmann::ordered_json AsJson(const Survey& survey);
nlohmann::ordered_json AsJson(const Findings& findings);

}  // namespace barlease::cli
