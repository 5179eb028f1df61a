// What the example drivers share that has nothing to do with a peer.

#pragma once

#include <barlease/session.h>

#include <atomic>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

namespace example {

using Arguments = std::vector<std::string>;

// Set by Ctrl-C, SIGTERM or a lost lease. The driver then stops its peer and releases.
inline std::atomic<bool> stop = false;
inline std::atomic<bool> lost = false;

// For LeaseSpec::on_lost. It runs on a thread of the library's, so it leaves the peer alone.
inline void OnLost(const barlease::LeaseInfo& lease) {
  std::fprintf(stderr, "the lease of %s is lost: %s\n", lease.buffer.c_str(),
               Name(lease.end_cause).c_str());
  lost = true;
  stop = true;
}

// Passes on a system call's result, unless it is a failure.
template <class Result>
Result Check(Result result, const char* action) {
  if (result >= 0) return result;
  const int error = errno;
  throw std::system_error(error, std::generic_category(), std::string("cannot ") + action);
}

template <class Condition>
void Await(const std::string& what, Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  for (bool late = false; !condition(); late = std::chrono::steady_clock::now() > deadline) {
    if (late) throw std::runtime_error("waited 10 s for " + what + "; see `dmesg`");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

// The argument at `index`, or as good as no limit if there is none.
inline uint64_t Number(const Arguments& arguments, size_t index) {
  if (index >= arguments.size()) return UINT64_MAX;
  const std::string& text = arguments[index];
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && *end == '\0') return number;
  throw std::runtime_error('"' + text + "\" is no whole number");
}

// Runs `drive` with between `fewest` and `most` arguments, and returns the exit status.
inline int Main(int argc, char** argv, size_t fewest, size_t most, const char* usage,
                void (*drive)(const Arguments&)) {
  const Arguments arguments(argv + 1, argv + argc);
  if (arguments.size() < fewest || arguments.size() > most) {
    std::fprintf(stderr, "usage: %s\n", usage);
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, [](int) { stop = true; });
  try {
    drive(arguments);
    return lost ? 1 : 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace example
