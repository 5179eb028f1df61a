// A broker of one's own in a temporary folder, for the demo, the benchmarks and the tests.
//
// It has a keeper, so it can be killed and started again with nothing lost. No process of either
// outlives this object.

#pragma once

#include <csignal>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/launch/child_process.h"

namespace barlease {

struct PrivateBrokerOptions {
  // Beside the running program.
  std::string program = "barleased";
  // The config file's contents.
  std::optional<std::string> config;
  std::string metrics = "off";
  // The broker starts its keeper, as when a person runs it. Otherwise this process supervises one,
  // which then ends with this process however that ends.
  bool by_hand = false;
  std::vector<std::string> environment;
  // Runs in the broker before its exec, so it must be async-signal-safe.
  std::function<void()> before_exec;
};

// "127.0.0.1:PORT" with a port that is free just now, for `metrics`.
std::string FreeLoopbackAddress();

// A folder that any user can enter, removed with this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

class PrivateBroker {
 public:
  // Returns once the broker is ready; throws, with its log, if it exits instead.
  explicit PrivateBroker(PrivateBrokerOptions options = {});
  PrivateBroker(const PrivateBroker&) = delete;
  PrivateBroker& operator=(const PrivateBroker&) = delete;
  ~PrivateBroker();

  std::string socket() const { return folder_ / "broker.sock"; }
  const TemporaryFolder& folder() const { return folder_; }
  ChildProcess& process() { return *process_; }
  // Of every broker so far.
  std::string Log() const;
  // Zero while none listens.
  pid_t KeeperPid() const;
  // The metrics page, with its HTTP header.
  std::string Scrape() const;

  // Returns its exit status.
  int Stop(int signal = SIGTERM);
  void Start();
  // Returns once it is gone. A running broker starts another.
  void KillKeeper();
  void WriteConfig(const std::string& contents);

 private:
  const PrivateBrokerOptions options_;
  const TemporaryFolder folder_;
  UniqueFd notifications_;
  std::unique_ptr<ChildProcess> process_;
  std::unique_ptr<ChildProcess> keeper_;
};

}  // namespace barlease
