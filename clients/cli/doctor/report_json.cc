#include <absl/strings/str_format.h>

#include <nlohmann/json.hpp>

#include "clients/cli/doctor/report.h"
#include "clients/cli/doctor/words.h"

namespace barlease::cli {
namespace {

using Json = nlohmann::ordered_json;

Json OrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <class Number>
Json OrNull(const std::optional<Number>& number) {
  return number ? Json(*number) : Json();
}

Json LinkJson(const std::optional<Link>& link) {
  if (!link) return {};
  return {{"speed_gts", link->current.gigatransfers},
          {"width", link->current.lanes},
          {"max_speed_gts", link->maximum.gigatransfers},
          {"max_width", link->maximum.lanes}};
}

Json NodeJson(const Node& node) {
  return {{"id", absl::StrFormat("%04x:%04x", node.vendor, node.device)},
          {"driver", OrNull(node.driver)},
          {"bridges", node.bridges},
          {"port", node.IsBridge() ? Json(Word(node.port)) : Json()},
          {"acs_redirect", node.IsBridge() ? Json(Word(node.redirect)) : Json()},
          {"link", LinkJson(node.link)},
          {"numa_node", OrNull(node.numa_node)},
          {"iommu", Word(node.iommu)},
          {"iommu_group", OrNull(node.iommu_group)}};
}

Json DeviceJson(const MemoryDevice& device) {
  Json bar;
  if (device.bar) {
    bar = {{"index", device.bar->index},
           {"physical_address", absl::StrFormat("%#x", device.bar->address)},
           {"size_bytes", device.bar->size},
           {"used_bytes", OrNull(device.used_bytes)}};
  }
  return {{"pci_address", device.address},
          {"name", OrNull(device.name)},
          {"gpu", device.gpu},
          {"bar", bar}};
}

Json Why(const std::optional<pci::Bypass>& bypass) {
  return bypass ? Json(bypass->clause) : Json();
}

Json PeerJson(const Survey& survey, const Peer& peer) {
  Json routes = Json::array();
  for (const Route& route : peer.routes) {
    Json narrowest;
    if (!route.narrowest.empty()) {
      narrowest = LinkJson(survey.nodes.at(route.narrowest).link);
      narrowest["pci_address"] = route.narrowest;
    }
    routes.push_back({{"device", route.device},
                      {"path", route.path},
                      {"traffic", Word(route.traffic)},
                      {"redirected_by", OrNull(route.redirected_by)},
                      {"narrowest_link", narrowest},
                      {"enforcement", EnforcementWord(peer.service, route.bypass)},
                      {"why_not_revocable", Why(route.bypass)}});
  }
  return {{"pci_address", peer.address},
          {"tenant", peer.tenant ? Json(peer.tenant->name) : Json()},
          {"service", Word(peer.service)},
          {"group_mates", peer.group_mates},
          {"enforcement", EnforcementWord(peer.service, peer.bypass)},
          {"why_not_revocable", Why(peer.bypass)},
          {"routes", routes}};
}

}  // namespace

Json AsJson(const Survey& survey) {
  Json json = {{"broker", Word(survey.broker.state)},
               {"iommu", survey.iommu},
               {"shim", {{"loaded", survey.shim.loaded}, {"version", OrNull(survey.shim.version)}}},
               {"nvidia_driver", OrNull(survey.nvidia_driver)},
               {"mps", survey.mps},
               {"functions", Json::object()},
               {"devices", Json::array()},
               {"peers", Json::array()},
               {"missing", survey.missing}};
  for (const auto& [address, node] : survey.nodes) json["functions"][address] = NodeJson(node);
  for (const MemoryDevice& device : survey.devices) json["devices"].push_back(DeviceJson(device));
  for (const Peer& peer : survey.peers) json["peers"].push_back(PeerJson(survey, peer));
  return json;
}

Json AsJson(const Findings& findings) {
  Json array = Json::array();
  for (const Finding& finding : findings) {
    array.push_back({{"level", Word(finding.level)},
                     {"check", finding.check},
                     {"subject", OrNull(finding.subject)},
                     {"target", OrNull(finding.target)},
                     {"message", finding.message},
                     {"remedy", OrNull(finding.remedy)}});
  }
  return array;
}

}  // namespace barlease::cli
