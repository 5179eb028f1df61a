// What --json prints. Keys are the API's field names. Addresses are hex strings, as a JSON number
// cannot hold 64 bits; durations are seconds.

#pragma once

#include <cstdio>
#include <nlohmann/json.hpp>

#include "barlease/types.h"

namespace barlease::cli {

using Json = nlohmann::ordered_json;

Json ToJson(std::optional<Duration> duration);
Json ToJson(const DeviceInfo& device);
Json ToJson(const BufferInfo& buffer);
Json ToJson(const LeaseInfo& lease);
Json ToJson(const TenantInfo& tenant);
Json ToJson(const MeterInfo& meter);
Json ToJson(const Extent& extent);
Json ToJson(const BusExtent& extent);

template <class Item>
Json ToJson(const std::vector<Item>& items) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(ToJson(item));
  return array;
}

// Throws if anything printed so far could not be written.
void FlushOutput();

// On one line, at once.
void Print(const Json& json, FILE* to = stdout);

}  // namespace barlease::cli
