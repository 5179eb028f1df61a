#include "clients/cli/doctor/words.h"

#include <absl/strings/str_cat.h>

#include "clients/cli/doctor/route.h"
#include "common/text/text.h"

namespace barlease::cli {

const char* EnforcementWord(Service service, const std::optional<pci::Bypass>& bypass) {
  const std::optional<Enforcement> enforcement = EnforcementOf(service, bypass);
  return enforcement ? WordFor(*enforcement) : "unknown";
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
