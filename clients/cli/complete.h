// What the shells' completion scripts ask at each Tab. The answer comes from the grammar itself, so
// the scripts know no subcommand and no option.

#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace barlease::cli {

inline constexpr std::string_view kCompleteWord = "__complete";

// `words` follow the program's name, and the last is the one to complete. Prints a line for each
// candidate, with a tab before its description; or ":files" or ":folders" for the shell to find.
//
// An option's type name says what its values are. The broker is asked for a BUFFER, DEVICE, TENANT,
// PEER, LEASE or QUARANTINE, and gets a second to answer.
[[noreturn]] void Complete(const CLI::App& app, std::vector<std::string> words);

}  // namespace barlease::cli
