#include "clients/cli/doctor/words.h"

#include <absl/strings/str_cat.h>

#include <array>

#include "clients/cli/doctor/route.h"
#include "common/text/text.h"

namespace barlease::cli {
namespace {

// `words` are in the order of the enumerators.
template <class Enum, class... Words>
const char* Pick(Enum value, Words... words) {
  return std::array{words...}.at(static_cast<size_t>(value));
}

}  // namespace

const char* Word(pci::IommuMode mode) {
  return Pick(mode, "none", "pass_through", "strict", "lazy", "unknown");
}

const char* Word(pci::Port port) {
  return Pick(port, "unknown", "root", "upstream", "downstream", "conventional");
}

const char* Word(pci::Redirect redirect) {
  return Pick(redirect, "unknown", "unsupported", "off", "on");
}

const char* Word(BrokerReport::State state) {
  return Pick(state, "not_asked", "absent", "silent", "refuses", "answers");
}

const char* Word(Service service) {
  return Pick(service, "vfio", "shim", "raw", "needs_driver", "unknown");
}

const char* Word(Traffic traffic) {
  return Pick(traffic, "direct", "redirected", "root_complex", "unknown");
}

const char* Word(Level level) { return Pick(level, "ok", "note", "warning", "error"); }

const char* EnforcementWord(Service service, const std::optional<pci::Bypass>& bypass) {
  const std::optional<Enforcement> enforcement = EnforcementOf(service, bypass);
  if (!enforcement) return "unknown";
  return *enforcement == Enforcement::kRevocable ? "revocable" : "quarantine";
}

std::string Phrase(const LinkRate& rate) {
  return absl::StrCat(rate.gigatransfers, " GT/s x", rate.lanes);
}

std::string Phrase(const Link& link) {
  const bool lowered = Bandwidth(link.current) < Bandwidth(link.maximum);
  return Phrase(link.current) + (lowered ? " of " + Phrase(link.maximum) : "");
}

std::string PhraseBar(const MemoryDevice& device) {
  if (!device.bar) return device.gpu ? "no BAR1" : "no memory BAR";
  return absl::StrCat(
      device.gpu ? "BAR1" : absl::StrCat("BAR ", device.bar->index), " of ",
      text::FormatSize(device.bar->size), ", ",
      device.used_bytes ? text::FormatSize(*device.used_bytes) + " used" : "use unknown");
}

std::string PhraseTraffic(const Route& route) {
  if (route.traffic == Traffic::kRedirected) {
    return "through the root complex, redirected by ACS at " + route.redirected_by;
  }
  if (route.traffic == Traffic::kRootComplex) return "through the root complex";
  return route.traffic == Traffic::kDirect ? "directly" : "by a way that only root can read";
}

}  // namespace barlease::cli
