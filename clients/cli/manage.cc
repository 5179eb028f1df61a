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
    Print(items);
  } else {
    PrintTable(items);
  }
  return 0;
}

}  // namespace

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
  return Report(arguments.json, device, Describe(device));
}

int ResumeDevice(const Session& session, const Arguments& arguments) {
  const DeviceInfo device = session.ResumeDevice(arguments.device);
  return Report(arguments.json, device, Describe(device));
}

int ListTenants(const Session& session, const Arguments& arguments) {
  return List(arguments, session.Tenants());
}

int CreateBuffer(const Session& session, const Arguments& arguments) {
  const BufferInfo buffer =
      session.CreateBuffer(arguments.spec.buffer, arguments.size, {.device = arguments.device});
  return Report(arguments.json, buffer,
                absl::StrFormat("created %s: %s on %s", buffer.name,
                                text::FormatSize(buffer.size_bytes), buffer.device));
}

int ListBuffers(const Session& session, const Arguments& arguments) {
  return List(arguments, session.Buffers());
}

int DeleteBuffer(const Session& session, const Arguments& arguments) {
  session.DeleteBuffer(arguments.spec.buffer);
  return Report(arguments.json, {{"deleted", arguments.spec.buffer}},
                "deleted " + arguments.spec.buffer);
}

int GrantBuffer(const Session& session, const Arguments& arguments) {
  if (arguments.access == "lossless") {
    const BufferInfo stream = session.GrantLossless(arguments.spec.buffer, arguments.grantee);
    return Report(arguments.json, stream,
                  absl::StrFormat("tenant %s may read %s, and hold its writer back",
                                  arguments.grantee, stream.name));
  }
  std::optional<Access> access;
  if (arguments.access != "none") access = ValueNamed<Access>(arguments.access);
  const BufferInfo buffer = session.SetGrant(arguments.spec.buffer, arguments.grantee, access);
  return Report(arguments.json, buffer,
                absl::StrFormat("tenant %s may %s %s", arguments.grantee,
                                access ? Name(*access) : "no longer lease", buffer.name));
}

int ListStreams(const Session& session, const Arguments& arguments) {
  return List(arguments, session.Streams());
}

int ShowStream(const Session& session, const Arguments& arguments) {
  const StreamInfo stream = session.Stream(arguments.spec.buffer);
  if (arguments.json) {
    Print(stream);
  } else {
    PrintDetails(stream);
  }
  return 0;
}

int DeleteStream(const Session& session, const Arguments& arguments) {
  session.DeleteStream(arguments.spec.buffer);
  return Report(arguments.json, {{"deleted", arguments.spec.buffer}},
                "deleted " + arguments.spec.buffer);
}

int ListLeases(const Session& session, const Arguments& arguments) {
  return List(arguments, session.Leases(arguments.spec.buffer));
}

int RevokeLease(const Session& session, const Arguments& arguments) {
  const LeaseInfo lease = session.Revoke(arguments.lease_id, arguments.grace_period);
  return Report(arguments.json, lease, Describe(lease));
}

int ListQuarantines(const Session& session, const Arguments& arguments) {
  return List(arguments, session.Leases(arguments.spec.buffer, LeaseState::kQuarantined));
}

int ClearQuarantine(const Session& session, const Arguments& arguments) {
  session.ClearQuarantine(arguments.lease_id);
  return Report(arguments.json, {{"cleared", arguments.lease_id}},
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
        std::visit([&](const auto& info) { Report(arguments.json, {{key, info}}, Describe(info)); },
                   event);
        return true;
      },
      on_start);
  return 0;
}

}  // namespace barlease::cli
