#pragma once

#include "bench/bench.h"

namespace barlease::bench {

// The MPS service of a bed's own broker, whose config begins with ConfigLine.
class MpsService {
 public:
  static std::string ConfigLine(const DeviceInfo& gpu);

  // Returns once the broker advertises it, and throws if it exits instead.
  explicit MpsService(Bed& bed);
  MpsService(const MpsService&) = delete;
  MpsService& operator=(const MpsService&) = delete;
  // Waits for its clients to end.
  ~MpsService();

 private:
  ChildProcess process_;
};

}  // namespace barlease::bench
