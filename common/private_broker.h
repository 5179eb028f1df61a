// A broker of one's own in a temporary folder, for the demo, the benchmarks and the tests.
//
// It stands in for systemd too: it speaks the readiness and descriptor-store parts of the
// sd_notify protocol, so the broker can be killed and started again with nothing lost.

#pragma once

#include <atomic>
#include <csignal>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "common/child_process.h"

namespace barlease {

struct PrivateBrokerOptions {
  // Beside the running program.
  std::string program = "barleased";
  // The config file's contents.
  std::optional<std::string> config;
  std::string metrics = "off";
  // How many descriptors the store holds; 0 for no store.
  size_t store_size = 0;
  std::vector<std::string> environment;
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
  size_t StoredDescriptors();
  // The metrics page, with its HTTP header.
  std::string Scrape() const;

  // Returns its exit status.
  int Stop(int signal = SIGTERM);
  void Start();
  void WriteConfig(const std::string& contents);

 private:
  void Listen();
  // Takes in every message that has arrived.
  void Receive();

  const PrivateBrokerOptions options_;
  const TemporaryFolder folder_;
  UniqueFd notifications_;
  std::unique_ptr<ChildProcess> process_;
  // Guards the next two, and reading from `notifications_`.
  std::mutex mutex_;
  bool ready_ = false;
  std::multimap<std::string, UniqueFd> store_;
  std::atomic<bool> stopped_ = false;
  std::thread listener_;
};

}  // namespace barlease
