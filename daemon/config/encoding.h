#pragma once

#include <string>

namespace barlease::config {

// A text file as editors save it (UTF-8 or UTF-16 with a byte-order mark, Windows-1252, any line
// ending), as plain UTF-8 with line feeds.
std::string NormalizeText(const std::string& bytes);

}  // namespace barlease::config
