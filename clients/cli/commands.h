// The barlease command's subcommands. Each throws barlease::Error, or returns the exit status.

#pragma once

#include <optional>
#include <string>

#include "barlease/session.h"
#include "clients/cli/doctor/survey.h"

namespace barlease::cli {

// The command line. Each subcommand reads the fields that main.cc gives it options for.
struct Arguments {
  SessionOptions session;
  bool json = false;

  std::string device;
  uint64_t size = 0;
  std::string grantee;
  // "read", "write", "exclusive", or for a grant "none".
  std::string access = "write";
  uint64_t lease_id = 0;
  std::optional<Duration> grace_period;
  bool no_wait = false;

  // Every subcommand that names a buffer has the name here.
  LeaseSpec spec;
  Duration wait{};
  bool no_address = false;

  std::optional<std::string> text;
  std::optional<std::string> hex;
  std::optional<std::string> file;
  bool raw = false;

  Duration interval = std::chrono::seconds(1);
  bool once = false;

  SurveyOptions survey;
};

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
// These two look at the host, and need no broker. ShowTopology throws NotFoundError for a PCI
// function that the host does not have.
int ShowTopology(const Arguments& arguments);
int Doctor(const Arguments& arguments);

}  // namespace barlease::cli
