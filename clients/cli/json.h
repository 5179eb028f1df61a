// What --json prints. Keys are the API's field names. Addresses are hex strings, as a JSON number
// cannot hold 64 bits; durations are seconds.

#pragma once

#include <cstdio>
#include <nlohmann/json.hpp>

#include "barlease/stream_info.h"
#include "barlease/types.h"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(auto& json, const std::optional<T>& value) {
    if (value) json = *value;
  }
};

template <>
struct nlohmann::adl_serializer<barlease::Duration> {
  static void to_json(auto& json, barlease::Duration duration) {
    json = std::chrono::duration<double>(duration).count();
  }
};

// An enum that has words is printed as its word.
template <class Enum>
  requires std::is_enum_v<Enum> && requires { barlease::kWords<Enum>.size(); }
struct nlohmann::adl_serializer<Enum> {
  static void to_json(auto& json, Enum value) { json = barlease::WordFor(value); }
};

namespace barlease {

using Json = nlohmann::ordered_json;

// The JSON library calls these to convert a value, or a container of such values.
void to_json(Json&, const Extent&);
void to_json(Json&, const BusExtent&);
void to_json(Json&, const DeviceInfo&);
void to_json(Json&, const BufferInfo&);
void to_json(Json&, const StreamDescription&);
void to_json(Json&, const StreamInfo&);
void to_json(Json&, const LeaseInfo&);
void to_json(Json&, const TenantInfo&);
void to_json(Json&, const MeterInfo&);
void to_json(Json&, const Share&);

}  // namespace barlease

namespace barlease::cli {

inline Json OrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

// Throws if anything printed so far could not be written.
void FlushOutput();

// Prints it on one line, and flushes.
void Print(const Json& json, FILE* to = stdout);

// Prints a subcommand's result, as JSON or as a line for people. Returns the exit status.
int Report(bool as_json, const Json& json, const std::string& line);

}  // namespace barlease::cli
