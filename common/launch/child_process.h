// Starting other programs, for the demo, the benchmarks and the tests. Failures throw.

#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/posix/unique_fd.h"

namespace barlease {

// The program `name` in the folder of the running one.
std::string SiblingProgram(const std::string& name);

struct ChildOptions {
  // "NAME=value", each added to, or replacing one of, this process's environment.
  std::vector<std::string> environment;
  // Where its standard error goes: -1 for ours, or 1 for along with its output.
  int error_fd = -1;
  // Runs in the child before the exec, so it must be async-signal-safe.
  std::function<void()> before_exec;
};

// A child with pipes for its standard input and output. It is killed with this object, and when
// the thread that started it ends.
class ChildProcess {
 public:
  static constexpr std::chrono::seconds kPatience{120};

  explicit ChildProcess(const std::vector<std::string>& argv, const ChildOptions& options = {});
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  pid_t pid() const { return pid_; }
  void Send(const std::string& input);
  void CloseInput() { input_.Reset(); }
  // Absent at the end of the output.
  std::optional<std::string> ReadLine(std::chrono::milliseconds timeout = kPatience);
  std::string ReadToEnd(std::chrono::milliseconds timeout = kPatience);
  void Signal(int number) const;
  // The exit status, or 128 plus the signal.
  int Wait(std::chrono::milliseconds timeout = kPatience);
  bool Running();

 private:
  // False at the end of the output.
  bool Fill(std::chrono::milliseconds timeout);
  void AwaitReadable(int fd, std::chrono::milliseconds timeout) const;
  void Reap(int flags);

  std::string name_;
  pid_t pid_ = -1;
  std::optional<int> status_;
  UniqueFd input_;
  UniqueFd output_;
  std::string unread_;
};

}  // namespace barlease
