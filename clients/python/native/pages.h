// A window's mapping, which can be taken away while NumPy arrays still point into it.
//
// NumPy asks nobody before it loads or stores. So the addresses stay reserved for as long as this
// object lives, and other pages take the window's place: a private copy, or a trap that gives
// SIGBUS. The handler for that signal prints the cause. A forked child gets a trap too.

#pragma once

#include <csignal>
#include <functional>
#include <list>
#include <string>

#include "common/posix/mapping.h"

namespace barlease::python {

class Pages {
 public:
  // Call it once, and early: a library whose fork handler comes first can map memory at the
  // addresses of a window in the child.
  static void WatchForks();

  Pages(int fd, uint64_t offset, size_t length, bool writable, const std::string& name,
        size_t alignment = 0);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  std::byte* data() const { return mapping_.data(); }
  // Whether they are still the window's.
  bool live() const { return live_; }

  // From now on a fault in the pages prints `cause` before it ends the process.
  void ExplainFaults(const std::string& cause);
  // The same, for a child that is forked later.
  void ExplainFaultsInChild(const std::string& cause);

  void ReplaceWithTrap();
  // `fill` gets the new pages first. False, with errno set and the window in place, on failure.
  bool ReplaceWithCopy(const std::function<bool(std::byte*)>& fill);

  // Runs `work`, and leaves it by a jump if it faults in `first` or `second`. So it must own
  // nothing that needs a destructor. Returns the pages that faulted, or null. Only pages whose
  // faults are explained are protected.
  static const Pages* RunGuarded(const Pages& first, const Pages& second,
                                 const std::function<void()>& work);

 private:
  static void InstallHandler();
  static void OnBusError(int number, siginfo_t* about, void* context);
  // Prints what is known of the signal. Returns whether an array has caused it for certain.
  static bool Report(const siginfo_t& about);

  bool Contains(const void* address) const;
  bool MapTrap(int placement);
  void TrapInChild();

  Mapping mapping_;
  bool live_ = true;
  std::string cause_;
  std::string cause_in_child_;
  std::list<Pages*>::iterator entry_;
};

}  // namespace barlease::python
