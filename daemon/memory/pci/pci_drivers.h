// Notices a kernel driver that may use the BARs of a PCI function, even if it has gone again.
//
// Some kernels refuse or take away a mapping of a BAR that a driver has claimed. Others, such as
// Ubuntu's, do not, and a driver need not claim a BAR to use it. So every driver counts, except the
// few that are known to leave the BARs alone.

#pragma once

#include <mutex>
#include <string>

#include "common/pci/topology.h"
#include "common/posix/unique_fd.h"

namespace barlease::memory {

// Thread-safe.
class DriverWatch {
 public:
  explicit DriverWatch(std::string pci_address);

  // The first such driver that has been bound since this object was made. Empty if there was none.
  std::string Intruder();

 private:
  void Note(const std::string& driver);
  void ReadBindEvents();

  const std::string pci_address_;
  const pci::Topology topology_;
  // The kernel's announcements that a driver has been bound. Empty where a sandbox forbids them.
  const UniqueFd events_;
  // Guards `intruder_`, and reading from `events_`.
  std::mutex mutex_;
  std::string intruder_;
};

}  // namespace barlease::memory
