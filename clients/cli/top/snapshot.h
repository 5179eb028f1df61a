// What `barlease top` asks the broker, and the rates that two such readings give.

#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "barlease/session.h"

namespace barlease::cli::top {

using Clock = std::chrono::steady_clock;

// The bucket that a percentile lies in. The last has no upper bound.
struct Percentile {
  Duration above{};
  std::optional<Duration> up_to;
};

// What a meter has counted between two readings.
struct Recent {
  double written_per_second = 0;
  double read_per_second = 0;
  uint64_t frames_dropped = 0;
  uint64_t missed_deadlines = 0;
  // Absent if it recorded no latency.
  std::optional<Percentile> p50;
  std::optional<Percentile> p99;
};

struct Loop {
  MeterInfo totals;
  // Absent at the first reading, and when the totals have started again from zero.
  std::optional<Recent> recent;
};

struct Feed {
  StreamInfo info;
  // Absent at the first reading, and when the stream has been created anew.
  std::optional<double> written_per_second;
};

// It comes from several calls, so a lease may name a buffer that is not listed, or is too short.
struct Snapshot {
  std::string tenant;
  std::vector<DeviceInfo> devices;
  std::vector<TenantInfo> tenants;
  std::vector<BufferInfo> buffers;
  std::vector<LeaseInfo> leases;
  BrokerStatus status;
  std::vector<Loop> loops;
  std::vector<Feed> feeds;
  // When the meters and the streams were read.
  Clock::time_point time;
};

Snapshot TakeSnapshot(const Session& session);

// Fills in each loop's `recent`, and each stream's rate.
void AddRates(const Snapshot& earlier, Snapshot& later);

}  // namespace barlease::cli::top
