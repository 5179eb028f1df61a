// How the survey's values are spelled.

#pragma once

#include <string>

#include "clients/cli/doctor/findings.h"
#include "clients/cli/doctor/survey.h"

namespace barlease::cli {

// One lower-case word each, as --json prints them: "pass_through".
const char* Word(pci::IommuMode mode);
const char* Word(pci::Port port);
const char* Word(pci::Redirect redirect);
const char* Word(BrokerReport::State state);
const char* Word(Service service);
const char* Word(Traffic traffic);
const char* Word(Level level);
// "revocable", "quarantine" or "unknown".
const char* EnforcementWord(Service service, const std::optional<pci::Bypass>& bypass);

// "16 GT/s x8".
std::string Phrase(const LinkRate& rate);
// The same, and then " of 32 GT/s x16" if it could do more.
std::string Phrase(const Link& link);
// "BAR1 of 128 GiB, 6 MiB used".
std::string PhraseBar(const MemoryDevice& device);
// "through the root complex".
std::string PhraseTraffic(const Route& route);

}  // namespace barlease::cli
