// For the tests that run programs as `./dev vm` would, with its config and with no privilege.

#pragma once

#include <net/if.h>

#include "tests/vm/machine.h"

namespace barlease::testing {

inline constexpr uid_t kUser = 1000;

struct ExampleLab : Lab {
  explicit ExampleLab(std::vector<std::string> brokers_environment = {});

  std::unique_ptr<ChildProcess> Start(std::vector<std::string> argv, uid_t user = kUser) const;
  // Returns what it has printed. It must exit with `status`.
  std::string Run(int status, const std::vector<std::string>& argv, uid_t user = kUser) const;
  // The same for a program that must also have ended its leases before it exits.
  std::string Finish(int status, const std::vector<std::string>& argv, uid_t user = kUser) const;
  std::string Samples(uint64_t offset, uint64_t length) const;
  void Put(const std::string& buffer, const std::string& bytes) const;
};

// Its IOMMU group's node.
void GiveToUser(const std::string& address);

// The far end of kNic's cable, under the kernel's own driver.
class Cable {
 public:
  Cable();
  void Send(const std::string& frame);

 private:
  UniqueFd socket_;
  ifreq request_{};
  int index_ = 0;
};

// An Ethernet broadcast of that length, whose bytes are all its own.
std::string Broadcast(uint64_t number, size_t length);

}  // namespace barlease::testing
