// The subcommands that list and change things, and hold no lease.

#include <absl/strings/str_format.h>

#include <thread>

#include "clients/cli/commands.h"
#include "clients/cli/json.h"
#include "clients/cli/tables.h"
#include "common/text/text.h"

namespace barlease::cli {
namespace {

template <class Info>
int List(const Arguments& arguments, const std::vector<Info>& items) {
  if (arguments.json) {
    Print(ToJson(items));
  } else {
    PrintTable(items);
    FlushOutput();
  }
  return 0;
}

int Report(const Arguments& arguments, const Json& json, const std::string& line) {
  if (arguments.json) {
    Print(json);
  } else {
    absl::PrintF("%s\n", line);
    FlushOutput();
  }
  return 0;
}

}  // namespace

std::optional<Access> AccessOf(const Arguments& arguments) {
  for (const Access access : {Access::kRead, Access::kWrite, Access::kExclusive}) {
    if (arguments.access == Name(access)) return access;
  }
  return std::nullopt;
}

int ListDevices(const Session& session, const Arguments& arguments) {
  return List(arguments, session.Devices());
}

int DrainDevice(const Session& session, const Arguments& arguments) {
  DeviceInfo device = session.DrainDevice(arguments.device, arguments.grace_period);
  bool warned = false;
  while (!arguments.no_wait && device.state == DeviceState::kDraining) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    const std::string name = device.name;
    device.state = DeviceState::kDrained;
    for (const DeviceInfo& listed : session.Devices()) {
      if (listed.name == name) device = listed;
    }
    for (const LeaseInfo& lease : session.Leases("", LeaseState::kQuarantined)) {
      if (lease.device != name || std::exchange(warned, true)) continue;
      absl::FPrintF(stderr, "waiting for quarantines to end; see `barlease quarantine list`\n");
    }
  }
  return Report(arguments, ToJson(device), Describe(device));
}

int ResumeDevice(const Session& session, const Arguments& arguments) {
  const DeviceInfo device = session.ResumeDevice(arguments.device);
  return Report(arguments, ToJson(device), Describe(device));
}

int ListTenants(const Session& session, const Arguments& arguments) {
  return List(arguments, session.Tenants());
}

int CreateBuffer(const Session& session, const Arguments& arguments) {
  const BufferInfo buffer =
      session.CreateBuffer(arguments.buffer, arguments.size, {.device = arguments.device});
  return Report(arguments, ToJson(buffer),
                absl::StrFormat("created %s: %s on %s", buffer.name,
                                text::FormatSize(buffer.size_bytes), buffer.device));
}

int ListBuffers(const Session& session, const Arguments& arguments) {
  return List(arguments, session.Buffers());
}

int DeleteBuffer(const Session& session, const Arguments& arguments) {
  session.DeleteBuffer(arguments.buffer);
  return Report(arguments, {{"deleted", arguments.buffer}}, "deleted " + arguments.buffer);
}

int GrantBuffer(const Session& session, const Arguments& arguments) {
  const std::optional<Access> access = AccessOf(arguments);
  const BufferInfo buffer = session.SetGrant(arguments.buffer, arguments.grantee, access);
  return Report(arguments, ToJson(buffer),
                absl::StrFormat("tenant %s may %s %s", arguments.grantee,
                                access ? Name(*access) : "no longer lease", buffer.name));
}

int ListLeases(const Session& session, const Arguments& arguments) {
  return List(arguments, session.Leases(arguments.buffer));
}

int RevokeLease(const Session& session, const Arguments& arguments) {
  const LeaseInfo lease = session.Revoke(arguments.lease_id, arguments.grace_period);
  return Report(arguments, ToJson(lease), Describe(lease));
}

int ListQuarantines(const Session& session, const Arguments& arguments) {
  return List(arguments, session.Leases(arguments.buffer, LeaseState::kQuarantined));
}

int ClearQuarantine(const Session& session, const Arguments& arguments) {
  session.ClearQuarantine(arguments.lease_id);
  return Report(arguments, {{"cleared", arguments.lease_id}},
                absl::StrFormat("cleared the quarantine of lease %d", arguments.lease_id));
}

int Watch(const Session& session, const Arguments& arguments) {
  bool again = false;
  const auto on_start = [&] {
    absl::FPrintF(stderr, "%s\n",
                  std::exchange(again, true) ? "reconnected; events may have been missed"
                                             : "watching; press Ctrl-C to stop");
  };
  session.Watch(
      [&](const Event& event) {
        const char* key = std::holds_alternative<LeaseInfo>(event) ? "lease" : "device";
        std::visit(
            [&](const auto& info) { Report(arguments, {{key, ToJson(info)}}, Describe(info)); },
            event);
        return true;
      },
      on_start);
  return 0;
}

}  // namespace barlease::cli
