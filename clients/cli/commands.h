// The barlease command's subcommands. Each throws barlease::Error, or returns the exit status.

#pragma once

#include <optional>
#include <string>

#include "barlease/session.h"

namespace barlease::cli {

// The command line. Each subcommand reads the fields that main.cc gives it options for.
struct Arguments {
  SessionOptions session;
  bool json = false;

  std::string device;
  std::string buffer;
  uint64_t size = 0;
  std::string grantee;
  // "read", "write", "exclusive", or for a grant "none".
  std::string access = "write";
  uint64_t lease_id = 0;
  std::optional<Duration> grace_period;
  bool no_wait = false;

  uint64_t offset = 0;
  std::optional<uint64_t> length;
  std::optional<Duration> wait;
  std::optional<Duration> time_to_live;
  bool take_over = false;
  bool no_address = false;
  std::string peer;
  bool require_revocable = false;
  DmaLimits limits;

  std::optional<std::string> text;
  std::optional<std::string> hex;
  std::optional<std::string> file;
  bool raw = false;

  Duration interval = std::chrono::seconds(1);
  bool once = false;
};

// Absent for "none".
std::optional<Access> AccessOf(const Arguments& arguments);

int ListDevices(const Session& session, const Arguments& arguments);
int DrainDevice(const Session& session, const Arguments& arguments);
int ResumeDevice(const Session& session, const Arguments& arguments);
int ListTenants(const Session& session, const Arguments& arguments);
int CreateBuffer(const Session& session, const Arguments& arguments);
int ListBuffers(const Session& session, const Arguments& arguments);
int DeleteBuffer(const Session& session, const Arguments& arguments);
int GrantBuffer(const Session& session, const Arguments& arguments);
int ListLeases(const Session& session, const Arguments& arguments);
int RevokeLease(const Session& session, const Arguments& arguments);
int ListQuarantines(const Session& session, const Arguments& arguments);
int ClearQuarantine(const Session& session, const Arguments& arguments);
int Watch(const Session& session, const Arguments& arguments);
int HoldLease(const Session& session, const Arguments& arguments);
int ReadBytes(const Session& session, const Arguments& arguments);
int WriteBytes(const Session& session, const Arguments& arguments);
// It opens its own session.
int Top(const Arguments& arguments);

}  // namespace barlease::cli
