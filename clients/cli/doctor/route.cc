#include "clients/cli/doctor/route.h"

namespace barlease::cli {
namespace {

using pci::Port;
using pci::Redirect;

// `exit` is the bridge on the peer's side just below the last that the two share.
Traffic TrafficAt(const Node& exit) {
  if (exit.port == Port::kUnknown) return Traffic::kUnknown;
  if (exit.port != Port::kSwitchDownstream) return Traffic::kDirect;
  if (exit.redirect == Redirect::kUnknown) return Traffic::kUnknown;
  return exit.redirect == Redirect::kOn ? Traffic::kRedirected : Traffic::kDirect;
}

}  // namespace

Service ServiceOf(const pci::Topology& topology, const pci::PciFunction& function) {
  if (!topology.Translated(function)) {
    return function.iommu == pci::IommuMode::kUnknown ? Service::kUnknown : Service::kRaw;
  }
  if (function.DrivenThroughVfio()) return Service::kVfio;
  return function.LacksDriver() ? Service::kNeedsDriver : Service::kShim;
}

std::optional<Enforcement> EnforcementOf(Service service,
                                         const std::optional<pci::Bypass>& bypass) {
  if (service == Service::kNeedsDriver || service == Service::kUnknown) return std::nullopt;
  if (!bypass) return Enforcement::kRevocable;
  if (bypass->cause == pci::Bypass::Cause::kUnreadable) return std::nullopt;
  return Enforcement::kQuarantine;
}

// The first two generations spend a fifth of their bits on the line code; later ones next to none.
double Bandwidth(const LinkRate& rate) {
  return rate.gigatransfers * rate.lanes * (rate.gigatransfers < 8 ? 0.8 : 1);
}

Route TraceRoute(const std::map<std::string, Node>& nodes, const std::string& from,
                 const std::string& to, bool translated) {
  const Node& source = nodes.at(from);
  const Node& target = nodes.at(to);
  const size_t shared = pci::SharedBridges(source, target);
  Route route{.device = to, .traffic = Traffic::kDirect};
  if (shared == 0) {
    route.traffic = Traffic::kRootComplex;
  } else if (shared < source.bridges.size()) {
    route.traffic = TrafficAt(nodes.at(source.bridges[shared]));
    if (route.traffic == Traffic::kRedirected) route.redirected_by = source.bridges[shared];
  }

  // No switch knows the addresses that an IOMMU gives out, so it sends them up.
  if (translated && route.traffic == Traffic::kDirect) route.traffic = Traffic::kRootComplex;

  // A request that goes up crosses the shared bridges twice, and a direct one not at all.
  const bool goes_up = translated || route.traffic == Traffic::kRedirected;
  const size_t skipped = goes_up ? 0 : shared;
  route.path = {from};
  route.path.insert(route.path.end(), source.bridges.rbegin(), source.bridges.rend() - skipped);
  route.path.insert(route.path.end(), target.bridges.begin() + skipped, target.bridges.end());
  route.path.push_back(to);

  // Both ends of a link report it. The lower one is named, as that is the card in the slot.
  const auto rank = [](const Node& node) {
    return std::pair(Bandwidth(node.link->current), -std::ssize(node.bridges));
  };
  for (const std::string& address : route.path) {
    const Node& node = nodes.at(address);
    if (node.link && (route.narrowest.empty() || rank(node) < rank(nodes.at(route.narrowest)))) {
      route.narrowest = address;
    }
  }
  return route;
}

}  // namespace barlease::cli
