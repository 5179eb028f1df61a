#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "clients/cli/doctor/report.h"
#include "clients/cli/doctor/words.h"
#include "common/text/text.h"

namespace barlease::cli {
namespace {

using pci::Port;
using Parts = std::vector<std::string>;

std::string Spaced(const char* word) { return absl::StrReplaceAll(word, {{"_", " "}}); }

Parts DescribeBridge(const Node& node) {
  if (node.port == Port::kUnknown) return {"bridge (its kind and ACS need root)"};
  if (node.port == Port::kConventional) return {"conventional PCI bridge"};
  if (node.port == Port::kSwitchUpstream) return {"switch"};
  return {node.port == Port::kRoot ? "root port" : "switch port",
          absl::StrCat("ACS redirection ", WordFor(node.redirect))};
}

// Empty if it is neither a device nor a peer.
Parts DescribeEnd(const Survey& survey, const Node& node) {
  Parts parts;
  for (const MemoryDevice& device : survey.devices) {
    if (device.address != node.address) continue;
    parts.push_back(
        absl::StrCat(device.gpu ? "GPU" : "device", device.name.empty() ? "" : " ", device.name));
    parts.push_back(PhraseBar(device));
  }
  if (std::ranges::count(survey.peers, node.address, &Peer::address) > 0) {
    parts.emplace_back("peer");
  }
  if (parts.empty()) return parts;
  parts.push_back(absl::StrFormat("%04x:%04x", node.vendor, node.device));
  parts.push_back(node.driver.empty() ? "no driver" : "driver " + node.driver);
  if (node.numa_node) parts.push_back(absl::StrCat("NUMA node ", *node.numa_node));
  return parts;
}

std::string DrawTree(const Survey& survey) {
  // Ordered by path, each function comes right after the bridge above it and its elder siblings.
  std::map<Parts, const Node*> by_path;
  for (const auto& [address, node] : survey.nodes) {
    Parts path = node.bridges;
    path.push_back(address);
    by_path[path] = &node;
  }
  std::string text;
  for (const auto& [path, node] : by_path) {
    Parts parts = DescribeEnd(survey, *node);
    if (parts.empty()) parts = DescribeBridge(*node);
    if (node->link) parts.push_back(Phrase(*node->link));
    absl::StrAppend(&text, std::string(2 * node->bridges.size(), ' '), node->address, "  ",
                    absl::StrJoin(parts, ", "), "\n");
  }
  return text;
}

std::string Verdict(Service service, const std::optional<pci::Bypass>& bypass) {
  return absl::StrCat(EnforcementWord(service, bypass), bypass ? " (" + bypass->clause + ")" : "");
}

std::string DescribePeer(const Survey& survey, const Peer& peer) {
  const Node& node = survey.nodes.at(peer.address);
  std::string text = absl::StrCat(
      "peer ", peer.address, peer.tenant ? " of tenant " + peer.tenant->name : "", ": service ",
      Spaced(WordFor(peer.service)), ", IOMMU ", Spaced(WordFor(node.iommu)),
      node.iommu_group.empty() ? "" : ", group " + node.iommu_group,
      "\n  to host: ", Verdict(peer.service, peer.bypass), "\n");
  for (const Route& route : peer.routes) {
    absl::StrAppend(&text, "  to ", route.device, ": ", Verdict(peer.service, route.bypass),
                    "\n    ", PhraseTraffic(route), "\n    ", absl::StrJoin(route.path, " > "),
                    "\n");
    if (route.narrowest.empty()) continue;
    absl::StrAppend(&text, "    narrowest link: ", Phrase(*survey.nodes.at(route.narrowest).link),
                    ", at ", route.narrowest, "\n");
  }
  return text;
}

}  // namespace

std::string AsText(const Survey& survey) {
  std::string text = absl::StrFormat(
      "broker: %s; IOMMU: %s; shim: %s; NVIDIA driver: %s; MPS: %s\n\n",
      Spaced(WordFor(survey.broker.state)), survey.iommu ? "on" : "none",
      survey.shim.loaded ? text::Quote(survey.shim.version) : "not loaded",
      survey.nvidia_driver.empty() ? "not loaded" : text::Quote(survey.nvidia_driver),
      survey.mps ? "running" : "not seen");
  text += survey.nodes.empty() ? "no GPU and no peer; name some with --device and --peer\n"
                               : DrawTree(survey);
  for (const std::string& address : survey.missing) text += address + "  missing\n";
  for (const Peer& peer : survey.peers) text += "\n" + DescribePeer(survey, peer);
  return text;
}

std::string AsText(const Findings& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    absl::StrAppendFormat(&text, "%-8s %s%s\n", WordFor(finding.level),
                          finding.subject.empty() ? "" : finding.subject + ": ", finding.message);
    if (!finding.remedy.empty()) absl::StrAppend(&text, "         remedy: ", finding.remedy, "\n");
  }
  const auto count = [&](Level level) {
    return std::ranges::count(findings, level, &Finding::level);
  };
  return absl::StrFormat("%s\nerrors: %d, warnings: %d, notes: %d\n", text, count(Level::kError),
                         count(Level::kWarning), count(Level::kNote));
}

}  // namespace barlease::cli
