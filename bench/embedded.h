// What cmake/Embed.cmake writes into the program as it is built.

#pragma once

namespace barlease::bench {

// With "-dirty" if the checkout had changes, and "unknown" outside one.
extern const char* const kCommit;
extern const char* const kStagedMpiSource;
extern const char* const kPythonStreamsSource;
extern const char* const kPythonModelsSource;

}  // namespace barlease::bench
