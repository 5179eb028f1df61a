// How the survey's values are spelled.

#pragma once

#include <string>

#include "clients/cli/doctor/findings.h"
#include "clients/cli/doctor/survey.h"

namespace barlease {

// The words that WordFor gives and --json prints, in the order of each enum's values.
template <>
inline constexpr std::array kWords<pci::IommuMode>{"none", "pass_through", "strict", "lazy",
                                                   "unknown"};
template <>
inline constexpr std::array kWords<pci::Port>{"unknown", "root", "upstream", "downstream",
                                              "conventional"};
template <>
inline constexpr std::array kWords<pci::Redirect>{"unknown", "unsupported", "off", "on"};
template <>
inline constexpr std::array kWords<cli::BrokerReport::State>{"not_asked", "absent", "silent",
                                                             "refuses", "answers"};
template <>
inline constexpr std::array kWords<cli::Service>{"vfio", "shim", "raw", "needs_driver", "unknown"};
template <>
inline constexpr std::array kWords<cli::Traffic>{"direct", "redirected", "root_complex", "unknown"};
template <>
inline constexpr std::array kWords<cli::Level>{"ok", "note", "warning", "error"};

}  // namespace barlease

namespace barlease::cli {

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
