// The barlease command's subcommands. Each throws barlease::Error, or returns the exit status.

#pragma once

#include <optional>
#include <string>

#include "barlease/session.h"
#include "clients/cli/doctor/survey.h"

namespace barlease::cli {

// What only the subcommands of `barlease stream` take.
struct StreamArguments {
  std::string policy = "lossy";
  uint64_t count = UINT64_MAX;
  bool dma = false;
  bool force = false;
  bool progress = false;
  double speed = 1;
  uint32_t readers = 0;
};

// The command line. Each subcommand reads the fields that main.cc gives it options for.
struct Arguments {
  SessionOptions session;
  bool json = false;

  std::string device;
  uint64_t size = 0;
  std::string grantee;
  // "read", "write", "exclusive", or for a grant "lossless" or "none".
  std::string access = "write";
  uint64_t lease_id = 0;
  std::optional<Duration> grace_period;
  bool no_wait = false;

  // Every subcommand that names a buffer or a stream has the name here.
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
  StreamArguments stream;
};

int ListDevices(const Session& session, const Arguments& arguments);
int DrainDevice(const Session& session, const Arguments& arguments);
int ResumeDevice(const Session& session, const Arguments& arguments);
int ListTenants(const Session& session, const Arguments& arguments);
int CreateBuffer(const Session& session, const Arguments& arguments);
int ListBuffers(const Session& session, const Arguments& arguments);
int DeleteBuffer(const Session& session, const Arguments& arguments);
int GrantBuffer(const Session& session, const Arguments& arguments);
int ListStreams(const Session& session, const Arguments& arguments);
int ShowStream(const Session& session, const Arguments& arguments);
int DeleteStream(const Session& session, const Arguments& arguments);
int TailStream(const Session& session, const Arguments& arguments);
int RecordStream(const Session& session, const Arguments& arguments);
int ReplayStream(const Session& session, const Arguments& arguments);
int ListLeases(const Session& session, const Arguments& arguments);
int RevokeLease(const Session& session, const Arguments& arguments);
int ListQuarantines(const Session& session, const Arguments& arguments);
int ClearQuarantine(const Session& session, const Arguments& arguments);
int Watch(const Session& session, const Arguments& arguments);
int HoldLease(const Session& session, const Arguments& arguments);
int ReadBytes(const Session& session, const Arguments& arguments);
int WriteBytes(const Session& session, const Arguments& arguments);
int Selftest(const Session& session, const Arguments& arguments);
// It opens its own session.
int Top(const Arguments& arguments);
// These two look at the host, and need no broker. ShowTopology throws NotFoundError for a PCI
// function that the host does not have.
int ShowTopology(const Arguments& arguments);
int Doctor(const Arguments& arguments);

}  // namespace barlease::cli
