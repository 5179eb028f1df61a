#include "clients/cli/complete.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <map>
#include <set>

#include "barlease/session.h"
#include "clients/cli/briefly.h"
#include "common/cli/manual.h"
#include "common/pci/topology.h"
#include "common/text/text.h"

namespace barlease::cli {
namespace completion {
namespace {

// Each word, and its description.
using Candidates = std::map<std::string, std::string>;

Candidates NamesFromBroker(const SessionOptions& options, const std::string& type,
                           const std::string& typed) {
  const Session session(options);
  Candidates names;
  const auto offer = [&, own = session.tenant() + "/"](const std::string& name,
                                                       const std::string& about) {
    const std::string brief = name.substr(name.starts_with(own) ? own.size() : 0);
    names[brief.starts_with(typed) ? brief : name] = about;
  };
  if (type == "BUFFER") {
    for (const BufferInfo& buffer : session.Buffers()) {
      if (!buffer.deleted)
        offer(buffer.name, text::FormatSize(buffer.size_bytes) + " on " + buffer.device);
    }
  } else if (type == "STREAM") {
    for (const StreamInfo& stream : session.Streams()) offer(stream.name, "on " + stream.device);
  } else if (type == "DEVICE") {
    for (const DeviceInfo& device : session.Devices()) names[device.name] = device.description;
  } else if (type == "TENANT" || type == "PEER") {
    for (const TenantInfo& tenant : session.Tenants()) {
      if (type == "TENANT") {
        names[tenant.name] = "";
      } else if (tenant.name == session.tenant()) {
        for (const std::string& peer : tenant.peers) names[peer] = "";
      }
    }
  } else {
    for (const LeaseInfo& lease : session.Leases()) {
      if ((lease.state == LeaseState::kQuarantined) != (type == "QUARANTINE")) continue;
      names[absl::StrCat(lease.id)] =
          absl::StrCat(Name(lease.access), " on ", lease.buffer, ", pid ", lease.pid);
    }
  }
  return names;
}

// Empty if the broker is absent, refuses or is slow. A thread may then still be in a call.
Candidates NamesIfQuick(SessionOptions options, const std::string& type, const std::string& typed) {
  options.reconnect_timeout = {};
  const auto ask = [=] { return NamesFromBroker(options, type, typed); };
  try {
    return AskBriefly(ask, std::chrono::seconds(1)).value_or(Candidates());
  } catch (const Error&) {
    return {};
  }
}

// Follows a command line as CLI11 would, but takes one that is wrong or unfinished.
class Walk {
 public:
  explicit Walk(const CLI::App& app) : command_(&app) {}

  void Take(const std::string& word) {
    if (awaited_ != nullptr) {
      Note(*std::exchange(awaited_, nullptr), word);
    } else if (word == "--" && !only_positionals_) {
      only_positionals_ = true;
    } else if (IsOption(word)) {
      const size_t equals = word.find('=');
      const CLI::Option* option = command_->get_option_no_throw(word.substr(0, equals));
      if (option == nullptr) return;
      given_.insert(option);
      if (equals != std::string::npos) {
        Note(*option, word.substr(equals + 1));
      } else if (manual::TakesValue(*option)) {
        awaited_ = option;
      }
    } else if (const CLI::Option* positional = NextPositional()) {
      given_.insert(positional);
    } else {
      for (const CLI::App* subcommand : manual::Subcommands(*command_)) {
        if (subcommand->get_name() == word) command_ = subcommand;
      }
    }
  }

  void Offer(const std::string& typed) const {
    const size_t equals = typed.find('=');
    if (awaited_ != nullptr) {
      OfferValues(*awaited_, "", typed);
    } else if (IsOption(typed) && equals != std::string::npos) {
      const CLI::Option* option = command_->get_option_no_throw(typed.substr(0, equals));
      if (option != nullptr)
        OfferValues(*option, typed.substr(0, equals + 1), typed.substr(equals + 1));
    } else if (IsOption(typed)) {
      Say(Options(), "", typed);
    } else if (const CLI::Option* positional = NextPositional()) {
      OfferValues(*positional, "", typed);
    } else {
      Candidates names;
      for (const CLI::App* subcommand : manual::Subcommands(*command_)) {
        names[subcommand->get_name()] = subcommand->get_description();
      }
      Say(names.empty() && !only_positionals_ ? Options() : names, "", typed);
    }
  }

 private:
  bool IsOption(const std::string& word) const {
    return !only_positionals_ && word.starts_with('-');
  }

  void Note(const CLI::Option& option, const std::string& value) {
    if (option.check_lname("socket")) session_.socket = value;
    if (option.check_lname("tenant")) session_.tenant = value;
  }

  const CLI::Option* NextPositional() const {
    for (const CLI::Option* option : command_->get_options()) {
      if (option->get_positional() && !given_.contains(option)) return option;
    }
    return nullptr;
  }

  Candidates Options() const {
    Candidates names;
    for (const CLI::Option* option : command_->get_options()) {
      const auto given = [&](const CLI::Option* other) { return given_.contains(other); };
      if (given(option) && option->get_expected_max() <= 1) continue;
      if (std::ranges::any_of(option->get_excludes(), given)) continue;
      for (const std::string& name : option->get_lnames())
        names["--" + name] = option->get_description();
    }
    return names;
  }

  void OfferValues(const CLI::Option& option, const std::string& prefix,
                   const std::string& typed) const {
    const std::string type = manual::TypeOf(option);
    if (type == "FILE" || type == "PATH" || type == "DIR") {
      absl::PrintF("%s\n", type == "DIR" ? ":folders" : ":files");
      return;
    }
    Candidates values;
    for (const std::string& choice : manual::Choices(option)) values[choice] = "";
    if (type == "ADDRESS") {
      for (const std::string& address : pci::Topology("/sys").Addresses()) values[address] = "";
    }
    for (const char* known :
         {"BUFFER", "STREAM", "DEVICE", "TENANT", "PEER", "LEASE", "QUARANTINE"}) {
      if (type == known) values = NamesIfQuick(session_, type, typed);
    }
    Say(values, prefix, typed);
  }

  static void Say(const Candidates& candidates, const std::string& prefix,
                  const std::string& typed) {
    for (const auto& [word, description] : candidates) {
      if (word.starts_with(typed)) absl::PrintF("%s%s\t%s\n", prefix, word, description);
    }
  }

  const CLI::App* command_;
  std::set<const CLI::Option*> given_;
  // The option whose value comes next.
  const CLI::Option* awaited_ = nullptr;
  bool only_positionals_ = false;
  SessionOptions session_;
};

}  // namespace
}  // namespace completion

void Complete(const CLI::App& app, std::vector<std::string> words) {
  if (words.empty()) words.emplace_back();
  completion::Walk walk(app);
  for (size_t i = 0; i + 1 < words.size(); ++i) walk.Take(words[i]);
  walk.Offer(words.back());
  std::fflush(stdout);
  // Static destructors must not run under a thread that still waits for the broker.
  std::_Exit(0);
}

}  // namespace barlease::cli
