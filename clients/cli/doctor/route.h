// How a peer would be served, and which way its requests would go.

#pragma once

#include <map>
#include <optional>
#include <string>

#include "clients/cli/doctor/survey.h"

namespace barlease::cli {

Service ServiceOf(const pci::Topology& topology, const pci::PciFunction& function);

// Absent if the peer cannot be served, or if the answer lies in what could not be read.
std::optional<Enforcement> EnforcementOf(Service service, const std::optional<pci::Bypass>& bypass);

// In gigabits a second, each way.
double Bandwidth(const LinkRate& rate);

// All of the route but its bypass. `nodes` has the two ends and the bridges above them.
Route TraceRoute(const std::map<std::string, Node>& nodes, const std::string& from,
                 const std::string& to, bool translated);

}  // namespace barlease::cli
