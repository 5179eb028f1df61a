// What the command prints for people.

#pragma once

#include <string>
#include <vector>

#include "barlease/stream_info.h"
#include "barlease/types.h"

namespace barlease::cli {

void PrintTable(const std::vector<DeviceInfo>& devices);
void PrintTable(const std::vector<BufferInfo>& buffers);
void PrintTable(const std::vector<LeaseInfo>& leases);
void PrintTable(const std::vector<TenantInfo>& tenants);
void PrintTable(const std::vector<StreamInfo>& streams);
void PrintDetails(const StreamInfo& stream);

// One line each.
std::string Describe(const LeaseInfo& lease);
std::string Describe(const DeviceInfo& device);

}  // namespace barlease::cli
