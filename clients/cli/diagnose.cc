// `barlease topology` and `barlease doctor`.

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cstdlib>

#include "clients/cli/briefly.h"
#include "clients/cli/commands.h"
#include "clients/cli/doctor/findings.h"
#include "clients/cli/doctor/report.h"
#include "clients/cli/json.h"
#include "common/cuda/nvml.h"

namespace barlease::cli {
namespace {

using State = BrokerReport::State;

constexpr std::chrono::seconds kPatience{5};

BrokerReport AskBroker(SessionOptions options) {
  options.reconnect_timeout = {};
  try {
    const Session session(options);
    return {.state = State::kAnswers,
            .devices = session.Devices(),
            .tenants = session.Tenants(),
            .status = session.Status()};
  } catch (const UnavailableError& error) {
    return {.state = State::kAbsent, .problem = error.what()};
  } catch (const Error& error) {
    return {.state = State::kRefuses, .problem = error.what()};
  }
}

BrokerReport AskBrokerBriefly(const SessionOptions& options) {
  return AskBriefly([options] { return AskBroker(options); }, kPatience)
      .value_or(BrokerReport{.state = State::kSilent});
}

// Fills in how much BAR1 is used on the GPUs that no broker has reported. It opens those GPUs, as
// nvidia-smi does.
void AskNvidiaDriver(Survey& survey) {
  for (MemoryDevice& device : survey.devices) {
    if (device.gpu && device.name.empty()) device.used_bytes = Nvml(device.address).Bar1UsedBytes();
  }
}

Survey Look(const Arguments& arguments) {
  const SurveyOptions& options = arguments.survey;
  const bool ask = options.root.empty() || !arguments.session.socket.empty();
  Survey survey = TakeSurvey(options, ask ? AskBrokerBriefly(arguments.session) : BrokerReport());
  if (options.root.empty()) AskNvidiaDriver(survey);
  return survey;
}

int Finish(const Survey& survey, int status) {
  FlushOutput();
  // Static destructors must not run under the thread that still waits for the broker.
  if (survey.broker.state == State::kSilent) std::_Exit(status);
  return status;
}

}  // namespace

int ShowTopology(const Arguments& arguments) {
  const pci::Topology topology(arguments.survey.root + "/sys");
  for (const auto* addresses : {&arguments.survey.peers, &arguments.survey.devices}) {
    for (const std::string& address : *addresses) {
      if (topology.Find(address)) continue;
      throw NotFoundError(Reason::kDeviceNotFound,
                          "there is no PCI function " + address + "; `lspci -D` lists them");
    }
  }
  const Survey survey = Look(arguments);
  if (arguments.json) {
    Print(AsJson(survey));
  } else {
    absl::PrintF("%s", AsText(survey));
  }
  return Finish(survey, 0);
}

int Doctor(const Arguments& arguments) {
  const Survey survey = Look(arguments);
  const Findings findings = Examine(survey);
  if (arguments.json) {
    Json json = AsJson(survey);
    json["findings"] = AsJson(findings);
    Print(json);
  } else {
    absl::PrintF("%s", AsText(findings));
  }
  return Finish(survey, std::ranges::count(findings, Level::kError, &Finding::level) > 0 ? 1 : 0);
}

}  // namespace barlease::cli
